"""A reference of a simulated task, from its training camera."""

from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from movie_ros.control.black_box import BlackBox, BlackBoxSettings
from movie_ros.core.environment import Environment, episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.names import DEPTH_SENSORS
from movie_ros.core.noise import slow_noise
from movie_ros.core.rollout import NO_DELAY, play_episode
from movie_ros.core.specs import ObservationSpec
from movie_ros.model.catalog import shipped_clones
from movie_ros.recording.urdf import arm_of
from movie_ros.view.building import SAMPLES, Sample, build_reference
from movie_ros.view.building_3d import Robot, with_workcell
from movie_ros.view.geometry import Lens
from movie_ros.view.reference import Reference
from sim_bridge.filming import Film, camera_size, scene_of
from sim_bridge.tasks import TASKS, Simulation, make_env

MOST_STEPS = 60  # before a frame is taken: long enough for the robot to have gone anywhere


def record_reference(
    task: str, seed: int = 0, observation: ObservationSpec | None = None, sensor: str = "rgb"
) -> Reference:
    """One frame from each of some episodes, of the task's shipped clone at work or else of random moves."""
    with closing(make_env(task)) as env:
        env.observation_spec = observation or env.observation_spec
        robot = _robot(env, task, sensor)
        samples = training_samples(env, task, seed, sensor)
        fov_deg = getattr(env, "fov_deg", None)  # a user's environment does not say
    reference = build_reference(
        samples, Lens.of_fov(samples[0].size, fov_deg) if fov_deg else None, at_work=task in shipped_clones()
    )
    return reference if sensor == "rgb" else with_workcell(reference, samples, robot)


def best_sensor(task: str) -> str:
    """For the reference that a model carries. Only an xArm's control period leaves time to film and correct in 3D."""
    return "rgbd" if task.startswith("xarm-") and task in TASKS else "rgb"


def training_samples(env: Simulation, task: str, seed: int, sensor: str) -> list[Sample]:
    size = None if sensor == "rgb" else camera_size(env.observation_spec)
    film = Film(env, size, with_depth=sensor in DEPTH_SENSORS)
    clone = shipped_clones().get(task)
    worker = clone and BlackBox(str(clone), env.observation_spec, env.action_spec, BlackBoxSettings())
    most_steps = _work(env, worker, seed, env.episode_steps) if worker else min(env.episode_steps, MOST_STEPS)
    samples = []
    for number, steps in enumerate(np.linspace(0, most_steps, SAMPLES, dtype=int).tolist()):
        start_seed = episode_seed(seed, number, training=True)
        if worker:
            _work(env, worker, start_seed, steps)
        else:
            move_at_random(env, start_seed, steps)
        shot = film.shot()
        samples.append(Sample.of(shot.picture, task, number, shot.depth_m, shot.joints))
    return samples


def move_at_random(env: Environment, seed: int, steps: int) -> None:
    actions = slow_noise(seed, env.action_spec.size, 1.0)
    for _ in islice(play_episode(env, seed, lambda _: next(actions).clip(-1, 1), NO_DELAY), steps):
        pass


def _work(env: Environment, policy: BlackBox, seed: int, most_steps: int) -> int:
    """Returns how many steps it took."""
    policy.reset()
    steps = play_episode(env, seed, lambda _: policy.act(env.frame(), env.robot_state()), NO_DELAY)
    return len(list(islice(steps, most_steps)))


def _robot(env: Simulation, task: str, sensor: str) -> Robot | None:
    """With no camera pose: that is found from the footage, as a user's is."""
    urdf = scene_of(env).urdf() if sensor in ("urdf", "rgbd") else None
    if urdf is None and sensor == "urdf":
        raise ConfigError(f"The robot of {task} has no URDF. Use --sensor rgbd, or an xArm task.")
    return Robot(arm_of(urdf, Path(task))) if urdf else None
