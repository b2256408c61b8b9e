"""The recipes of the shipped models that have one. Each comes after those that it is made from."""

from movie_lab.remaking.products import Clone, Product, Teacher, Trained

AFTER_PUSH = {
    "teacher_episodes": 900,
    "frames": 20000,
    "encoder_updates": 5000,
    "localiser_updates": 1000,
    "world_updates": 4000,
    "world_refit_updates": 5000,
}
# It learns sooner with the encoder at the heads' rate, although few channels of its first convolution then live.
SPIN_FROM_PIXELS = {
    "steps": 45000,
    "cooling_steps": 3000,
    "encoder_rate": 1e-3,
    "evaluate_every_steps": 5000,
    "evaluation_episodes": 1,
    "test_episodes": 10,
}
# At the paper's discount one push is worth less than the values' noise, and it never learns to swing.
SWING_FROM_PIXELS = {
    "steps": 40000,
    "rate": 5e-4,
    "cooling_steps": 25000,
    "discount": 0.97,
    "prior_weight": 1.0,
    "seed_steps": 5000,
    "seed_tries": 10,
    "rare_reward": True,
    "evaluate_every_steps": 5000,
    "evaluation_episodes": 2,
    "test_episodes": 20,
}
CLONED = ("assembly", "button-press", "drawer-open", "pick-place", "window-open")

_PRODUCTS: tuple[Product, ...] = (
    Teacher("cartpole-swingup", 20000, ppo_rounds=200),
    Teacher("pendulum-swingup", 20000),
    Teacher("cup-catch", 20000),
    Trained("xarm-reach"),
    Trained("xarm-push"),
    Trained("xarm-peg-in-box", AFTER_PUSH, parent="xarm-push"),
    Trained("xarm-hammer", AFTER_PUSH, parent="xarm-push"),
    Trained("xarm-reach", {"prepare": False}, plain=True),
    Trained("xarm-push", {"prepare": False}, plain=True),
    Trained("finger-spin", SPIN_FROM_PIXELS, recipe="tdmpc", size="medium", plain=True),
    Trained("pendulum-swingup", SWING_FROM_PIXELS, recipe="tdmpc", size="medium", plain=True),
    *(Clone(f"metaworld-{name}") for name in CLONED),
)
PRODUCTS = {product.name: product for product in _PRODUCTS}
