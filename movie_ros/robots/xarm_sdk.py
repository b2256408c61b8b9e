"""An xArm through `xarm-python-sdk`, in Cartesian velocity mode."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from movie_ros.core.errors import ConfigError, RobotError
from movie_ros.robots.driver import Reading
from movie_ros.robots.gripper_goals import is_news
from movie_ros.robots.kinematics import JOINT_NAMES, arm_channels
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings

VELOCITY_MODE = 5
READY = 0
PAUSED = 3
STOPPED = 4
EXPIRING_FIRMWARE = 1, 8, 0
COMMAND_LIFE_S = 0.1
POLL_S = 0.1
SETTLE_S = 0.05
START_S = 1.0
OPEN_PULSES = 850
GRIPPER_PULSES_PER_MINUTE = 3000
GRIPPER_SILENT_S = 1.0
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


def controller_fault(error_code: int, state: int, mode: int = 0, modes: Collection[int] = (0,)) -> str | None:
    """`modes` are those in which the arm takes our commands."""
    if error_code:
        return f"The xArm's controller reports error {error_code} ({ERRORS.get(error_code, 'see its manual')})."
    if state >= PAUSED:
        return f"The xArm's controller is {'paused' if state < STOPPED else 'stopped'} (state {state})."
    if mode not in modes:
        return f"The xArm's controller is in mode {mode}, not {' or '.join(map(str, modes))}."
    return None


def connect(settings: ArmSettings) -> Any:
    if not find_spec("xarm"):
        raise ConfigError("Driver sdk needs xarm-python-sdk: install the [xarm] extra.")
    with contextlib.redirect_stdout(sys.stderr):
        from xarm.wrapper import XArmAPI
    try:
        return XArmAPI(
            settings.ip,
            is_radian=True,
            report_type="real",  # the other reports come at 5 Hz
            check_is_pause=False,  # or a gripper's goal would wait out a pause, and run after our fault
            forbid_uds=True,  # or on a control box it would reach that box's arm, whatever the ip
        )
    except Exception as error:  # it raises nothing narrower
        raise ConfigError(f"No xArm answers at {settings.ip} ({error}). Check arm.ip and the cable.") from None


class SdkDriver:
    """Any call to the SDK may stall, so motion and polling each have a thread, which takes only the newest goal."""

    def __init__(self, settings: ArmSettings, api: Any) -> None:
        self._settings = settings
        self._api = api
        self.reading: Reading | None = None
        self._started = False
        self._latched: str | None = None  # since the next report may already be healthy
        self._gripper_fault: str | None = None
        self._command: tuple[float, Coordinates] | None = None  # when it was given, and the velocity
        self._wanted_opening = self._sent_opening = np.nan
        self._opening: dict[str, float] = {}
        self._opening_s = time.monotonic()
        self._closing = threading.Event()
        self._commanded = threading.Event()
        self._polling = threading.Lock()  # so that an answer from before `clear` cannot outlast it
        api.register_report_location_callback(self._on_report, report_cartesian=False)
        loops: list[Callable[[], None]] = [self._move_forever, self._poll_forever]
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def start(self) -> None:
        api = self._api
        self._started = False
        with self._polling:
            self._poll()
        if obstacle := self.obstacle():
            raise RobotError(obstacle)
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
        deadline_s = time.monotonic() + START_S
        time.sleep(SETTLE_S)  # reports from before these calls are still on their way
        while (fault := self._controller_fault()) and time.monotonic() < deadline_s:
            time.sleep(SETTLE_S)
        if fault:
            raise RobotError(fault)
        self._latched = None
        self._sent_opening = np.nan
        self._started = True

    def send(self, command: Coordinates) -> None:
        self._command = (time.monotonic(), command[:3])
        self._wanted_opening = command[3]
        self._commanded.set()

    def fault(self) -> str | None:
        return self.obstacle() or (self._controller_fault() if self._started else None) or self._latched

    def obstacle(self) -> str | None:
        api = self._api
        if not api.connected:
            return "The connection to the xArm is lost. Check the cable, then call robot/clear_fault."
        if api.axis != len(JOINT_NAMES):
            return f"The arm at {self._settings.ip} has {api.axis} joints, so it is not the arm.make, an xArm7."
        if tuple(api.version_number) < EXPIRING_FIRMWARE:
            version = ".".join(map(str, api.version_number))
            return f"With firmware {version} a velocity never expires. Update it to 1.8.0 or later."
        if error := controller_fault(api.error_code, READY) or self._gripper_fault:
            return f"{error} Mend it, then call robot/clear_fault."
        if self._settings.gripper and time.monotonic() - self._opening_s > GRIPPER_SILENT_S:
            return "The gripper does not answer. Check its cable, or set arm.gripper to false."
        return None

    def clear(self) -> None:
        api = self._api
        self._started = False
        with self._polling:
            if not api.connected:
                try:
                    api.connect()
                except Exception as error:
                    raise RobotError(f"The xArm still does not answer ({error}).") from None
            api.clean_warn()
            api.clean_error()
            if self._settings.gripper:
                api.clean_gripper_error()
            self._latched = None
            self._gripper_fault = None
            self._poll()

    def close(self) -> None:
        self._closing.set()
        self._commanded.set()
        for thread in self._threads:
            thread.join(1.0)
        self._api.disconnect()

    def _controller_fault(self) -> str | None:
        return controller_fault(self._api.error_code, self._api.state, self._api.mode, [VELOCITY_MODE])

    def _on_report(self, report: dict[str, list[float]]) -> None:
        if self._started:
            self._latched = self._latched or self._controller_fault()
        if np.isfinite(report["joints"]).all() and (self._opening or not self._settings.gripper):
            channels = arm_channels(report["joints"], self._settings.tool_m) | self._opening
            self.reading = Reading(time.monotonic(), channels)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """A thread that died would leave the arm unwatched."""
        try:
            yield
        except Exception as error:
            self._latched = f"The xArm's SDK failed ({error!r})."

    def _move_forever(self) -> None:
        sent = None
        last = False
        while not last:
            self._commanded.wait()
            self._commanded.clear()
            last = self._closing.is_set()
            command = self._command
            if command and command is not sent:
                sent = command
                with self._guarded():
                    self._move(*command)

    def _move(self, given_s: float, velocity_m_s: Coordinates) -> None:
        fresh = time.monotonic() - given_s < COMMAND_LIFE_S
        speeds_mm_s = [*(1e3 * velocity_m_s * fresh).tolist(), 0.0, 0.0, 0.0]
        if code := self._api.vc_set_cartesian_velocity(speeds_mm_s, duration=COMMAND_LIFE_S):
            self._latched = self._latched or f"The xArm refused a velocity with code {code}."

    def _poll_forever(self) -> None:
        while not self._closing.wait(POLL_S):
            with self._polling, self._guarded():
                self._poll()

    def _poll(self) -> None:
        """The 100 Hz report has no error code, and the SDK keeps the last one that it was told."""
        if self._api.connected:
            self._api.get_err_warn_code()
            if self._settings.gripper:
                self._read_gripper()
                self._move_gripper()

    def _read_gripper(self) -> None:
        answer = self._api.get_gripper_position()
        if isinstance(answer, int):  # as the SDK answers when the gripper has an error
            _, error_code = self._api.get_gripper_err_code()
            self._gripper_fault = f"The gripper reports error {error_code}."
        elif not answer[0] and answer[1] is not None:
            self._opening = {"gripper": answer[1] / OPEN_PULSES}
            self._opening_s = time.monotonic()

    def _move_gripper(self) -> None:
        wanted = self._wanted_opening
        if is_news(wanted, self._sent_opening) and not self.fault():
            self._sent_opening = wanted
            if code := self._api.set_gripper_position(round(OPEN_PULSES * wanted), wait=False, wait_motion=False):
                self._latched = self._latched or f"The gripper refused a goal with code {code}."
