"""Each launch file's arguments, with their defaults, limits and descriptions."""

from pydantic import Field

from movie_ros.adaptation.settings import METHODS
from movie_ros.api.port import LOOPBACK
from movie_ros.core.names import (
    BACKENDS,
    DEVICES,
    MAX_GPU_MEMORY_MB,
    MAX_QUOTA_MB,
    MAX_SEED,
    MAX_STEPS,
    MAX_THREADS,
    MIN_DUTY,
)
from movie_ros.core.specs import Spec


class CommonArguments(Spec):
    """Those of every file."""

    data_dir: str = Field("", description="For saved adaptations and the event log, if not ROS_HOME/movie_ros.")
    respawn: bool = Field(True, description="Start a node again when it ends.")
    autostart: bool = Field(True, description="False leaves the lifecycle nodes unconfigured, for your own manager.")
    namespace: str = Field("", description="Goes before every node and topic name.")
    domain: str = Field(
        "inherit",
        description="private: a free ROS domain on this host only. A number: that domain, on this host only. "
        "inherit: the shell's ROS settings.",
    )


class ServingArguments(CommonArguments):
    """Those of the files that start the status node."""

    host: str = Field(LOOPBACK, description="The address of the dashboard and REST. Any but loopback needs a token.")
    port: int = Field(8000, ge=0, le=65535, description="Of the dashboard and REST; 0 takes any free one.")
    token_file: str = Field("", description="A file with the token that every request must then carry.")


class CorrectorArguments(ServingArguments):
    image: str = Field("", description="The camera: an Image or CompressedImage topic, a device, a URL or a video.")
    reference: str = Field("", description="Its reference folder, from `movie-ros reference`.")
    depth: str = Field("", description="Its aligned depth's Image topic, for a reference that has depth.")
    joints: str = Field("", description="The arm's JointState topic, for a reference that has the arm.")
    reliable: bool = Field(False, description="Subscribe reliably, if the driver publishes so.")
    accept_approximate: bool = Field(False, description="Count the view of a camera that has travelled as usable.")
    cameras: str = Field("", description="Instead of those six, a YAML file that lists several cameras.")


class Arguments(CommonArguments):
    """Those of `adaptation.launch.py`, which the other files with a model share."""

    task: str = Field("xarm-push", description="The task, which also picks its shipped model.")
    model: str = Field("", description="A model folder to use instead.")
    method: str = Field("live", description=f"How to adapt: {', '.join(METHODS)} or module:Class.")
    adapt: bool = Field(True, description="False starts with adaptation frozen.")
    memory: str = Field("", description="A file that keeps the adaptation: read at the start, rewritten as it learns.")
    settings: str = Field("", description="Method and planner settings, as key=value,key=value.")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="Seeds start states, planner noise and learning.")
    device: str = Field("auto", description=f"Where to compute: {', '.join(DEVICES)}.")
    adapt_device: str = Field("", description="Where to learn, if not on `device`.")
    adapt_threads: int = Field(1, ge=1, le=MAX_THREADS, description="CPU threads for learning.")
    adapt_duty: float = Field(
        1.0, ge=MIN_DUTY, le=1, description="The most of its time that adaptation spends learning."
    )
    adapt_gpu_memory_mb: int = Field(
        0, ge=0, le=MAX_GPU_MEMORY_MB, description="A cap on learning's tensors; 0 is none."
    )


class LoopArguments(ServingArguments, Arguments):
    backend: str = Field("auto", description=f"What plans: {', '.join(BACKENDS)}.")
    policy_threads: int = Field(1, ge=1, le=MAX_THREADS, description="CPU threads for planning.")
    record: str = Field("", description="A new folder for an MCAP rosbag2 of the run.")
    record_quota_mb: int = Field(20_000, ge=0, le=MAX_QUOTA_MB, description="The recording ends there; 0 is never.")
    adapt_here: bool = Field(True, description="False leaves the adaptation node to another host.")
    reference: str = Field(
        "",
        description="A reference folder to correct the camera by, or none. Without one, `live` uses the model's own.",
    )


class RobotArguments(LoopArguments):
    cell: str = Field("", description="The YAML file that describes the camera, the robot and its limits.")
    camera_source: str = Field("", description="A topic, device, URL or video, instead of the cell file's.")
    dry_run: bool = Field(False, description="Work out every command, and send none.")
    step_limit: int = Field(0, ge=0, le=MAX_STEPS, description="Steps per policy/start. 0 runs at once, without end.")
    use_sim_time: bool = Field(False, description="Stamp by /clock, as a simulated robot's Servo must be told.")


class SimArguments(LoopArguments):
    shift: str = Field("none", description="The camera shift, by name or as pose:azimuth_deg=30,...")
    shift_at: str = Field("", description="Later shifts, as EPISODE:SHIFT;EPISODE:SHIFT.")
    episodes: int = Field(20, ge=0, le=MAX_STEPS, description="How many to run; 0 runs until stopped.")
    clock: str = Field("realtime", description="realtime keeps wall time; lockstep waits for each action.")
    out: str = Field("", description="A JSON file for the results, rewritten after each episode.")
    policy: str = Field("", description="A frozen policy of your own in the model's place: FILE.onnx or module:Class.")


def _simulation(shift: str) -> SimArguments:
    return SimArguments.model_validate({"shift": shift, "domain": "private", "respawn": False})


LAUNCH_FILES: dict[str, CommonArguments] = {
    "sim.launch.py": _simulation("none"),
    "novel_view.launch.py": _simulation("novel"),
    "moving_view.launch.py": _simulation("moving"),
    "shaking_view.launch.py": _simulation("shaking"),
    "novel_fov.launch.py": _simulation("fov"),
    "robot.launch.py": RobotArguments.model_validate({}),
    "adaptation.launch.py": Arguments.model_validate({}),
    "corrector.launch.py": CorrectorArguments.model_validate({}),
}
