"""An xArm through `xarm-python-sdk`, in Cartesian velocity mode."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from movie_ros.core.errors import ConfigError, RobotError
from movie_ros.robots.driver import Reading
from movie_ros.robots.kinematics import arm_channels
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings

VELOCITY_MODE, READY, STOPPED = 5, 0, 4
EXPIRING_FIRMWARE = 1, 8, 0
COMMAND_LIFE_S = 0.1
OPEN_PULSES, GRIPPER_PULSES_PER_MINUTE, GRIPPER_STEP, GRIPPER_PERIOD_S = 850, 3000, 0.1, 0.2
ERRORS = {
    **dict.fromkeys((1, 2, 3), "emergency stop"),
    **dict.fromkeys(range(10, 18), "servo motor"),
    **dict.fromkeys((19, 28), "end module link"),
    21: "kinematics",
    22: "self-collision",
    23: "joint limit",
    24: "speed limit",
    25: "planning",
    31: "collision",
    35: "safety boundary",
    40: "no inverse kinematics",
}


def controller_fault(error_code: int, state: int) -> str | None:
    if error_code:
        return f"The xArm's controller reports error {error_code} ({ERRORS.get(error_code, 'see its manual')})."
    return f"The xArm's controller is stopped (state {state})." if state >= STOPPED else None


def connect(settings: ArmSettings) -> Any:
    if not find_spec("xarm"):
        raise ConfigError("Driver sdk needs xarm-python-sdk: install the [xarm] extra.")
    with contextlib.redirect_stdout(sys.stderr):
        from xarm.wrapper import XArmAPI
    try:
        return XArmAPI(settings.ip, is_radian=True, report_type="real")  # the other reports come at 5 Hz
    except Exception as error:  # it raises nothing narrower
        raise ConfigError(f"No xArm answers at {settings.ip} ({error}). Check arm.ip and the cable.") from None


class SdkDriver:
    """Any call to the SDK may stall, so motion and the gripper each have a thread, which takes only the newest goal."""

    def __init__(self, settings: ArmSettings, api: Any) -> None:
        self._settings, self._api = settings, api
        self.reading: Reading | None = None
        self._refusal: str | None = None
        self._command: tuple[float, Coordinates] | None = None  # when it was given, and the velocity
        self._wanted_opening = self._sent_opening = np.nan
        self._opening: dict[str, float] = {}
        self._closing, self._commanded = threading.Event(), threading.Event()
        api.register_report_location_callback(self._on_report, report_cartesian=False)
        loops: list[Callable[[], None]] = [self._move_forever, *([self._grip_forever] if settings.gripper else [])]
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def start(self) -> None:
        api = self._api
        if tuple(api.version_number) < EXPIRING_FIRMWARE:
            version = ".".join(map(str, api.version_number))
            raise RobotError(f"With firmware {version} a velocity never expires. Update it to 1.8.0 or later.")
        if api.error_code:
            raise RobotError(f"{controller_fault(api.error_code, 0)} Mend it, then call robot/clear_fault.")
        self._refusal = None
        calls: list[tuple[str, int]] = [("motion_enable", True), ("set_mode", VELOCITY_MODE), ("set_state", READY)]
        if self._settings.gripper:
            calls += [
                ("set_gripper_mode", 0),
                ("set_gripper_enable", True),
                ("set_gripper_speed", GRIPPER_PULSES_PER_MINUTE),
            ]
        for name, argument in calls:
            if code := getattr(api, name)(argument):
                raise RobotError(f"The xArm answered {name} with code {code}.")
        deadline_s = time.monotonic() + 1.0
        while (fault := self.fault()) and time.monotonic() < deadline_s:  # its state follows in a later report
            time.sleep(0.02)
        if fault:
            raise RobotError(fault)

    def send(self, command: Coordinates) -> None:
        self._command, self._wanted_opening = (time.monotonic(), command[:3]), command[3]
        self._commanded.set()

    def fault(self) -> str | None:
        if not self._api.connected:
            return "The connection to the xArm is lost."
        return controller_fault(self._api.error_code, self._api.state) or self._refusal

    def clear(self) -> None:
        if not self._api.connected:
            try:
                self._api.connect()
            except Exception as error:
                raise RobotError(f"The xArm still does not answer ({error}).") from None
        self._api.clean_warn()
        self._api.clean_error()
        self._refusal = None

    def close(self) -> None:
        self._closing.set()
        self._commanded.set()
        for thread in self._threads:
            thread.join(1.0)
        self._api.disconnect()

    def _on_report(self, report: dict[str, list[float]]) -> None:
        if np.isfinite(report["joints"]).all() and (self._opening or not self._settings.gripper):
            channels = arm_channels(report["joints"], self._settings.tool_m) | self._opening
            self.reading = Reading(time.monotonic(), channels)

    def _move_forever(self) -> None:
        sent, last = None, False
        while not last:
            self._commanded.wait()
            self._commanded.clear()
            last, command = self._closing.is_set(), self._command
            if command and command is not sent:
                sent, (given_s, velocity_m_s) = command, command
                fresh = time.monotonic() - given_s < COMMAND_LIFE_S
                speeds = [*(1e3 * velocity_m_s * fresh).tolist(), 0.0, 0.0, 0.0]
                if code := self._api.vc_set_cartesian_velocity(speeds, duration=COMMAND_LIFE_S):
                    self._refusal = f"The xArm refused a velocity with code {code}."

    def _grip_forever(self) -> None:
        while not self._closing.wait(GRIPPER_PERIOD_S):
            wanted = self._wanted_opening
            if np.isfinite(wanted) and not abs(wanted - self._sent_opening) < GRIPPER_STEP:
                self._sent_opening = wanted
                if code := self._api.set_gripper_position(round(OPEN_PULSES * wanted), wait=False, wait_motion=False):
                    self._refusal = f"The gripper refused a goal with code {code}."
            code, pulses = self._api.get_gripper_position()
            if not code:
                self._opening = {"gripper": pulses / OPEN_PULSES}
