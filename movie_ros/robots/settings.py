"""The `arm`, `joints`, `gamepad` and `safety` sections of a cell file."""

import ipaddress
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from movie_ros.core.settings import Section

DEFAULT_TIMEOUT_S = 0.17  # with a tick of 20 ms, it stops the robot within 200 ms of its last good input
MAX_LENGTH_M = 2.0  # an xArm7 with a tool reaches about 1.2 m
MAX_JOINT_POSITION = 7.0  # a little over one turn
# Where an arm that has a `tool_link` differs from an xArm7: these are ros2_control's and MoveIt's usual names.
DESCRIBED_DEFAULTS = {
    "frame_id": "base_link",
    "tool_m": (0.0, 0.0, 0.0),
    "reach_m": MAX_LENGTH_M,
    "servo_node": "/servo_node",
    "joint_states_topic": "/joint_states",
    "robot_states_topic": "",
    "gripper_action": "/gripper_controller/gripper_cmd",
    "gripper_joint": "gripper_joint",
}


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
    """An arm that is driven by its tool's velocity. Places are in its base frame."""

    make: Literal["xarm7"] = "xarm7"  # whose kinematics give the tool's place, unless there is a `tool_link`
    driver: Literal["servo", "sdk", "trajectory"]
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
    home_opens_gripper: bool = False  # as it sets off, and so lets go of what it holds

    # For any other arm, or an xArm7 that is to turn its tool.
    tool_link: str = ""
    urdf: str = ""  # a file; without one, the description comes from its topic
    description_topic: str = "/robot_description"
    tool_pose_topic: str = ""  # the driver's own PoseStamped, which our kinematics must agree with
    home_rpy_rad: tuple[JointPosition, JointPosition, JointPosition] | None = None
    max_turn_rad: float = Field(default=1.0, gt=0, le=2.5)  # from that orientation
    turn_rad_s: float = Field(default=0.5, gt=0, le=3)
    turn_rad_s2: float = Field(default=4.0, gt=0, le=50)
    joint_speed_rad_s: JointSpeed = 1.0  # or the URDF's limit, if that is lower
    joint_margin_rad: float = Field(default=0.12, ge=0, le=1)  # Servo halts at 0.1 from a limit

    # For `trajectory`.
    trajectory_topic: str = "/joint_trajectory_controller/joint_trajectory"

    # For `servo`. `trajectory` shares the frame, the joint states and the gripper.
    servo_node: str = "/servo_server"
    frame_id: str = Field(default="link_base", min_length=1)  # Jazzy ignores a twist without one
    max_boost: float = Field(default=5.0, ge=1, le=8)  # of a twist, where Servo gives only a part of its speed
    joint_prefix: str = ""
    joint_states_topic: str = "/xarm/joint_states"  # /joint_states is a relay that hides a dead driver
    robot_states_topic: str = "/xarm/robot_states"  # empty goes without the controller's state
    gripper_action: str = "/xarm_gripper/gripper_action"
    gripper_interface: Literal["gripper_command", "parallel_gripper_command", "trajectory"] = "gripper_command"
    gripper_topic: str = "/gripper_controller/joint_trajectory"  # for `trajectory`, in the action's place
    gripper_joint: str = "drive_joint"
    gripper_states_topic: str = ""  # if that joint does not come with the arm's
    gripper_open: JointPosition = 0.0
    gripper_closed: JointPosition = 0.85
    gripper_effort: float = Field(default=0.0, ge=0, le=500)  # 0 leaves it to the gripper

    # For `sdk`.
    ip: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, fields: object) -> object:
        if isinstance(fields, dict) and fields.get("tool_link"):
            return DESCRIBED_DEFAULTS | fields
        if not isinstance(fields, dict) or not (prefix := fields.get("joint_prefix")):
            return fields
        # xarm_ros2 puts its joints' prefix before these names too.
        names = "joint_states_topic", "robot_states_topic", "gripper_action"
        prefixed = {name: f"/{prefix}{cls.model_fields[name].default[1:]}" for name in names}
        return prefixed | {"gripper_joint": f"{prefix}drive_joint"} | fields

    @model_validator(mode="after")
    def _consistent(self) -> "ArmSettings":
        if not all(low < home < high for low, home, high in zip(self.low_m, self.home_m, self.high_m, strict=True)):
            raise ValueError("home_m must lie between low_m and high_m on every axis")
        if sum(part**2 for part in self.home_m) >= self.reach_m**2:
            raise ValueError("home_m must be within reach_m of the base")
        if self.gripper_open == self.gripper_closed:
            raise ValueError("gripper_open and gripper_closed must differ")
        if self.home_opens_gripper and not self.gripper:
            raise ValueError("home_opens_gripper needs gripper: true")
        if self.tool_link and not (self.urdf or self.description_topic):
            raise ValueError("tool_link needs a urdf or a description_topic")
        if not self.tool_link and (
            self.driver == "trajectory" or self.urdf or self.tool_pose_topic or self.home_rpy_rad
        ):
            raise ValueError("driver trajectory, urdf, tool_pose_topic and home_rpy_rad need the URDF's tool_link")
        if self.driver == "sdk":
            if self.tool_link:
                raise ValueError("driver sdk knows its xArm7: leave tool_link out, or use driver servo or trajectory")
            try:
                ipaddress.IPv4Address(self.ip)
            except ValueError:  # the SDK would take anything else for a serial port
                raise ValueError("driver sdk needs the controller's ip, as in 192.168.1.200") from None
        return self

    def gripper_position(self, opening: float) -> float:
        return float(self.gripper_closed + opening * (self.gripper_open - self.gripper_closed))

    def opening_of(self, gripper_position: float) -> float:
        """0 when closed, and 1 when open."""
        return (gripper_position - self.gripper_closed) / (self.gripper_open - self.gripper_closed)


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
