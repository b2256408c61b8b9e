"""The recipes of the shipped models and teachers. Each comes after those that it is made from."""

from movie_lab.papers.figures import SUITE_TASKS
from movie_lab.remaking.products import Clone, FromEpisodes, Product, Teacher, Trained
from movie_lab.teachers import tune_pen
from movie_lab.teachers.recipes import ANY_LIGHT
from movie_ros.training.recipe import FastRecipe

IN_ONE_LIGHT = FastRecipe().model_dump(include=set(ANY_LIGHT))
AFTER_PUSH = {
    "teacher_episodes": 900,
    "frames": 20000,
    "encoder_updates": 5000,
    "localiser_updates": 1000,
    "world_updates": 4000,
    "world_refit_updates": 5000,
}
HAND_AFTER_PUSH = {
    "encoder_updates": 6000,
    "localiser_updates": 2000,
    "world_updates": 4000,
    "planner_rounds": 1,
    "planner_episodes": 160,
    "world_refit_updates": 4000,
}
HAMMER_AFTER_DOOR = HAND_AFTER_PUSH | {
    "teacher_episodes": 400,
    "frames": 12000,
    "encoder_updates": 5000,
    "localiser_updates": 1500,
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
VIGMO_TASKS = ("finger-spin", "reacher-easy")
VIGMO = {"vigmo": "full", "encoder_updates": 6000}
CLONED = ("assembly", "button-press", "drawer-open", "pick-place", "window-open")

_PRODUCTS: tuple[Product, ...] = (
    Teacher("cartpole-swingup", 40000, ppo_rounds=300),
    Teacher("pendulum-swingup", 20000),
    Teacher("cup-catch", 20000),
    Teacher("finger-spin", 20000, ppo_rounds=600),
    Teacher("finger-turn-hard", 80000),
    Teacher("finger-turn-easy", 10000, parent="finger-turn-hard"),
    Teacher("cheetah-run", 60000, ppo_rounds=700),
    Teacher("walker-walk", 60000, ppo_rounds=400),
    Teacher("walker-stand", 10000, ppo_rounds=100, parent="walker-walk"),
    Teacher("walker-run", 40000, ppo_rounds=700, parent="walker-walk", bolder_rounds=600),
    # A reference of pictures alone would keep finding and losing their `moving` camera.
    *(Trained(task, VIGMO if task in VIGMO_TASKS else {}, with_reference=False) for task in SUITE_TASKS),
    Trained("xarm-reach"),
    Trained("xarm-push", IN_ONE_LIGHT),
    Trained("xarm-push", subfolder="any_light"),
    Trained("xarm-peg-in-box", AFTER_PUSH, parent="xarm-push"),
    Trained("xarm-hammer", AFTER_PUSH, parent="xarm-push"),
    FromEpisodes("xarm-pick-place", episodes=200),
    Trained("adroit-door", HAND_AFTER_PUSH, parent="xarm-push"),
    Trained("adroit-hammer", HAMMER_AFTER_DOOR, parent="adroit-door"),
    Trained("adroit-pen", parent="adroit-door", tuning_rounds=tune_pen.ROUNDS, with_reference=False),
    Trained("robosuite-door", parent="xarm-push", with_reference=False),
    Trained("robosuite-lift", parent="xarm-push", with_reference=False),
    Trained("xarm-reach", {"prepare": False}, subfolder="plain"),
    Trained("xarm-push", IN_ONE_LIGHT | {"prepare": False}, subfolder="plain"),
    Trained("finger-spin", SPIN_FROM_PIXELS, recipe="tdmpc", size="medium", subfolder="plain"),
    Trained("pendulum-swingup", SWING_FROM_PIXELS, recipe="tdmpc", size="medium", subfolder="plain"),
    *(Clone(f"metaworld-{name}") for name in CLONED),
)
PRODUCTS = {product.name: product for product in _PRODUCTS}
