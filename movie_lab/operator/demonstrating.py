"""Plays a person who records reach episodes with `movie-ros collect --cell`, on the stand-in."""

import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from movie_ros import graph
from movie_ros.core.errors import RobotError
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from sim_bridge.standin.rehearsal import Operator, standin_cell

EPISODE_S = 2.0
HOME_EVERY = 8  # episodes; the others start where the last one ended
SEED = 1000  # the rehearsals lay out other jobs


def record(operator: Operator, number: int) -> bool:
    if operator.robot and operator.robot.mode != "enabled":
        operator.enable()
    if number % HOME_EVERY == 0:
        operator.call("standin/drop_pad")
        operator.pause(0.3)
        with suppress(RobotError):
            operator.call("robot/home")
        operator.pause(0.3)
        operator.wait(lambda: operator.robot and operator.robot.mode != "homing", "the arm to reach home")
    operator.call("standin/next_job")
    operator.call("standin/take_pad")
    operator.call("collect/start")
    operator.pause(EPISODE_S)
    solved = operator.call("standin/judge") == "solved"
    operator.call("collect/success" if solved else "collect/failure")
    return solved


def teleoperate(folder: str, episodes: int, figures: Path) -> None:
    cell = str(standin_cell("xarm-reach"))
    built = graph.build("robot.launch.py", {"task": "xarm-reach", "cell": cell, "domain": "private", "port": 0})
    standin = graph.NodeSpec(
        "standin", "", "movie_lab.experiments.standin_with_gamepad", {"cell": cell, "seed": SEED}, required=True
    )
    built = replace(built, nodes=[standin])
    line = [sys.executable, "-m", "movie_ros", "collect", "--cell", cell, "--axes=xy", "--out", folder]
    # The observer sets the private domain in our environment, where `collect` finds it.
    with closing(Observer(built)) as observer, Runner(built) as runner, subprocess.Popen(line) as collect:
        try:
            operator = Operator(built, runner, observer)
            operator.wait(lambda: observer.node.count_subscribers("episode") == 2, "the recorder")
            operator.enable()
            started_s = time.monotonic()
            solved = sum(record(operator, number) for number in range(episodes))
            minutes = round((time.monotonic() - started_s) / 60, 1)
            operator.pause(1)
        finally:
            collect.terminate()
    write_atomically(figures, json_bytes({"episodes": episodes, "solved": solved, "robot_minutes": minutes}))
