"""The safety layer between the policy and a real robot. It is handed the time, and knows no ROS and no torch."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import RobotError
from movie_ros.core.reports import RobotMode
from movie_ros.robots.driver import Channels, Driver, Motion
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import SafetySettings

NO_STATE = "The robot's state is not arriving."
NO_FRAME = "No fresh frame is arriving from the camera."
NO_ACTION = "No fresh action is arriving from the policy."
STALLED = "The robot node itself was held up for longer than the watchdog allows."
REMEMBERED_FRAMES = 256
NAMING_S = 1.0  # a rival's name, or the code of a controller's error, may come this long after the stop
STOP_TICKS = 5  # a stop is repeated, in case one is lost; then we fall silent and leave the robot to others


class Supervisor:
    """The operator's requests return what happened, or raise `RobotError` with why not."""

    def __init__(self, driver: Driver, motion: Motion, settings: SafetySettings, *, dry_run: bool = False) -> None:
        self._driver = driver
        self._motion = motion
        self._settings = settings
        self._dry_run = dry_run
        self.mode: RobotMode = "disabled"
        self.fault: str | None = None
        self.command: Coordinates | None = None  # the newest, sent or not
        self.conflict: str | None = None  # what the node finds wrong with its topics or with the driver
        self.view_unsure = False
        self._frames_s: OrderedDict[int, float] = OrderedDict()  # when each stamp arrived
        self._frame_s = self._answered_frame_s = self._watched_since_s = self._ticked_s = -np.inf
        self._answered_ns: int | None = None
        self._action: Vector | None = None
        self._stops_left = 0
        self._just_started = False
        self._cause: Callable[[], str | None] | None = None  # of the fault
        self._faulted_s = -np.inf

    @property
    def active(self) -> bool:
        return self.mode in ("enabled", "homing")

    @property
    def caution(self) -> str | None:
        choice = self._settings.when_view_shifted
        return choice if self.view_unsure and choice != "continue" else None

    def action_age_s(self, now_s: float) -> float | None:
        """Since the arrival of the frame that the newest action answers."""
        return now_s - self._answered_frame_s if self._answered_ns is not None else None

    def note_frame(self, stamp_ns: int, now_s: float) -> None:
        if stamp_ns not in self._frames_s:
            self._frames_s[stamp_ns] = self._frame_s = now_s
            if len(self._frames_s) > REMEMBERED_FRAMES:
                self._frames_s.popitem(last=False)
            if stamp_ns == self._answered_ns:  # its action overtook it
                self._answered_frame_s = now_s

    def note_action(self, stamp_ns: int, action: Vector | None, now_s: float) -> None:
        """An action is as old as its frame. One for a frame that we never saw does not feed the watchdog."""
        frame_s = self._frames_s.get(stamp_ns)
        if frame_s is None and self._frames_s and stamp_ns < next(reversed(self._frames_s)):
            return
        if frame_s is None or frame_s >= self._answered_frame_s:
            self._answered_ns = stamp_ns
            self._action = action
            self._answered_frame_s = self._answered_frame_s if frame_s is None else frame_s

    def enable(self, now_s: float) -> str:
        if self.mode == "fault":
            raise RobotError(f"A fault is latched: {self.fault} Mend it, then call robot/clear_fault.")
        if self.active:
            return "The robot is already enabled."
        if problem := self._problem(now_s):
            raise RobotError(problem)
        if not self._dry_run:
            self._driver.start()
        self.mode = "enabled"
        self._just_started = True
        return "Enabled, as a dry run: nothing is sent." if self._dry_run else "Enabled. The robot may move."

    def disable(self) -> str:
        if self.active:
            self._stop("disabled")
        return f"The robot is stopped. Its fault stays latched: {self.fault}" if self.fault else "Disabled."

    def clear_fault(self) -> str:
        if self.active:
            raise RobotError("There is no fault: the robot is enabled.")
        if not self._dry_run:
            self._driver.clear()
        self.mode = "disabled"
        self.fault = None
        return "Cleared. The robot stays still until robot/enable."

    def home(self) -> str:
        if not self.active:
            raise RobotError("Call robot/enable first.")
        if self._action is not None:
            raise RobotError("The policy is acting. Call policy/stop first.")
        self.mode = "homing"
        return "Moving home. The mode returns to `enabled` on arrival."

    def tick(self, now_s: float) -> Vector | None:
        """Send the next command. Returns the model's action that is really applied, if that is known."""
        reading = self._driver.reading
        if reading:
            self._motion.observe(reading, now_s)
        if self._just_started and reading:  # starting may have kept us from listening
            self._just_started = False
            self._watched_since_s = now_s
            self._ticked_s = now_s
            self._motion.begin(reading.channels)
        if self.active:
            self._watch(now_s)
        elif self.fault and self._cause and now_s - self._faulted_s < NAMING_S:
            self.fault = self._cause() or self.fault
        self._ticked_s = now_s
        sent = None
        if self.active and reading:
            slowly = self.mode == "homing" or self.caution is not None
            self.command = self._motion.limited(self._goal(reading.channels, now_s), reading.channels, slowly=slowly)
            sent = self._send(self.command)
        elif self._stops_left:
            self._stops_left -= 1
            sent = self._send(self._motion.halted())
        return self._motion.applied(sent, reading.channels) if reading else None

    def _watch(self, now_s: float) -> None:
        """Latches the first fault that it finds. A cause comes before its effects."""
        self._cause = None
        if now_s - self._ticked_s > self._settings.timeout_s:  # messages that waited in their queues look fresh
            self.fault = STALLED
        elif self.conflict:
            self.fault = self.conflict
            self._cause = lambda: self.conflict
        elif self._dry_run:  # the controller was never started, and a person may move the robot
            self.fault = self._problem(now_s)
        elif fault := self._driver.fault():
            self.fault = fault
            self._cause = self._driver.fault
        else:
            self.fault = self._problem(now_s) or self._motion.fault
        if self.fault:
            self._faulted_s = now_s
            self._stop("fault")

    def _goal(self, channels: Channels, now_s: float) -> Coordinates | None:
        if self.mode == "homing":
            if (goal := self._motion.homeward(channels)) is None:
                self.mode = "enabled"
            return goal
        if self._action is None or now_s - self._answered_frame_s > self._settings.timeout_s:
            return None
        return (
            self._motion.probing(channels) if self.caution == "hold" else self._motion.goal_of(self._action, channels)
        )

    def _problem(self, now_s: float) -> str | None:
        def stale(since_s: float) -> bool:
            return now_s - max(since_s, self._watched_since_s if self.active else -np.inf) > self._settings.timeout_s

        reading = self._driver.reading
        if self.conflict:
            return self.conflict
        if not reading or stale(reading.arrived_s):
            return NO_STATE
        if stale(self._frame_s):
            return NO_FRAME
        if stale(self._answered_frame_s):
            # An action is older than the inputs it needs, so it goes stale first. Blame one that has fallen silent.
            half_s = now_s - self._settings.timeout_s / 2
            return NO_STATE if reading.arrived_s < half_s else NO_FRAME if self._frame_s < half_s else NO_ACTION
        return self._motion.hazard(reading.channels)

    def _stop(self, mode: RobotMode) -> None:
        self.mode = mode
        self.command = None
        if not self._just_started:  # or a hand would have no position to hold
            self._stops_left = STOP_TICKS
            self._send(self._motion.halted())
        self._just_started = False

    def _send(self, command: Coordinates) -> Coordinates | None:
        if self._dry_run:
            return None
        self._driver.send(command)
        return command
