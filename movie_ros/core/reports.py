"""What each node says of itself on the `report` topic, five times a second."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter

from movie_ros.core.arrivals import TopicReport
from movie_ros.core.names import Change, ViewState

REPORT_PERIOD_S = 0.2
AdaptationState = Literal[
    "starting", "off", "frozen", "waiting", "paused", "learning", "steady", "recovering", "recovered", "unrecoverable"
]
RobotMode = Literal["disabled", "enabled", "homing", "fault"]


KEPT_CONTROLS = 16
KIND = "Which kind of report this is."
MODEL_CAMERA = "camera"  # the name of the camera that our policy sees by


class _Report(BaseModel):
    """Unknown fields are ignored, so that nodes of a later release can add some."""

    format_version: Literal[1] = Field(default=1, description="Of the report's fields.")
    instance: str = Field(default="", description="New with each start of the node's process.")
    active: bool = Field(default=True, description="False in the lifecycle state `inactive`.")

    @property
    def subject(self) -> str:
        """Tells apart the reports of a kind that there may be several of."""
        return ""


class CameraReport(_Report):
    node: Literal["camera"] = Field(default="camera", description=KIND)
    frames: int = Field(description="Published so far.")
    frame_age_s: float | None = Field(description="Since the newest.")
    simulated: bool = Field(default=False, description="Whether a simulator is both the camera and the robot.")
    metric: Literal["success", "return"] | None = Field(default=None, description="What a simulated task is judged by.")
    late_share: float | None = Field(
        default=None, description="As the policy's, but as a real-time simulation sees it: from frame to action."
    )
    shift: str | None = Field(default=None, description="Where a simulated camera is now.")
    shifts: list[str] = Field(default=[], description="The shifts that a simulation knows by name.")
    problem: str | None = Field(default=None, description="Why no frames go out now.")
    warning: str | None = Field(default=None, description="What is wrong, though frames go out.")
    received_hz: float | None = Field(default=None, description="The rate of the camera's own pictures.")
    dropped: int = Field(default=0, description="Pictures that could not be used.")
    last_drop: str | None = Field(default=None, description="Why the newest of those could not.")
    repaired_stamps: int = Field(default=0, description="Pictures whose own stamp was not believed.")
    skew_s: float | None = Field(default=None, description="From the driver's stamp to the picture's arrival.")
    topics: list[TopicReport] = Field(default=[], description="Those that the node reads and writes.")


class RobotReport(_Report):
    node: Literal["robot"] = Field(default="robot", description=KIND)
    mode: RobotMode = Field(description="`disabled`, `enabled`, `homing` or `fault`.")
    fault: str | None = Field(description="Latched until robot/clear_fault.")
    fault_stamp_ns: int | None = Field(description="When the robot was told to stop for it.")
    hazard: str | None = Field(description="Why the robot cannot be enabled, such as being outside its limits.")
    warning: str | None = Field(description="What is wrong, short of a fault.")
    dry_run: bool = Field(description="Whether commands are worked out and not sent.")
    caution: str | None = Field(description="`slow` or `hold`, while the view is shifted.")
    command: list[float] | None = Field(description="After the limits, in the robot's units.")
    state_age_s: float | None = Field(description="Since the robot's state last came.")
    state_hz: float | None = Field(description="Of the robot's states, counted at most once a tick.")
    action_age_s: float | None = Field(description="Since the frame that the newest action answers.")
    topics: list[TopicReport] = Field(default=[], description="Those that the node reads and commands.")


class PolicyReport(_Report):
    node: Literal["policy"] = Field(default="policy", description=KIND)
    device: str = Field(description="Where it really plans.")
    backend: str = Field(description="What it really plans with.")
    precision: str = Field(description="Of the planner's numbers.")
    policy_warning: str | None = Field(description="A fast path that failed its start-up check, and is not used.")
    base_hash: str = Field(description="Identifies the model.")
    period_ms: float | None = Field(default=None, description="The control period: the time that a step may take.")
    actions: int = Field(description="Frames answered with an action.")
    action_age_s: float | None = Field(description="Since the last answer that was not forced to be a stop.")
    running: bool = Field(default=True, description="False after policy/stop, or at the step limit.")
    step_p50_ms: float | None = Field(
        default=None, description="From a frame's arrival to its action's departure: the median of the last 500."
    )
    step_p99_ms: float | None = Field(default=None, description="One of those steps in a hundred takes longer.")
    late_steps: int = Field(default=0, description="Those that took longer than a control period.")
    late_share: float | None = Field(
        default=None,
        description="Of the last 50 control periods got no action in time; null while that share is small.",
    )
    stops: int = Field(description="Frames that had to be answered with a stop.")
    stop_share: float | None = Field(default=None, description="Of the last 50 steps were stops; null while small.")
    last_stop: str | None = Field(description="The reason for the newest.")
    applied_version: int = Field(description="Of the weights in use; 0 is the model as trained.")
    swaps: int = Field(description="How many times it has taken new weights.")
    refused_weights: int = Field(description="Packets that it refused.")
    last_refusal: str | None = Field(description="Why it refused the newest of those.")
    refusing: bool = Field(default=False, description="Whether the newest weights offered were refused.")


class ControlRecord(BaseModel):
    """What came of a request to freeze, resume, reset, roll back, undo or save."""

    number: int = Field(description="From 1, in the order that they ended.")
    success: bool = Field(description="Whether it was done.")
    clock_s: float = Field(description="When it ended, on the clock of the node's report.")
    message: str = Field(description="The control's name, and what happened.")


class AdaptationReport(_Report):
    node: Literal["adaptation"] = Field(default="adaptation", description=KIND)
    state: AdaptationState = Field(description="What adaptation is doing, and what it makes of the view.")
    reason: str | None = Field(description="Why it is in that state, or what to do about it.")
    method: str = Field(description="How it adapts.")
    adapt_device: str = Field(description="Where it really learns.")
    adapt_warning: str | None = Field(description="A fast path that failed its start-up check, and is not used.")
    transitions: int = Field(description="Observation-action pairs received.")
    updates: int = Field(description="Pieces of learning done.")
    loss: float | None = Field(description="The method's own; null unless it was measured on the present view.")
    published_version: int = Field(description="Of the newest weights sent; 0 is none yet.")
    rollbacks: int = Field(description="Returns to earlier weights, by itself or on request.")
    view_shifted: bool | None = Field(description="Whether the camera has left the training view.")
    view_shift_px: float | None = Field(description="How far the work area has moved in the picture.")
    view_untried: bool = Field(default=False, description="The view has changed since the weights were last judged.")
    cpu_s: float = Field(description="CPU time spent learning.")
    unfamiliar_scene: bool = Field(default=False, description="The view is right, yet the model predicts badly.")
    save_problem: str | None = Field(default=None, description="Why the memory file is out of date.")
    can_undo: bool = Field(default=False, description="Whether there is a rollback or a reset to take back.")
    controls: dict[int, str] = Field(default={}, description="By number, the messages of `control_records`.")
    control_records: list[ControlRecord] = Field(default=[], description="The last 16, oldest first.")
    clock_s: float | None = Field(default=None, description="The node's monotonic clock, as it sent this.")


class CorrectorReport(_Report):
    """The turn is from home, as seen from behind the camera: right, up and anticlockwise are positive."""

    node: Literal["corrector"] = Field(default="corrector", description=KIND)
    camera: str = Field(description="The name that this camera's topics begin with.")
    before_model: bool = Field(default=False, description="Whether it runs in the camera node, for our policy.")
    wrist: bool = Field(default=False, description="Whether it is on the robot. It then passes through, at `home`.")
    shows: str | None = Field(default=None, description="The other camera whose view it has, if they changed places.")
    state: ViewState | None = Field(default=None, description="Of the newest frame; null while none come.")
    usable: bool = Field(description="As on NAME/view_usable.")
    warning: str | None = Field(default=None, description="What is wrong with the picture, depth or joints.")
    width_px: PositiveInt = Field(description="Of the reference, whose pixels the lengths here are in.")
    shift_px: float | None = Field(default=None, description="How far the picture's middle half has moved.")
    residual_px: float | None = Field(
        default=None, description="How far things are from their places after correction."
    )
    unseen_share: float | None = Field(default=None, description="Of the picture is filled from the reference.")
    pan_deg: float | None = Field(default=None, description="Null without a lens, as is the tilt.")
    tilt_deg: float | None = Field(default=None, description="Up is positive.")
    roll_deg: float | None = Field(default=None, description="Anticlockwise is positive.")
    zoom: float | None = Field(default=None, description="Above 1, things look larger than in training.")
    in_3d: bool = Field(default=False, description="Whether its reference has depth or the arm, and so gives a pose.")
    right_cm: float | None = Field(
        default=None, description="With a pose: its travel, along the training camera's axes."
    )
    up_cm: float | None = Field(default=None, description="The same, upwards in the training picture.")
    forward_cm: float | None = Field(default=None, description="The same, towards the scene.")
    out_of_sight_share: float | None = Field(
        default=None, description="With a pose: of the work area is outside the picture."
    )
    hidden_share: float | None = Field(default=None, description="With a pose: of the work area is behind something.")
    change: Change | None = Field(default=None, description="With a pose: what has changed other than the camera.")
    concern: str | None = Field(default=None, description="Why a policy may fail on the corrected picture.")
    advice: str | None = Field(default=None, description="How to put the camera back.")
    within_tolerance: bool = Field(default=False, description="Whether it is back, to 1% of the picture's width.")
    frames: int = Field(description="That have been corrected or passed on.")
    frame_age_s: float | None = Field(description="Since the newest.")
    received_hz: float | None = Field(default=None, description="The rate of the frames.")
    frame_p50_ms: float | None = Field(default=None, description="To correct one, over the last 100.")
    frame_p99_ms: float | None = Field(default=None, description="The 99th percentile of the same.")
    problem: str | None = Field(default=None, description="Why no frames go out now.")

    @property
    def subject(self) -> str:
        return self.camera


class RecorderReport(_Report):
    node: Literal["recorder"] = Field(default="recorder", description=KIND)
    recorded_mb: float = Field(description="The size of the recording.")
    problem: str | None = Field(description="Why the recording has ended.")


class StatusReport(_Report):
    node: Literal["status"] = Field(default="status", description=KIND)
    url: str = Field(description="Of the dashboard.")
    problem: str | None = Field(default=None, description="Why the event log cannot be written.")


Report = CameraReport | RobotReport | PolicyReport | AdaptationReport | CorrectorReport | RecorderReport | StatusReport
REPORT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="node")])
