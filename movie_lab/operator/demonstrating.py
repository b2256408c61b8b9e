"""Runs `movie-ros collect --cell` against the stand-in, where a scripted person works the gamepad."""

import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from movie_lab.operator.person import GOALS
from movie_ros import graph
from movie_ros.core.errors import RobotError, require_known
from movie_ros.core.specs import Spec
from movie_ros.ros.collecting import SIDE_PX
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from sim_bridge.standin.rehearsal import Operator, standin_cell
from sim_bridge.tasks import describe_task


class Demonstrated(Spec):
    format_version: int = 1
    episodes: int
    solved: int
    robot_minutes: float  # from enabling the robot to the end, with the ways home
    faults: list[str]


@dataclass(frozen=True)
class Spell:
    """Of work at the stand-in."""

    task: str
    minutes: float
    seed: int = 0
    arm: str = "xarm7"
    lived_in: bool = False
    model: Path | None = None  # does the jobs, which the person then only marks
    cell: Path | None = None


def demonstrate(spell: Spell, folder: Path) -> Demonstrated:
    require_known("task for the scripted person", spell.task, GOALS)
    cell = str(spell.cell or standin_cell(spell.task, spell.arm))
    scene = {"task": spell.task, "cell": cell, "seed": spell.seed, "arm": spell.arm, "lived_in": spell.lived_in}
    parameters = {**scene, "watches": bool(spell.model), "model_height_px": SIDE_PX}
    standin = graph.NodeSpec("standin", "", "movie_lab.operator", parameters, required=True)  # type: ignore[arg-type]
    built = graph.private_graph([standin])
    axes = "xyz"[: sum(describe_task(spell.task)[0].action.capped)]
    line = [sys.executable, "-m", "movie_ros", "collect", f"--cell={cell}", f"--out={folder}"]
    line.append(f"--model={spell.model}" if spell.model else f"--axes={axes}")
    # The observer sets the private domain in our environment, where `collect` finds it.
    with closing(Observer(built)) as observer, Runner(built) as runner, subprocess.Popen(line) as collect:

        def recording() -> bool:
            if collect.poll() is not None:
                raise RobotError("`movie-ros collect` has ended.")
            return bool(observer.node.count_subscribers("episode") == 2)

        try:
            operator = Operator(built, runner, observer)
            operator.wait(recording, "the recorder")
            return _supervise(operator, spell.minutes)
        finally:
            collect.terminate()


def _supervise(operator: Operator, minutes: float) -> Demonstrated:
    """Keeps the robot enabled, and the person at work."""
    operator.enable()
    operator.call("person/work")
    end_s = time.monotonic() + 60 * minutes
    while time.monotonic() < end_s:
        operator.observer.spin_once()
        if operator.robot and operator.robot.fault:
            operator.faults.append(operator.robot.fault)
            operator.call("standin/next_job")  # whatever blocks the arm is taken away
            operator.enable()
            operator.call("person/work")
    marks = operator.call("person/marks")
    operator.call("robot/disable")
    return Demonstrated(episodes=len(marks), solved=marks.count("1"), robot_minutes=minutes, faults=operator.faults)
