"""What each node says of itself on the `report` topic, five times a second."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

REPORT_PERIOD_S = 0.2
AdaptationState = Literal[
    "starting", "off", "frozen", "waiting", "paused", "learning", "steady", "recovering", "recovered", "unrecoverable"
]
RobotMode = Literal["disabled", "enabled", "homing", "fault"]


KEPT_CONTROLS = 16


class _Report(BaseModel):
    """Unknown fields are ignored, so that nodes of a later release can add some."""

    format_version: Literal[1] = 1
    instance: str = Field(default="", description="New with each start of the node's process.")
    active: bool = Field(default=True, description="False in the lifecycle state `inactive`.")


class CameraReport(_Report):
    node: Literal["camera"] = "camera"
    frames: int
    frame_age_s: float | None
    simulated: bool = False
    shift: str | None = Field(default=None, description="Where a simulated camera is now.")
    shifts: list[str] = Field(default=[], description="The shifts that a simulation knows by name.")
    problem: str | None = Field(default=None, description="Why no frames go out now.")
    warning: str | None = None
    received_hz: float | None = None
    dropped: int = Field(default=0, description="Pictures that could not be used.")
    last_drop: str | None = None
    repaired_stamps: int = Field(default=0, description="Pictures whose own stamp was not believed.")
    skew_s: float | None = Field(default=None, description="From the driver's stamp to the picture's arrival.")


class RobotReport(_Report):
    node: Literal["robot"] = "robot"
    mode: RobotMode
    fault: str | None = Field(description="Latched until robot/clear_fault.")
    fault_stamp_ns: int | None = Field(description="When the robot was told to stop for it.")
    hazard: str | None = Field(description="How the robot is outside its limits.")
    warning: str | None
    dry_run: bool
    caution: str | None = Field(description="`slow` or `hold`, while the view is shifted.")
    command: list[float] | None = Field(description="After the limits, in the robot's units.")
    state_age_s: float | None
    state_hz: float | None = Field(description="Of robot/state, which is at most twice the model's rate.")
    action_age_s: float | None = Field(description="Since the frame that the newest action answers.")


class PolicyReport(_Report):
    node: Literal["policy"] = "policy"
    device: str
    backend: str
    precision: str
    policy_warning: str | None
    base_hash: str
    actions: int
    action_age_s: float | None = Field(description="Since the last answer that was not forced to be a stop.")
    running: bool = Field(default=True, description="False after policy/stop, or at the step limit.")
    step_p50_ms: float | None = Field(default=None, description="From a frame's arrival to its action's departure.")
    step_p99_ms: float | None = None
    late_steps: int = Field(default=0, description="Those that took longer than a control period.")
    stops: int = Field(description="Frames that had to be answered with a stop.")
    last_stop: str | None
    applied_version: int
    swaps: int
    refused_weights: int
    last_refusal: str | None
    refusing: bool = Field(default=False, description="Whether the newest weights offered were refused.")


class AdaptationReport(_Report):
    node: Literal["adaptation"] = "adaptation"
    state: AdaptationState
    reason: str | None
    method: str
    adapt_device: str
    adapt_warning: str | None
    transitions: int
    updates: int
    loss: float | None
    published_version: int
    rollbacks: int
    view_shifted: bool | None
    view_shift_px: float | None
    cpu_s: float
    save_problem: str | None = Field(default=None, description="Why the memory file is out of date.")
    controls: dict[int, str] = Field(
        default={},
        description="By number, what came of the latest requests to freeze, resume, reset, roll back or save.",
    )


class RecorderReport(_Report):
    node: Literal["recorder"] = "recorder"
    recorded_mb: float
    problem: str | None = Field(description="Why the recording has ended.")


class StatusReport(_Report):
    node: Literal["status"] = "status"
    url: str
    problem: str | None = None


Report = CameraReport | RobotReport | PolicyReport | AdaptationReport | RecorderReport | StatusReport
REPORT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="node")])
