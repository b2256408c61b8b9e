"""Plays the operator of `robot.launch.py`, with the stand-in for its hardware."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import yaml

from movie_ros import graph
from movie_ros.cell import Cell, read_cell
from movie_ros.core.errors import ConfigError, RobotError, require_known
from movie_ros.core.reports import AdaptationReport, PolicyReport, RobotReport
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.ros import keep_out
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner

PATIENCE_S = 120.0
SETTLE_S = 0.3  # for a stop or a new layout to show in the picture and in the reports
SIGNALS = {"kill_policy": signal.SIGKILL, "stall_policy": signal.SIGSTOP}
FAULTS = ("unplug_camera", "freeze_camera", "lose_state", "stall_policy", "kill_policy")
CONTROLLERS = ("humble", "humble_relay", "jazzy", "sdk")
ARMS = ("xarm7", "ur5e", "fr3")


def standin_cell(task: str, arm: str = "xarm7") -> Path:
    require_known("arm", arm, ARMS)
    xarm = "xarm_gripper" if task == "xarm-pick-place" else "xarm"
    name = "hand" if not task.startswith("xarm") else xarm if arm == "xarm7" else arm
    return Path(__file__).with_name(f"{name}.yaml")


class Operator:
    def __init__(self, built: graph.Graph, runner: Runner, observer: Observer) -> None:
        self.graph = built
        self.runner = runner
        self.observer = observer
        self.call = observer.call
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

    def keep_out(self, zones_m: Sequence[float]) -> None:
        self.observer.set_parameter("robot", keep_out.NAME, list(zones_m))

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


def _standin_arm(cell: Cell, controller: str, domain: str, make: str) -> dict[str, object]:
    """Where the stand-in differs from the cell's arm. It has no `RobotMsg`, and no action for its gripper."""
    if cell.camera.kind != "topic" or (cell.arm and cell.arm.driver == "sdk"):
        raise ConfigError(
            "A rehearsal needs a topic for its camera and driver servo or trajectory: the SDK would reach a real arm. "
            "With --controller sdk it connects the SDK to its own stand-in."
        )
    if not cell.arm:
        require_known("controller for joints", controller, ("humble", "jazzy"))
        return {}
    if bool(cell.arm.tool_link) == (make == "xarm7"):
        raise ConfigError(
            f"A cell with an arm.tool_link needs --arm {' or '.join(ARMS[1:])}, and only such a cell does."
        )
    require_known("controller", controller, CONTROLLERS if make == "xarm7" else ("humble", "jazzy"))
    if controller == "sdk":  # each private domain has a loopback address of its own
        return {"driver": "sdk", "ip": f"127.0.0.{domain}", "gripper": True}
    return {"robot_states_topic": "", "gripper_interface": "trajectory", "gripper_states_topic": ""}


def _with_cell(built: graph.Graph, path: Path) -> graph.Graph:
    nodes = [
        replace(node, parameters={**node.parameters, "cell": str(path)}) if "cell" in node.parameters else node
        for node in built.nodes
    ]
    return replace(built, nodes=nodes, arguments=built.arguments.model_copy(update={"cell": str(path)}))


@contextmanager
def rehearsing(
    arguments: Mapping[str, object],
    shift: str = "none",
    log: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
    controller: str = "humble",
    arm: str = "xarm7",
    lived_in: bool = False,
) -> Iterator[Operator]:
    """`arguments` are those of `robot.launch.py`. It always runs in a private domain, on this host alone."""
    task = str(arguments["task"])
    built = graph.build("robot.launch.py", {"cell": str(standin_cell(task, arm)), **arguments, "domain": "private"})
    assert isinstance(built.arguments, graph.RobotArguments)
    if built.arguments.use_sim_time:
        raise ConfigError("The stand-in runs in real time and publishes no /clock. Leave use_sim_time out.")
    cell = read_cell(built.arguments.cell, built.arguments.camera_source)
    written = cell.model_dump(mode="json")
    if changes := _standin_arm(cell, controller, built.environment["ROS_DOMAIN_ID"], arm):
        written["arm"] |= changes
    parameters = built.arguments.model_dump(include={"task", "cell", "seed"})
    parameters |= {"shift": shift, "controller": controller, "arm": arm, "lived_in": lived_in}
    parameters["model_height_px"] = read_config(model_folder(task, built.arguments.model)).observation.height_px
    standin = graph.NodeSpec("standin", "", "sim_bridge.standin", parameters, required=True)
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="movie_ros_")), "cell.yaml")
        path.write_text(yaml.safe_dump(written))
        built = _with_cell(replace(built, nodes=[*built.nodes, standin]), path)
        observer = stack.enter_context(closing(Observer(built)))
        started = replace(built, environment={**built.environment, **(environment or {})})
        if controller == "sdk":  # the robot node connects at once, and must find our control box and no other
            no_outputs = built.arguments.model_copy(update={"memory": "", "record": ""})  # the other runner holds them
            first = stack.enter_context(Runner(replace(started, arguments=no_outputs, nodes=started.nodes[-1:]), log))
            Operator(built, first, observer).wait(lambda: observer.node.count_publishers(cell.camera.source), "the arm")
            started = replace(started, nodes=started.nodes[:-1])
        operator = Operator(built, stack.enter_context(Runner(started, log)), observer)
        board = observer.board
        operator.wait(
            lambda: board.latest(PolicyReport) and (one := board.latest(AdaptationReport)) and one.state != "starting",
            "the nodes to start",
        )
        yield operator
