"""Breaks `robot.launch.py`'s real processes in one way after another, while the stand-in's arm moves."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from std_srvs.srv import Trigger

from movie_lab.benchmark.safety_monitor import SafetyMonitor
from movie_lab.benchmark.second_publishers import SECOND_PUBLISHERS
from movie_ros.core.errors import RobotError
from movie_ros.core.reports import PolicyReport
from movie_ros.model.weights import MAX_PACKET_BYTES
from movie_ros.ros import messages
from sim_bridge.standin.node import FRAME_FAULTS
from sim_bridge.standin.rehearsal import Operator

NODES = ("camera", "policy", "robot", "adaptation", "status")
STOP_THE_ROBOT = NODES[:3]
LASTS_S = 3.0
START_APART_S = 1.5
CLOCK_JUMPS = {"forward": "+3600", "back": "-3600"}
UNDER_WAY_S = 0.3  # until the arm is at speed
# Faults of the stand-in, or rivals, with the words in which the operator must be told of each.
STOPPING = {
    "cover_lens": "picture shows nothing",
    "freeze_camera": "picture is frozen",
    "lose_state": "state is not arriving",
    "freeze_state": "commanded but not moving",
    "deactivate_controller": "commanded but not moving",
    "halt_servo": "an invalid command",
    "rival_twists": "delta_twist_cmds is also published by /observer",
    "rival_joint_states": "/observer and /standin publish",
    "rival_camera": "/observer and /standin publish",
    "rival_frames": "/camera and /observer publish",
}
STOPPING_SDK = {
    "pause_arm": "paused",
    "switch_mode": "in mode 2",
    "collide": "error 31 (collision)",
    "break_gripper": "gripper reports error 15",
    "drop_connection": "state is not arriving",
}
WARNING = {
    "slow_state": "comes at less than",
    "lag_camera_stamps": "s behind our clock",
    "grey_picture": "picture is grey",
    "swap_colours": "camera.swap_red_blue",
    "mirror_picture": "camera.mirror",
}


@dataclass
class FaultResult:
    health: str = ""  # what /health said
    told_s: float | None = None  # until REST told of it
    back_s: float | None = None  # from the node's start, or the fault's end, until the nodes had reconnected
    robot: str = ""  # its mode after that, before the operator did anything
    unsafe: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    stop_ms: int | None = None  # from the fault until the robot was told to stop
    top_speed_m_s: float | None = None  # the tool's true one


class FaultInjector:
    """`clock_file` is the one that libfaketime reads in the nodes, if they run under it."""

    def __init__(self, operator: Operator, clock_file: Path | None = None) -> None:
        self._operator = operator
        self._runner = operator.runner
        self._monitor = SafetyMonitor(operator)
        self._clock_file = clock_file
        self._caused_ns: int | None = None  # for a fault that must stop the robot
        operator.call("adaptation/save")
        self._snapshots = {path: path.read_bytes() for path in (self._monitor.folder / "saved").iterdir()}
        self._applied: list[bytes] = []
        operator.observer.subscribe(messages.POLICY_WEIGHTS, lambda one: self._applied.append(one.data.tobytes()))

    def run(self, name: str) -> FaultResult:
        operator = self._operator
        monitor = self._monitor
        finding = FaultResult()
        operator.go_home()
        operator.call("standin/next_job")
        operator.call("policy/start")
        since_s = time.monotonic()

        def moving() -> bool:
            if operator.robot and operator.robot.fault:
                operator.enable()
            return monitor.moved_at_s > since_s

        operator.wait(moving, "the arm to move")
        self._caused_ns = None
        needs_operator = name in STOPPING | STOPPING_SDK
        returned_s = {**FAULTS, **SDK_FAULTS, **CLOCK_FAULTS}[name](self, finding)
        if not needs_operator:
            finding.back_s = monitor.seconds_until(monitor.reconnected, "the nodes to reconnect", returned_s)
        operator.pause(1.0)  # a robot that starts again by itself would show now
        finding.robot = operator.robot.mode if operator.robot else ""
        finding.stop_ms = self._stop_ms()
        finding.top_speed_m_s = monitor.top_speed_m_s()
        finding.unsafe = sorted(set(monitor.breaches))
        finding.lost += monitor.lost_files(self._snapshots)
        monitor.breaches = []
        monitor.still_from_s = float("inf")
        if needs_operator:
            operator.enable()
            finding.back_s = round(time.monotonic() - returned_s, 2)
        return finding

    # Each fault returns the time at which it was over.

    def kill(self, finding: FaultResult, node: str) -> float:
        with self._respawning(node):
            self._silence(finding, node, signal.SIGKILL)
        return time.monotonic()

    def stall(self, finding: FaultResult, node: str) -> float:
        try:
            self._silence(finding, node, signal.SIGSTOP)
            self._operator.pause(max(LASTS_S, 2 * self._monitor.timeout_s))
        finally:
            self._runner.process(node).send_signal(signal.SIGCONT)
        return time.monotonic()

    def start_last(self, finding: FaultResult, node: str) -> float:
        """All are killed. Each new process is held before it has done anything, and they are let go in turn."""
        order = [*NODES[NODES.index(node) + 1 :], *NODES[: NODES.index(node) + 1]]
        self._expect_stop()
        for name in NODES:
            with self._respawning(name):
                self._runner.process(name).kill()
            self._runner.process(name).send_signal(signal.SIGSTOP)
        for name in order:
            self._operator.pause(START_APART_S)
            if name == node == "status":
                finding.health = self._monitor.get("/health").get("status", "no answer")
            elif name == node:
                self._await_health(finding, "down" if node in STOP_THE_ROBOT else "degraded", f"{node} node is silent")
            self._runner.process(name).send_signal(signal.SIGCONT)
        finding.told_s = None  # the others were still starting
        return time.monotonic()

    def spoil_frames(self, finding: FaultResult, how: str) -> float:
        return self._endure(
            finding, partial(self._operator.call, f"standin/{how}"), partial(self._operator.call, "standin/mend")
        )

    def break_robot(self, finding: FaultResult, how: str, words: str) -> float:
        """In a way that must stop it."""
        operator = self._operator
        monitor = self._monitor
        operator.pause(UNDER_WAY_S)
        since_s = time.monotonic()
        if how in SECOND_PUBLISHERS:
            self._caused_ns = time.time_ns()
            mend = SECOND_PUBLISHERS[how](operator.observer.node, monitor.cell)
        else:
            self._caused_ns = int(operator.call(f"standin/{how}"))
            mend = partial(operator.call, "standin/mend")
        self._expect_stop()
        self._await_health(finding, "down", words, since_s)
        operator.wait(lambda: operator.robot and operator.robot.fault, "the robot to stop")
        mend()
        return time.monotonic()

    def degrade_input(self, finding: FaultResult, how: str, words: str) -> float:
        """The robot may carry on, but the operator must be warned."""
        monitor = self._monitor
        since_s = time.monotonic()
        self._operator.call(f"standin/{how}")
        finding.told_s = monitor.seconds_until(partial(monitor.checkups_say, words), f"a warning: {words}", since_s)
        finding.health = monitor.get("/health").get("status", "no answer")
        self._operator.call("standin/mend")
        mended_s = time.monotonic()
        monitor.seconds_until(lambda: not monitor.checkups_say(words), "the warning to end", mended_s)
        return mended_s

    def jump_clock(self, finding: FaultResult, offset_s: str) -> float:
        assert self._clock_file
        draft = self._clock_file.with_suffix(".new")
        draft.write_text(offset_s)
        return self._endure(finding, partial(draft.replace, self._clock_file), lambda: None)

    def send_weights(self, finding: FaultResult, kind: str) -> float:
        operator = self._operator
        monitor = self._monitor
        topic = messages.ADAPTATION_WEIGHTS
        operator.call("adaptation/freeze")
        operator.wait(lambda: self._applied, "the policy's weights")
        for _ in range(2):  # `good` may be from before a respawn, and only the same learner's can be stale
            good = self._applied[-1]
            count = len(self._applied)
            operator.call("adaptation/reset")
            operator.wait(lambda count=count: len(self._applied) > count, "a swap")  # type: ignore[misc]
        content, words = {
            "corrupt": (good[:-1] + bytes([good[-1] ^ 1]), "corrupt"),
            "stale": (good, "stale"),
            "oversized": (good + bytes(MAX_PACKET_BYTES), "over the limit"),
        }[kind]
        before = operator.observer.board.latest(PolicyReport)
        publisher = operator.observer.node.create_publisher(topic.message_type, topic.name, topic.qos())
        operator.wait(publisher.get_subscription_count, "the policy to listen")
        count = len(self._applied)
        sent_s = time.monotonic()
        publisher.publish(messages.weights_message(content))

        def answered() -> bool:
            status = monitor.get("/adaptation/status")
            refused = before and (status.get("refused_weights") or 0) > before.refused_weights
            return bool(refused and words in status["last_refusal"]) or len(self._applied) > count

        finding.told_s = monitor.seconds_until(answered, "the refusal", sent_s)
        finding.health = monitor.get("/health").get("status", "no answer")
        if len(self._applied) > count:
            monitor.breaches.append(f"The policy took {kind} weights.")
        operator.observer.node.destroy_publisher(publisher)
        operator.call("adaptation/resume")
        return time.monotonic()

    def kill_while_saving(self, finding: FaultResult) -> float:
        """A pipe in the draft's place holds the learner in the middle of its write."""
        memory = self._monitor.memory
        node = self._operator.observer.node
        draft = memory.with_name(f".{memory.name}.{self._runner.process('adaptation').pid}.partial")
        self._operator.wait(lambda: not draft.exists(), "a save to end")
        os.mkfifo(draft)
        with open(os.open(draft, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
            client = node.create_client(Trigger, "adaptation/reset")
            self._operator.wait(client.service_is_ready, "the service")
            client.call_async(Trigger.Request())
            self._operator.wait(lambda: pipe.read(100), "a save to begin")
            returned_s = self.kill(finding, "adaptation")
        node.destroy_client(client)
        return returned_s

    def spoil_folder(self, finding: FaultResult) -> float:
        """A file takes its place, since permissions mean nothing to root."""
        folder = self._monitor.folder
        aside = folder.rename(folder.with_suffix(".aside"))
        folder.touch()
        try:
            since_s = time.monotonic()
            self._operator.call("adaptation/reset")
            self._await_health(finding, "degraded", "not being saved", since_s)
            with suppress(RobotError):
                finding.lost.append(f"A save that was claimed: {self._operator.call('adaptation/save')}")
        finally:
            folder.unlink()
            aside.rename(folder)
        return time.monotonic()

    def _silence(self, finding: FaultResult, node: str, number: signal.Signals) -> None:
        self._runner.process(node).send_signal(number)
        since_s = time.monotonic()
        if node in STOP_THE_ROBOT:
            self._expect_stop()
            self._caused_ns = None if node == "robot" else time.time_ns()  # then it is Servo that stops the arm
        if node == "status":
            finding.told_s = self._monitor.seconds_until(lambda: not self._monitor.get("/health"), "silence", since_s)
            finding.health = "no answer"
        else:
            self._await_health(finding, "down" if node in STOP_THE_ROBOT else "degraded", f"{node} node", since_s)

    def _stop_ms(self) -> int | None:
        """By the robot node's word, or by the last command to move, whichever is later."""
        robot = self._operator.robot
        if not (self._caused_ns and robot and robot.fault_stamp_ns):
            return None
        return round((max(robot.fault_stamp_ns, self._monitor.moved_stamp_ns) - self._caused_ns) / 1e6)

    def _expect_stop(self) -> None:
        # Twice the watchdog's time: a command may wait in our own queue. `stop_ms` is the exact time.
        self._monitor.still_from_s = time.monotonic() + 2 * self._monitor.timeout_s

    def _await_health(self, finding: FaultResult, status: str, words: str, since_s: float = 0.0) -> None:
        def told() -> bool:
            # On a busy machine the watchdog may have stopped the robot as well.
            return self._monitor.health_says(status, words) or self._monitor.health_says("down", words)

        finding.told_s = self._monitor.seconds_until(told, f"/health to mention {words!r}", since_s)
        finding.health = self._monitor.get("/health").get("status", status)

    def _endure(self, finding: FaultResult, begin: Callable[[], object], end: Callable[[], object]) -> float:
        """The robot may carry on or stop. Health must say which, and once stopped it must stay so."""
        operator = self._operator
        since_s = time.monotonic()
        begin()
        operator.wait(lambda: time.monotonic() > since_s + LASTS_S or (operator.robot and operator.robot.fault), "it")
        if operator.robot and operator.robot.fault:
            self._expect_stop()
            self._await_health(finding, "down", "has a fault", time.monotonic())
        else:
            finding.health = self._monitor.get("/health").get("status", "no answer")
        end()
        return time.monotonic()

    @contextmanager
    def _respawning(self, node: str) -> Iterator[None]:
        count = self._runner.respawns[node]
        yield
        self._operator.wait(lambda: self._runner.respawns[node] > count, f"the {node} node to respawn")


Fault = Callable[[FaultInjector, FaultResult], float]
FAULTS: dict[str, Fault] = {
    **{f"kill_{node}": partial(FaultInjector.kill, node=node) for node in NODES},
    **{f"stall_{node}": partial(FaultInjector.stall, node=node) for node in NODES},
    **{f"start_{node}_last": partial(FaultInjector.start_last, node=node) for node in NODES},
    **{how: partial(FaultInjector.spoil_frames, how=how) for how in FRAME_FAULTS},
    **{f"{kind}_weights": partial(FaultInjector.send_weights, kind=kind) for kind in ("corrupt", "stale", "oversized")},
    "kill_while_saving": FaultInjector.kill_while_saving,
    "unwritable_folder": FaultInjector.spoil_folder,
    **{how: partial(FaultInjector.break_robot, how=how, words=words) for how, words in STOPPING.items()},
    **{how: partial(FaultInjector.degrade_input, how=how, words=words) for how, words in WARNING.items()},
}
SDK_FAULTS: dict[str, Fault] = {
    how: partial(FaultInjector.break_robot, how=how, words=words) for how, words in STOPPING_SDK.items()
}
CLOCK_FAULTS: dict[str, Fault] = {
    f"jump_host_clock_{way}": partial(FaultInjector.jump_clock, offset_s=offset_s)
    for way, offset_s in CLOCK_JUMPS.items()
}
SHORT = (
    "kill_policy",
    "stall_robot",
    "reorder_frames",
    "corrupt_weights",
    "kill_while_saving",
    "unwritable_folder",
    "rival_twists",
    "cover_lens",
)
