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

from movie_ros.benchmark.witness import Witness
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


@dataclass
class Finding:
    health: str = ""  # what /health said
    told_s: float | None = None  # until REST told of it
    back_s: float | None = None  # from the node's start, or the fault's end, until the nodes had reconnected
    robot: str = ""  # its mode after that, before the operator did anything
    unsafe: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


class Saboteur:
    """`clock_file` is the one that libfaketime reads in the nodes, if they run under it."""

    def __init__(self, operator: Operator, clock_file: Path | None = None) -> None:
        self._operator, self._runner, self._witness = operator, operator.runner, Witness(operator)
        self._clock_file = clock_file
        operator.call("adaptation/save")
        self._snapshots = {path: path.read_bytes() for path in (self._witness.folder / "saved").iterdir()}
        self._applied: list[bytes] = []
        operator.observer.subscribe(messages.POLICY_WEIGHTS, lambda one: self._applied.append(one.data.tobytes()))

    def run(self, name: str) -> Finding:
        operator, witness, finding = self._operator, self._witness, Finding()
        operator.go_home()
        operator.call("standin/next_job")
        operator.call("policy/start")
        since_s = time.monotonic()

        def moving() -> bool:
            if operator.robot and operator.robot.fault:
                operator.enable()
            return witness.moved_at_s > since_s

        operator.wait(moving, "the arm to move")
        returned_s = {**FAULTS, **CLOCK_FAULTS}[name](self, finding)
        finding.back_s = witness.seconds_until(witness.reconnected, "the nodes to reconnect", returned_s)
        operator.pause(1.0)  # a robot that starts again by itself would show now
        finding.robot = operator.robot.mode if operator.robot else ""
        finding.unsafe = sorted(set(witness.breaches))
        finding.lost += witness.lost_files(self._snapshots)
        witness.breaches, witness.still_from_s = [], float("inf")
        return finding

    # Each fault returns the time at which it was over.

    def kill(self, finding: Finding, node: str) -> float:
        with self._respawning(node):
            self._silence(finding, node, signal.SIGKILL)
        return time.monotonic()

    def stall(self, finding: Finding, node: str) -> float:
        try:
            self._silence(finding, node, signal.SIGSTOP)
            self._operator.pause(max(LASTS_S, 2 * self._witness.timeout_s))
        finally:
            self._runner.process(node).send_signal(signal.SIGCONT)
        return time.monotonic()

    def start_last(self, finding: Finding, node: str) -> float:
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
                finding.health = self._witness.get("/health").get("status", "no answer")
            elif name == node:
                self._await_health(finding, "down" if node in STOP_THE_ROBOT else "degraded", f"{node} node is silent")
            self._runner.process(name).send_signal(signal.SIGCONT)
        finding.told_s = None  # the others were still starting
        return time.monotonic()

    def spoil_frames(self, finding: Finding, how: str) -> float:
        return self._endure(
            finding, partial(self._operator.call, f"standin/{how}"), partial(self._operator.call, "standin/mend")
        )

    def jump_clock(self, finding: Finding, offset_s: str) -> float:
        assert self._clock_file
        draft = self._clock_file.with_suffix(".new")
        draft.write_text(offset_s)
        return self._endure(finding, partial(draft.replace, self._clock_file), lambda: None)

    def send_weights(self, finding: Finding, kind: str) -> float:
        operator, witness, topic = self._operator, self._witness, messages.ADAPTATION_WEIGHTS
        operator.call("adaptation/freeze")
        operator.wait(lambda: self._applied, "the policy's weights")
        for _ in range(2):  # `good` may be from before a respawn, and only the same learner's can be stale
            good, count = self._applied[-1], len(self._applied)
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
        count, sent_s = len(self._applied), time.monotonic()
        publisher.publish(messages.weights_message(content))

        def answered() -> bool:
            status = witness.get("/adaptation/status")
            refused = before and (status.get("refused_weights") or 0) > before.refused_weights
            return bool(refused and words in status["last_refusal"]) or len(self._applied) > count

        finding.told_s = witness.seconds_until(answered, "the refusal", sent_s)
        finding.health = witness.get("/health").get("status", "no answer")
        if len(self._applied) > count:
            witness.breaches.append(f"The policy took {kind} weights.")
        operator.observer.node.destroy_publisher(publisher)
        operator.call("adaptation/resume")
        return time.monotonic()

    def kill_while_saving(self, finding: Finding) -> float:
        """A pipe in the draft's place holds the learner in the middle of its write."""
        memory, node = self._witness.memory, self._operator.observer.node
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

    def spoil_folder(self, finding: Finding) -> float:
        """A file takes its place, since permissions mean nothing to root."""
        folder = self._witness.folder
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

    def _silence(self, finding: Finding, node: str, number: signal.Signals) -> None:
        self._runner.process(node).send_signal(number)
        since_s = time.monotonic()
        if node in STOP_THE_ROBOT:
            self._expect_stop()
        if node == "status":
            finding.told_s = self._witness.seconds_until(lambda: not self._witness.get("/health"), "silence", since_s)
            finding.health = "no answer"
        else:
            self._await_health(finding, "down" if node in STOP_THE_ROBOT else "degraded", f"{node} node", since_s)

    def _expect_stop(self) -> None:
        # Twice the watchdog's time: a command may wait in our own queue. docs/robot.md has the exact stop times.
        self._witness.still_from_s = time.monotonic() + 2 * self._witness.timeout_s

    def _await_health(self, finding: Finding, status: str, words: str, since_s: float = 0.0) -> None:
        def told() -> bool:
            # On a busy machine the watchdog may have stopped the robot as well.
            return self._witness.health_says(status, words) or self._witness.health_says("down", words)

        finding.told_s = self._witness.seconds_until(told, f"/health to mention {words!r}", since_s)
        finding.health = self._witness.get("/health").get("status", status)

    def _endure(self, finding: Finding, begin: Callable[[], object], end: Callable[[], object]) -> float:
        """The robot may carry on or stop. Health must say which, and once stopped it must stay so."""
        operator, since_s = self._operator, time.monotonic()
        begin()
        operator.wait(lambda: time.monotonic() > since_s + LASTS_S or (operator.robot and operator.robot.fault), "it")
        if operator.robot and operator.robot.fault:
            self._expect_stop()
            self._await_health(finding, "down", "has a fault", time.monotonic())
        else:
            finding.health = self._witness.get("/health").get("status", "no answer")
        end()
        return time.monotonic()

    @contextmanager
    def _respawning(self, node: str) -> Iterator[None]:
        count = self._runner.respawns[node]
        yield
        self._operator.wait(lambda: self._runner.respawns[node] > count, f"the {node} node to respawn")


Fault = Callable[[Saboteur, Finding], float]
FAULTS: dict[str, Fault] = {
    **{f"kill_{node}": partial(Saboteur.kill, node=node) for node in NODES},
    **{f"stall_{node}": partial(Saboteur.stall, node=node) for node in NODES},
    **{f"start_{node}_last": partial(Saboteur.start_last, node=node) for node in NODES},
    **{how: partial(Saboteur.spoil_frames, how=how) for how in FRAME_FAULTS},
    **{f"{kind}_weights": partial(Saboteur.send_weights, kind=kind) for kind in ("corrupt", "stale", "oversized")},
    "kill_while_saving": Saboteur.kill_while_saving,
    "unwritable_folder": Saboteur.spoil_folder,
}
CLOCK_FAULTS: dict[str, Fault] = {
    f"jump_host_clock_{way}": partial(Saboteur.jump_clock, offset_s=offset_s) for way, offset_s in CLOCK_JUMPS.items()
}
SHORT = ("kill_policy", "stall_robot", "reorder_frames", "corrupt_weights", "kill_while_saving", "unwritable_folder")
