"""The recipe of each shipped model and teacher. Each comes after those that it is made from."""

from movie_lab.remaking.products import Clone, Product, Trained

AFTER_PUSH = {
    "teacher_episodes": 900,
    "frames": 20000,
    "encoder_updates": 5000,
    "localiser_updates": 1000,
    "world_updates": 4000,
    "world_refit_updates": 5000,
}
CLONED = ("assembly", "button-press", "drawer-open", "pick-place", "window-open")

_PRODUCTS: tuple[Product, ...] = (
    Trained("xarm-reach"),
    Trained("xarm-push"),
    Trained("xarm-peg-in-box", AFTER_PUSH, parent="xarm-push"),
    Trained("xarm-hammer", AFTER_PUSH, parent="xarm-push"),
    Trained("xarm-reach", {"prepare": False}, plain=True),
    Trained("xarm-push", {"prepare": False}, plain=True),
    *(Clone(f"metaworld-{name}") for name in CLONED),
)
PRODUCTS = {product.name: product for product in _PRODUCTS}
