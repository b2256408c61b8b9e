"""The checks of `movie-ros doctor`. Each returns what it found, or raises with the remedy. None moves anything."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from movie_ros import graph
from movie_ros.core.arrivals import TopicReport
from movie_ros.core.errors import ConfigError, MovieRosError
from movie_ros.core.reports import CameraReport, RobotReport
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.ros.runner import Runner, require_ros

PLANS = 30
FRAMES_TO_SEE = 50  # long enough for the check of the picture, and for Servo to tell its parameters


def check_all(
    task: str, model: Path | None, cell: Path | None, patience_s: float, select_gl: Callable[[], str]
) -> bool:
    """Prints a line for each check, and returns whether all passed."""
    checks: dict[str, Callable[[], str]] = {
        "ROS": _ros,
        "rendering": partial(_rendering, select_gl),
        "GPU": _gpu,
        "model": lambda: _model(model_folder(task, model)),
    }
    passed = [_told(name, check) for name, check in checks.items()]
    if cell:
        heard: dict[str, Callable[[], str]] = {}

        def listen() -> str:
            heard.update(_hardware({"task": task, "model": str(model or ""), "cell": str(cell)}, patience_s))
            return "It suits the model."

        passed.append(_told("cell", listen))
        passed += [_told(name, check) for name, check in heard.items()]
    return all(passed)


def _told(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"ok    {name}: {check()}", flush=True)
    except MovieRosError as error:
        print(f"FAIL  {name}: {error}", flush=True)
        return False
    return True


def _ros() -> str:
    require_ros()
    if missing := [
        name for name in ("sensor_msgs", "geometry_msgs", "trajectory_msgs", "std_srvs") if not find_spec(name)
    ]:
        raise ConfigError(f"{', '.join(missing)} is missing. Install common_interfaces, or the [ros] extra.")
    return f"rclpy from {os.environ.get('ROS_DISTRO', 'wheels')}, domain {os.environ.get('ROS_DOMAIN_ID', '0')}."


def _rendering(select_gl: Callable[[], str]) -> str:
    return f"MuJoCo draws with {select_gl()}." if find_spec("mujoco") else "Only simulation needs it."


def _gpu() -> str:
    import torch

    if torch.cuda.is_available():
        return f"{torch.cuda.get_device_name()}. `movie-ros bench speed` checks it in full."
    if Path("/dev/nvidiactl").exists():
        raise ConfigError(
            f"There is an NVIDIA driver, but torch {torch.__version__} cannot use it. Install a CUDA build."
        )
    return "There is none, so everything runs on the CPU."


def _model(folder: Path) -> str:
    import numpy as np
    import torch

    from movie_ros.control.controller import Controller
    from movie_ros.model.folder import load_model

    torch.set_num_threads(1)
    model = load_model(folder)
    controller = Controller(model)
    observation = model.config.observation
    period_s = model.config.action.period_s
    frame = np.zeros(observation.frame_shape, np.uint8)
    state = np.zeros(len(observation.state), np.float32)
    started_s = time.perf_counter()
    for step in range(PLANS):
        controller.act(step * model.config.action.period_ns, frame, state)
    step_s = (time.perf_counter() - started_s) / PLANS
    how = f"{controller.backend} on {controller.device}"
    speed = f"A step takes {1e3 * step_s:.0f} of its {1e3 * period_s:.0f} ms with {how}."
    if step_s > period_s or controller.warning:
        raise ConfigError(
            controller.warning or f"{speed} Use a GPU, or see the planner's shortcuts in docs/performance.md."
        )
    return speed + ("" if model.preparation else " `movie-ros prepare` would make `live` much better with it.")


def _hardware(arguments: Mapping[str, str], patience_s: float) -> dict[str, Callable[[], str]]:
    """Runs the camera and robot nodes as a dry run, in a namespace of their own so that a running cell is not upset."""
    built = graph.build(
        "robot.launch.py", {**arguments, "dry_run": True, "port": 0, "namespace": f"doctor{os.getpid()}"}
    )
    built = replace(built, nodes=[node for node in built.nodes if node.name in ("camera", "robot")])
    require_ros()
    from movie_ros.ros.observer import Observer

    with tempfile.TemporaryFile() as log, closing(Observer(built)) as observer, Runner(built, log) as runner:
        deadline_s = time.monotonic() + patience_s
        camera = None
        robot = None
        while time.monotonic() < deadline_s and not runner.ended():
            observer.spin_once()
            camera = observer.board.latest(CameraReport)
            robot = observer.board.latest(RobotReport)
            if camera and camera.frames > FRAMES_TO_SEE and robot and robot.state_age_s is not None:
                break
        if runner.failures:
            log.seek(0)
            raise ConfigError(log.read().decode(errors="replace").strip())
    period_s = read_config(model_folder(arguments["task"], arguments["model"])).action.period_s

    def check_camera() -> str:
        if not (camera and camera.frames) or camera.problem:
            raise ConfigError((camera and camera.problem) or "No frame came in time. Try a longer --patience-s.")
        if camera.warning:
            raise ConfigError(camera.warning)
        return f"{camera.frames} frames came and {camera.dropped} were dropped."

    def check_robot() -> str:
        if not robot or robot.state_age_s is None:
            raise ConfigError(
                f"{(robot and robot.warning) or 'No state came.'} Start its driver, or correct its topic."
            )
        if robot.hazard:
            raise ConfigError(robot.hazard)
        return "Its state arrives, and it is within its limits."

    def check_rates() -> str:
        rates_hz = {"camera": camera and camera.received_hz, "robot's state": robot and robot.state_hz}
        found = ", ".join(f"the {name} comes at {rate_hz or 0:.0f} Hz" for name, rate_hz in rates_hz.items())
        if any((rate_hz or 0) < 0.9 / period_s for rate_hz in rates_hz.values()):
            raise ConfigError(
                f"The model needs {1 / period_s:.0f} Hz; {found}. Raise the rate in the driver's settings."
            )
        return f"The model needs {1 / period_s:.0f} Hz; {found}."

    topics = [topic for report in (camera, robot) if report for topic in report.topics]
    checks = {"camera": check_camera, "robot": check_robot, "rates": check_rates}
    cell_topics = [topic for topic in topics if not topic.topic.startswith(f"{built.namespace}/")]
    return checks | {topic.topic: partial(_topic, topic) for topic in cell_topics}


def _topic(topic: TopicReport) -> str:
    if complaint := topic.problem or topic.warning:
        raise ConfigError(complaint)
    publishers = " and ".join(topic.publishers)
    if topic.role == "commands":
        return f"Only {publishers} commands it." if publishers else "Nothing else commands it."
    if topic.rate_hz is None:
        return f"Too few messages came to time it. Its publishers: {publishers or 'none'}."
    lag = "" if topic.lag_s is None else f", {1e3 * topic.lag_s:.0f} ms after its stamps"
    return f"{publishers} sends it at {topic.rate_hz:.0f} Hz{lag}."
