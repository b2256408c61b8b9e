"""Plays the operator of `robot.launch.py`, with the stand-in for its hardware."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from movie_ros import graph
from movie_ros.cell import read_cell
from movie_ros.core.errors import ConfigError, RobotError
from movie_ros.core.reports import AdaptationReport, PolicyReport, RobotReport
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner

PATIENCE_S = 120.0
SETTLE_S = 0.3  # for a stop or a new layout to show in the picture and in the reports
SIGNALS = {"kill_policy": signal.SIGKILL, "stall_policy": signal.SIGSTOP}
FAULTS = ("unplug_camera", "freeze_camera", "lose_state", "stall_policy", "kill_policy")


def standin_cell(task: str) -> Path:
    return Path(__file__).with_name("xarm.yaml" if task.startswith("xarm") else "hand.yaml")


class Operator:
    def __init__(self, built: graph.Graph, runner: Runner, observer: Observer) -> None:
        self.graph, self.runner, self.observer, self.call = built, runner, observer, observer.call
        self.faults: list[str] = []  # that nobody caused

    @property
    def robot(self) -> RobotReport | None:
        return self.observer.board.latest(RobotReport)

    def wait(self, condition: Callable[[], object], what: str) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if self.runner.ended() or time.monotonic() > deadline_s:
                raise RobotError(f"The rehearsal waited in vain for {what}.")
            self.observer.spin_once()

    def pause(self, duration_s: float) -> None:
        until_s = time.monotonic() + duration_s
        self.wait(lambda: time.monotonic() > until_s, "time to pass")

    def enable(self) -> None:
        """As soon as the robot agrees."""
        refusal = [""]

        def enabled() -> bool:
            if self.robot and self.robot.fault:
                with suppress(RobotError):
                    self.call("robot/clear_fault")
            try:
                self.call("robot/enable")
            except RobotError as error:
                refusal[0] = str(error)
            self.pause(SETTLE_S)
            return bool(self.robot and self.robot.mode == "enabled")

        try:
            self.wait(enabled, "the robot to be enabled")
        except RobotError as error:
            raise RobotError(f"{error} {refusal[0]}") from None

    def go_home(self) -> None:
        def arrived() -> bool:
            self.enable()
            with suppress(RobotError):
                self.call("robot/home")
                self.pause(SETTLE_S)
                self.wait(lambda: self.robot and self.robot.mode != "homing", "the robot to reach home")
                return bool(self.robot and self.robot.mode == "enabled")
            return False

        self.call("policy/stop")
        self.wait(arrived, "the robot to go home")

    def run_job(self) -> bool:
        """Whether it ends solved. A fault on the way is noted, and the job is judged as it stands."""
        self.go_home()
        self.call("standin/next_job")
        self.pause(SETTLE_S)
        self.call("policy/start")
        self.pause(SETTLE_S)
        self.wait(lambda: (policy := self.observer.board.latest(PolicyReport)) and not policy.running, "the job to end")
        if self.robot and self.robot.fault:
            self.faults.append(self.robot.fault)
        return self.call("standin/judge") == "solved"

    def stop_time_s(self, fault: str) -> tuple[float, str]:
        """Cause `fault` in mid-job, and mend it. Returns the time until the robot was told to stop, and why it was."""
        self.go_home()
        self.call("standin/next_job")
        self.call("policy/start")
        self.pause(SETTLE_S)
        if fault in SIGNALS:
            os.kill(self.runner.process("policy").pid, SIGNALS[fault])
            caused_ns = time.time_ns()
        else:
            caused_ns = int(self.call(f"standin/{fault}"))
        self.wait(lambda: self.robot and self.robot.fault, "the robot to stop")
        robot = self.robot
        assert robot
        self.call("standin/mend")
        if fault == "stall_policy":
            self.runner.process("policy").send_signal(signal.SIGCONT)
        return ((robot.fault_stamp_ns or 0) - caused_ns) / 1e9, robot.fault or ""


@contextmanager
def rehearsing(
    arguments: Mapping[str, object],
    shift: str = "none",
    log: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[Operator]:
    """`arguments` are those of `robot.launch.py`. It always runs in a private domain, on this host alone."""
    task = str(arguments["task"])
    built = graph.build("robot.launch.py", {"cell": str(standin_cell(task)), **arguments, "domain": "private"})
    assert isinstance(built.arguments, graph.RobotArguments)
    cell = read_cell(built.arguments.cell, built.arguments.camera_source)
    if cell.camera.kind != "topic" or (cell.arm and cell.arm.driver != "servo"):
        raise ConfigError("A rehearsal needs a topic for its camera and driver servo: the SDK would reach a real arm.")
    parameters = built.arguments.model_dump(include={"task", "cell", "seed"}) | {"shift": shift}
    standin = graph.NodeSpec("standin", "", "sim_bridge.standin", parameters, required=True)
    built = replace(built, nodes=[*built.nodes, standin])
    started = replace(built, environment={**built.environment, **(environment or {})})
    with closing(Observer(built)) as observer, Runner(started, log) as runner:
        operator, board = Operator(built, runner, observer), observer.board
        operator.wait(
            lambda: board.latest(PolicyReport) and (one := board.latest(AdaptationReport)) and one.state != "starting",
            "the nodes to start",
        )
        yield operator
