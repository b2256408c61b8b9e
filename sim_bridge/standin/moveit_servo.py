"""An xArm under MoveIt Servo, by the laws of Servo 2.5.9 (Humble) and 2.12.4 (Jazzy) with xarm_ros2's settings.

Servo's laws are linear and the same for each joint, so they may be applied to the tool's place, or to the joints
themselves. It is handed the time.
"""

import math
from collections import deque

import numpy as np

from movie_ros.robots.limiter import Coordinates
from sim_bridge.standin.trajectory_controller import Release, TrajectoryController

PUBLISH_PERIOD_S = 0.034
COMMAND_TIMEOUT_S = 0.2
CONTROLLER_PERIOD_S = 1 / 150
REPORT_PERIOD_S = 0.01
RELAY_PERIOD_S = 0.1
FILTER_COEFFICIENT = 1.5
# Jazzy's.
EXPECTED_LATENCY_S = 0.1
MIN_WINDOW_POINTS = 3
ARM_LAG_S = 0.02  # assumed: the vendor gives none


class Butterworth:
    """Servo's first-order filter, which it applies to each target *position*."""

    def __init__(self, value: Coordinates) -> None:
        self._input = self._output = value

    def filter(self, value: Coordinates) -> Coordinates:
        self._output = (value + self._input + (FILTER_COEFFICIENT - 1) * self._output) / (FILTER_COEFFICIENT + 1)
        self._input = value
        return self._output


class HumbleServo:
    """Each target is one step on from the measured place, so every lag in the loop costs speed."""

    def __init__(self, controller: TrajectoryController, place_m: Coordinates) -> None:
        self._controller = controller
        self._filter = Butterworth(place_m)
        self._target_m = place_m

    def cycle(self, now_s: float, velocity_m_s: Coordinates | None, measured_m: Coordinates) -> None:
        """A velocity of `None` is a stale command."""
        if velocity_m_s is not None and velocity_m_s.any():
            self._target_m = self._filter.filter(measured_m + velocity_m_s * PUBLISH_PERIOD_S)
        else:
            self._filter = Butterworth(measured_m)
        if velocity_m_s is not None:
            self._controller.receive(self._controller.joints, [(PUBLISH_PERIOD_S, self._target_m)])


class JazzyServo:
    """Each target is one step on from the last, filtered, and is due after the expected latency."""

    def __init__(self, controller: TrajectoryController, place_m: Coordinates) -> None:
        self._controller = controller
        self._filter = Butterworth(place_m)
        self._window: deque[tuple[float, Coordinates]] = deque()

    def cycle(self, now_s: float, velocity_m_s: Coordinates | None, measured_m: Coordinates) -> None:
        if self._window and self._window[-1][0] <= now_s:
            self._window.clear()
        if velocity_m_s is None:
            self._filter = Butterworth(measured_m)
            target_m = measured_m
        else:
            last_m = self._window[-1][1] if self._window else measured_m
            target_m = self._filter.filter(last_m + velocity_m_s * PUBLISH_PERIOD_S)
        while self._window and self._window[0][0] < now_s - EXPECTED_LATENCY_S:
            self._window.popleft()
        self._window.append((now_s + EXPECTED_LATENCY_S, target_m))
        if velocity_m_s is not None and len(self._window) >= MIN_WINDOW_POINTS:
            self._controller.receive(self._controller.joints, list(self._window)[:-1], start_s=0.0)


class ArmUnderServo:
    """Servo, the trajectory controller, the arm, its driver's reports and the relay, each at its own rate.

    With `relayed`, Servo reads the 10 Hz relay, as in xarm_ros2's own launch.
    """

    def __init__(self, release: Release, place_m: Coordinates, now_s: float, *, relayed: bool = False) -> None:
        self.controller = TrajectoryController(list(map(str, range(len(place_m)))), CONTROLLER_PERIOD_S, release)
        self._servo = (HumbleServo if release == "humble" else JazzyServo)(self.controller, place_m)
        self.place_m = self.reported_m = self.relayed_m = place_m
        self.started = False
        # Servo scales its steps down near a collision or a singularity.
        self.scale = 1.0
        self._relayed = relayed
        self._twist_m_s = np.zeros_like(place_m)
        self._twist_s = -math.inf
        self._periods_s = {
            self._control: CONTROLLER_PERIOD_S,
            self._report: REPORT_PERIOD_S,
            self._relay: RELAY_PERIOD_S,
            self._cycle: PUBLISH_PERIOD_S,
        }
        self._due_s = dict.fromkeys(self._periods_s, now_s)

    def twist(self, velocity_m_s: Coordinates, stamp_s: float) -> None:
        self._twist_m_s = velocity_m_s
        self._twist_s = stamp_s

    def advance(self, now_s: float) -> None:
        while self._due_s[step := min(self._due_s, key=self._due_s.__getitem__)] <= now_s:
            step(self._due_s[step])
            self._due_s[step] += self._periods_s[step]

    def _control(self, now_s: float) -> None:
        error_m = self.controller.update(now_s, self.place_m) - self.place_m
        self.place_m = self.place_m - error_m * math.expm1(-CONTROLLER_PERIOD_S / ARM_LAG_S)

    def _report(self, now_s: float) -> None:
        self.reported_m = self.place_m

    def _relay(self, now_s: float) -> None:
        self.relayed_m = self.reported_m

    def _cycle(self, now_s: float) -> None:
        fresh = self.started and now_s - self._twist_s < COMMAND_TIMEOUT_S
        measured_m = self.relayed_m if self._relayed else self.reported_m
        self._servo.cycle(now_s, self.scale * self._twist_m_s if fresh else None, measured_m)
