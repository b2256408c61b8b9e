"""The `arm`, `joints` and `safety` sections of a cell file."""

import ipaddress
from typing import Literal

from pydantic import Field, PositiveFloat, model_validator

from movie_ros.core.settings import Section

Point = tuple[float, float, float]


class SafetySettings(Section):
    # With a tick of 20 ms, the default stops the robot within 200 ms of its last good input.
    timeout_s: float = Field(default=0.17, ge=0.05, le=5)
    when_view_shifted: Literal["continue", "slow", "hold"] = "continue"


class ArmSettings(Section):
    """An xArm7 that is driven by its tool's velocity. Places are in its base frame."""

    driver: Literal["servo", "sdk"]
    low_m: Point
    high_m: Point
    home_m: Point
    reach_m: PositiveFloat = 0.7
    speed_m_s: float = Field(default=0.1, gt=0, le=1)
    acceleration_m_s2: float = Field(default=1.0, gt=0, le=10)
    slow_m_s: PositiveFloat = 0.08  # for homing, and while the view is shifted
    probe_radius_m: float = Field(default=0.03, ge=0, le=0.1)  # of the circle that `hold` learns from
    lag_s: float = Field(default=0.07, ge=0, le=0.3)  # from a command to the motion
    tool_m: Point = (0.0, 0.0, 0.172)  # in the flange's frame
    gripper: bool = False

    # For `servo`.
    servo_node: str = "/servo_server"
    frame_id: str = Field(default="link_base", min_length=1)  # Jazzy ignores a twist without one
    joint_states_topic: str = "/joint_states"
    joint_prefix: str = ""
    robot_states_topic: str = "/xarm/robot_states"
    gripper_action: str = "/xarm_gripper/gripper_action"

    # For `sdk`.
    ip: str = ""

    @model_validator(mode="after")
    def _consistent(self) -> "ArmSettings":
        if not all(low < home < high for low, home, high in zip(self.low_m, self.home_m, self.high_m, strict=True)):
            raise ValueError("home_m must lie between low_m and high_m on every axis")
        if sum(part**2 for part in self.home_m) >= self.reach_m**2:
            raise ValueError("home_m must be within reach_m of the base")
        if self.driver == "sdk":
            try:
                ipaddress.IPv4Address(self.ip)
            except ValueError:  # the SDK would take anything else for a serial port
                raise ValueError("driver sdk needs the controller's ip, as in 192.168.1.200") from None
        return self


class Joint(Section):
    """One of the robot's joints. Its position is `sign` times the model's, plus `offset`."""

    name: str
    topic: str  # its controller's JointTrajectory
    low: float
    high: float
    sign: Literal[1, -1] = 1
    offset: float = 0.0
    home: float | None = None  # left out, the model's zero
    speed_per_s: PositiveFloat | None = None  # instead of the section's

    @model_validator(mode="after")
    def _ordered(self) -> "Joint":
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class JointSettings(Section):
    """Any ros2_control robot that takes position targets. Units are radians, or metres for a slide."""

    preset: Literal["none", "shadow_right", "shadow_left"] = "none"
    map: dict[str, Joint] = Field(default_factory=dict)  # by the model's name; adds to the preset, or replaces
    state_topics: tuple[str, ...] = Field(default=("/joint_states",), min_length=1)
    constants: dict[str, float] = Field(default_factory=dict)  # state channels that no topic gives
    speed_per_s: PositiveFloat = 1.0
    acceleration_per_s2: PositiveFloat = 20.0
    slow_per_s: PositiveFloat = 0.5
    lag_s: float = Field(default=0.02, gt=0, le=0.3)  # each target's time_from_start
