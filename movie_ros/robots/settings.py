"""The `arm`, `joints`, `gamepad` and `safety` sections of a cell file."""

import ipaddress
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from movie_ros.core.settings import Section

DEFAULT_TIMEOUT_S = 0.17  # with a tick of 20 ms, it stops the robot within 200 ms of its last good input
MAX_LENGTH_M = 2.0  # an xArm7 with a tool reaches about 1.2 m
MAX_JOINT_POSITION = 7.0  # a little over one turn


def _within(limit: float, unit: str, mistaken_unit: str) -> AfterValidator:
    def check(value: float) -> float:
        if abs(value) > limit:
            raise ValueError(f"must be in {unit}, and at most {limit:g} in size. Is it in {mistaken_unit}?")
        return value

    return AfterValidator(check)


Metres = Annotated[float, _within(MAX_LENGTH_M, "metres", "millimetres")]
Point = tuple[Metres, Metres, Metres]
JointPosition = Annotated[float, _within(MAX_JOINT_POSITION, "radians or metres", "degrees or millimetres")]
JointSpeed = Annotated[float, Field(gt=0), _within(50, "radians or metres a second", "degrees")]


class SafetySettings(Section):
    timeout_s: float = Field(default=DEFAULT_TIMEOUT_S, ge=0.05, le=5)
    when_view_shifted: Literal["continue", "slow", "hold"] = "continue"


class GamepadSettings(Section):
    layout: Literal["xbox_wired", "xbox_wireless", "game_controller"] = "xbox_wired"
    topic: str = "collect/joy"  # xarm_ros2's Servo launch sends whatever is on /joy straight to the arm


class ArmSettings(Section):
    """An xArm7 that is driven by its tool's velocity. Places are in its base frame."""

    make: Literal["xarm7"] = "xarm7"  # whose kinematics give the tool's place; checked against the arm
    driver: Literal["servo", "sdk"]
    low_m: Point
    high_m: Point
    home_m: tuple[float, float, float]
    reach_m: Metres = Field(default=0.7, gt=0)
    speed_m_s: float = Field(default=0.1, gt=0, le=1)
    acceleration_m_s2: float = Field(default=1.0, gt=0, le=10)
    slow_m_s: float = Field(default=0.08, gt=0, le=1)  # for homing, and while the view is shifted
    probe_radius_m: float = Field(default=0.03, ge=0, le=0.1)  # of the circle that `hold` learns from
    lag_s: float = Field(default=0.07, ge=0, le=0.3)  # from a command to the motion, unless more is measured
    tool_m: Point = (0.0, 0.0, 0.172)  # in the flange's frame
    gripper: bool = False

    # For `servo`.
    servo_node: str = "/servo_server"
    frame_id: str = Field(default="link_base", min_length=1)  # Jazzy ignores a twist without one
    max_boost: float = Field(default=5.0, ge=1, le=8)  # of a twist, where Servo gives only a part of its speed
    joint_prefix: str = ""
    joint_states_topic: str = "/xarm/joint_states"  # /joint_states is a relay that hides a dead driver
    robot_states_topic: str = "/xarm/robot_states"  # empty goes without the controller's state
    gripper_action: str = "/xarm_gripper/gripper_action"

    # For `sdk`.
    ip: str = ""

    @model_validator(mode="before")
    @classmethod
    def _prefixed(cls, fields: object) -> object:
        """xarm_ros2 puts its joints' prefix before these names too."""
        if not isinstance(fields, dict) or not (prefix := fields.get("joint_prefix")):
            return fields
        names = "joint_states_topic", "robot_states_topic", "gripper_action"
        return {name: f"/{prefix}{cls.model_fields[name].default[1:]}" for name in names} | fields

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
    low: JointPosition
    high: JointPosition
    sign: Literal[1, -1] = 1
    offset: JointPosition = 0.0
    home: JointPosition | None = None  # left out, the model's zero
    speed_per_s: JointSpeed | None = None  # instead of the section's

    @model_validator(mode="after")
    def _ordered(self) -> "Joint":
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class JointSettings(Section):
    """Any ros2_control robot that takes position targets. Units are radians, or metres for a slide."""

    preset: Literal["none", "shadow_right", "shadow_left"] = "none"
    preset_topic: Literal["joint_trajectory", "command"] = "joint_trajectory"  # ROS 1's controllers take `command`
    map: dict[str, Joint] = Field(default_factory=dict)  # by the model's name; adds to the preset, or replaces
    state_topics: tuple[str, ...] = Field(default=("/joint_states",), min_length=1)
    constants: dict[str, float] = Field(default_factory=dict)  # state channels that no topic gives
    speed_per_s: JointSpeed = 1.0
    acceleration_per_s2: float = Field(default=20.0, gt=0)
    slow_per_s: JointSpeed = 0.5
    lag_s: float = Field(default=0.02, ge=0, le=0.3)  # the time in which each target is to be reached; 0 is at once
