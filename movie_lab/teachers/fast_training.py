"""The fast recipe on one of our tasks: a model that copies a teacher, tested and saved."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from movie_lab.teachers.learned import STATES_READ
from movie_lab.teachers.recipes import LEARNED, METAWORLD, RECIPES, teacher_of, teaching
from movie_ros.core.errors import ConfigError
from movie_ros.core.limits import require_memory
from movie_ros.core.progress import Show
from movie_ros.core.settings import overridden
from movie_ros.model.catalog import model_files
from movie_ros.training import fast
from movie_ros.training.job import lineage, load_sibling, training_job
from movie_ros.training.recipe import FastRecipe, model_config, with_scaled_prior
from sim_bridge.scoring import Ablations, deliver_scored, score_model, score_sentence
from sim_bridge.tasks import make_env

ABLATIONS: Ablations = {
    "policy_head": {"planner.iterations": 0},
    "scrambled_dynamics": {"eval.scrambled_dynamics": True},
    "frozen_image": {"eval.frozen_image": True},
}
BYTES_PER_FILMED_PIXEL = 5  # three of colour and two of depth


def train_from_teacher(
    task: str,
    out: Path,
    *,
    teacher_file: Path | None,
    start_from: Path | None,
    settings: Mapping[str, object],
    seed: int,
    device: str,
    overwrite: bool,
    show: Show,
) -> str:
    """Returns the score in words."""
    if task in RECIPES and RECIPES[task].teacher == METAWORLD:
        raise ConfigError(f"{task} has no fast recipe. Record its expert with `collect`, and train with --data.")
    inputs = [teacher_file, *(model_files(start_from) if start_from else ())]
    with training_job(out, inputs, seed=seed, device=device, overwrite=overwrite, show=show) as job:
        with closing(make_env(task)) as simulation:
            env = teaching(task, simulation)
            recipe = overridden(FastRecipe(), {**RECIPES[task].settings, **settings}, "training setting")
            _require_relabelling_to_work(task, recipe)
            state_size = len(env.scene_state())
            action = env.action_spec.model_copy(update={} if recipe.look_past_delay else {"delay_steps": 0})
            config = model_config(task, env.observation_spec, action, recipe.frame_stack, state_size)
            config = with_scaled_prior(config, recipe.prior_scale)
            pixels = config.observation.height_px * config.observation.width_px
            require_memory(recipe.frames * pixels * BYTES_PER_FILMED_PIXEL, f"frames={recipe.frames}")
            teacher = teacher_of(task, env, teacher_file)
            sibling = load_sibling(start_from, config)

            how = {"recipe": "fast", "teacher": RECIPES[task].teacher_kind, **lineage(sibling), **recipe.model_dump()}
            stages = job.stages({"task": task, **how})
            model = fast.train(env, teacher, config, recipe, stages, sibling)
        score = score_model(job, model, stages, recipe.test_episodes, ABLATIONS)
        about_reference = deliver_scored(job, model, stages, how, score)
    return f"{score_sentence(score, ABLATIONS)} {about_reference}"


def _require_relabelling_to_work(task: str, recipe: FastRecipe) -> None:
    reads_the_stack = RECIPES[task].teacher == LEARNED and recipe.frame_stack == STATES_READ
    if recipe.relabelling_std and not (reads_the_stack and recipe.cloning_updates):
        raise ConfigError(
            f"relabelling_std needs one of our learned DMControl teachers, frame_stack={STATES_READ} "
            "and some cloning_updates. Set those, or set it to 0."
        )
