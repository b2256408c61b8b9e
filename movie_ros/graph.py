"""Launch arguments to node specs, without ROS. `ros2 launch` and `movie-ros launch` both start these."""

import os
import re
import socket
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import Field, NonNegativeInt

from movie_ros.adaptation.settings import METHODS, resolve_settings
from movie_ros.api.port import LOOPBACK, listen, read_token
from movie_ros.cell import read_cell
from movie_ros.core.errors import USER_ERROR_EXIT_CODE, ConfigError, look_up, require_known
from movie_ros.core.files import require_writable
from movie_ros.core.names import (
    BACKENDS,
    CLOCKS,
    DEVICES,
    MAX_GPU_MEMORY_MB,
    MAX_QUOTA_MB,
    MAX_STEPS,
    MAX_THREADS,
    MIN_DUTY,
)
from movie_ros.core.settings import overridden, split_list
from movie_ros.core.specs import Spec
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.recording.bags import require_fresh
from movie_ros.recording.episodes import Description, begin_folder

PRIVATE_DOMAINS = range(70, 102)  # the highest ids whose ports stay below Linux's ephemeral range
RESPAWN_DELAY_S = 1.0
ROS_NAMES = r"/?([A-Za-z](_?[A-Za-z0-9])*(/|$))*"


class Arguments(Spec):
    """Those of `adaptation.launch.py`, which the other files share."""

    task: str = Field("xarm-push", description="The task, which also picks its shipped model.")
    model: str = Field("", description="A model folder to use instead.")
    method: str = Field("live", description=f"How to adapt: {', '.join(METHODS)} or module:Class.")
    adapt: bool = Field(True, description="False starts with adaptation frozen.")
    memory: str = Field("", description="A file that keeps the adaptation: read at the start, rewritten as it learns.")
    settings: str = Field("", description="Method and planner settings, as key=value,key=value.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds start states, planner noise and learning.")
    device: str = Field("auto", description=f"Where to compute: {', '.join(DEVICES)}.")
    adapt_device: str = Field("", description="Where to learn, if not on `device`.")
    adapt_threads: int = Field(1, ge=1, le=MAX_THREADS, description="CPU threads for learning.")
    adapt_duty: float = Field(
        1.0, ge=MIN_DUTY, le=1, description="The most of its time that adaptation spends learning."
    )
    adapt_gpu_memory_mb: int = Field(
        0, ge=0, le=MAX_GPU_MEMORY_MB, description="A cap on learning's tensors; 0 is none."
    )
    data_dir: str = Field("", description="For saved adaptations and the event log, if not ROS_HOME/movie_ros.")
    respawn: bool = Field(True, description="Start a node again when it ends.")
    autostart: bool = Field(True, description="False leaves the lifecycle nodes unconfigured, for your own manager.")
    namespace: str = Field("", description="Goes before every node and topic name.")
    domain: str = Field(
        "inherit",
        description="private: a free ROS domain on this host only. A number: that domain, on this host only. "
        "inherit: the shell's ROS settings.",
    )


class LoopArguments(Arguments):
    backend: str = Field("auto", description=f"What plans: {', '.join(BACKENDS)}.")
    policy_threads: int = Field(1, ge=1, le=MAX_THREADS, description="CPU threads for planning.")
    record: str = Field("", description="A new folder for an MCAP rosbag2 of the run.")
    record_quota_mb: int = Field(20_000, ge=0, le=MAX_QUOTA_MB, description="The recording ends there; 0 is never.")
    adapt_here: bool = Field(True, description="False leaves the adaptation node to another host.")
    host: str = Field(LOOPBACK, description="The address of the dashboard and REST. Any but loopback needs a token.")
    port: int = Field(8000, ge=0, le=65535, description="Of the dashboard and REST; 0 takes any free one.")
    token_file: str = Field("", description="A file with the token that every request must then carry.")


class RobotArguments(LoopArguments):
    cell: str = Field("", description="The YAML file that describes the camera, the robot and its limits.")
    camera_source: str = Field("", description="A topic, device, URL or video, instead of the cell file's.")
    dry_run: bool = Field(False, description="Work out every command, and send none.")
    step_limit: int = Field(0, ge=0, le=MAX_STEPS, description="Steps per policy/start. 0 runs at once, without end.")


class SimArguments(LoopArguments):
    shift: str = Field("none", description="The camera shift, by name or as pose:azimuth_deg=30,...")
    shift_at: str = Field("", description="Later shifts, as EPISODE:SHIFT;EPISODE:SHIFT.")
    episodes: NonNegativeInt = Field(20, description="How many to run; 0 runs until stopped.")
    clock: str = Field("realtime", description="realtime keeps wall time; lockstep waits for each action.")
    out: str = Field("", description="A JSON file for the results, rewritten after each episode.")


def _simulation(shift: str) -> SimArguments:
    return SimArguments.model_validate({"shift": shift, "domain": "private", "respawn": False})


LAUNCH_FILES: dict[str, Arguments] = {
    "sim.launch.py": _simulation("none"),
    "novel_view.launch.py": _simulation("novel"),
    "moving_view.launch.py": _simulation("moving"),
    "shaking_view.launch.py": _simulation("shaking"),
    "novel_fov.launch.py": _simulation("fov"),
    "robot.launch.py": RobotArguments.model_validate({}),
    "adaptation.launch.py": Arguments.model_validate({}),
}


@dataclass(frozen=True)
class NodeSpec:
    name: str
    executable: str  # under lib/movie_ros
    module: str  # `python -m` runs the same
    parameters: dict[str, str | float]
    required: bool
    respawn: bool = False

    def ends_launch(self, exit_code: int, *, first_start: bool = True) -> bool:
        """The robot carries on without an optional node, unless that node refuses its settings from the start."""
        return (self.required and not self.respawn) or (first_start and exit_code == USER_ERROR_EXIT_CODE)


@dataclass(frozen=True)
class Graph:
    arguments: Arguments
    nodes: list[NodeSpec]
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def namespace(self) -> str:
        return "/" + self.arguments.namespace.strip("/")

    def summary(self) -> str:
        """For the log: what was resolved, and how to reach the nodes."""
        words = [f"{name}:={value}" for name, value in self.arguments if value != ""]
        domain = self.environment.get("ROS_DOMAIN_ID")
        return " ".join(words) + (f" (ROS_DOMAIN_ID={domain}, this host only)" if domain else "")


def build(launch_file: str, raw: Mapping[str, object]) -> Graph:
    """Check everything that can be checked before a process starts."""
    arguments = overridden(look_up("launch file", launch_file, LAUNCH_FILES), raw, "launch argument")
    require_known("device", arguments.device, DEVICES)
    if not re.fullmatch(ROS_NAMES, arguments.namespace):
        raise ConfigError(f"Bad namespace {arguments.namespace!r}: use letters, digits, _ and /, as in cell_1/arm.")
    folder = model_folder(arguments.task, arguments.model).resolve()
    config = read_config(folder)
    if resolve_settings(arguments.method, config.planner, split_list(arguments.settings)).tunes_dynamics:
        raise ConfigError("The nodes swap only the eyes, so dynamics_rate works in `movie-ros eval` alone.")

    shared = arguments.model_dump(include={"seed", "method", "settings"}) | {"model": str(folder)}
    alone = not isinstance(arguments, LoopArguments)
    require_known("adapt_device", learning_device := arguments.adapt_device or arguments.device, DEVICES)
    learning = {**shared, "device": learning_device, "enabled": arguments.adapt, "memory": _writable(arguments.memory)}
    learning |= {name: getattr(arguments, f"adapt_{name}") for name in ("threads", "duty", "gpu_memory_mb")}
    managed, data_dir = {"autostart": arguments.autostart}, _data_dir(arguments)
    learning |= {**managed, "data_dir": data_dir, "launch_id": uuid.uuid4().hex}
    nodes = [node_spec("adaptation", learning, required=alone)]
    if isinstance(arguments, SimArguments):
        require_known("clock", arguments.clock, CLOCKS)
        scene = arguments.model_dump(include={"task", "shift", "shift_at", "episodes", "clock"})
        scene["out"] = _writable(arguments.out)
        nodes.append(NodeSpec("camera", "sim_node", "sim_bridge.run_node", shared | scene, required=True))
    if isinstance(arguments, RobotArguments):
        cell = read_cell(arguments.cell, arguments.camera_source)
        cell.require_model(config.observation, config.action)
        path = str(Path(arguments.cell).expanduser().resolve())
        hardware = {"model": str(folder), "cell": path, "camera_source": cell.camera.source}
        nodes.append(node_spec("camera", hardware | managed, required=False))
        nodes.append(node_spec("robot", {**hardware, "dry_run": arguments.dry_run}, required=True))
    if isinstance(arguments, LoopArguments):
        require_known("back end", arguments.backend, BACKENDS)
        read_token(arguments.host, arguments.token_file)
        listen(arguments.host, arguments.port).close()
        planning = arguments.model_dump(include={"device", "backend", "step_limit"})
        planning["threads"] = arguments.policy_threads
        # Without its policy a real robot latches a fault, and the status must stay up to say so.
        nodes.append(node_spec("policy", shared | planning | managed, required=isinstance(arguments, SimArguments)))
        if arguments.record:
            bag = Path(arguments.record).expanduser().resolve()
            require_fresh(bag)
            begin_folder(bag, Description(task=config.task, observation=config.observation, action=config.action))
            nodes.append(
                node_spec("recorder", {"folder": str(bag), "quota_mb": arguments.record_quota_mb}, required=False)
            )
        serving = arguments.model_dump(include={"host", "port"}) | {"token_file": _absolute(arguments.token_file)}
        serving |= {"model": str(folder), "data_dir": data_dir, "nodes": " ".join(node.name for node in nodes)}
        nodes.append(node_spec("status", serving, required=False))
        nodes = [node for node in nodes if arguments.adapt_here or node.name != "adaptation"]
    # The simulator's end is the run's end.
    nodes = [replace(node, respawn=arguments.respawn and node.executable != "sim_node") for node in nodes]
    return Graph(arguments, nodes, _ros_environment(arguments.domain))


def _data_dir(arguments: Arguments) -> str:
    if arguments.data_dir:
        require_writable(Path(_absolute(arguments.data_dir), "events.jsonl"))
    kind = "simulation" if arguments.domain == "private" else "robot"
    usual = Path(os.environ.get("ROS_HOME") or "~/.ros", "movie_ros", kind, arguments.namespace.strip("/"))
    return _absolute(arguments.data_dir or str(usual))


def _absolute(path: str) -> str:
    """Since a node may start in another folder. Empty stays empty."""
    return path and str(Path(path).expanduser().resolve())


def _writable(path: str) -> str:
    if path := _absolute(path):
        require_writable(Path(path))
    return path


def node_spec(name: str, parameters: Mapping[str, str | float], *, required: bool) -> NodeSpec:
    return NodeSpec(name, f"{name}_node", f"movie_ros.ros.run_{name}", dict(parameters), required)


def _ros_environment(domain: str) -> dict[str, str]:
    if domain == "inherit":
        return {}
    if domain == "private":
        domain = str(_claim_private_domain())
    if not (domain.isdecimal() and int(domain) <= 232):
        raise ConfigError(f"Bad domain {domain!r}. Choose private, inherit, or a number from 0 to 232.")
    environment = {"ROS_DOMAIN_ID": str(int(domain)), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    # Peers or a server named in the shell would reach past this host.
    environment |= {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    if os.environ.get("ROS_DISTRO") == "humble":  # it lacks the range variable, and later releases warn of this one
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def _claim_private_domain() -> int:
    """One that is neither the shell's, where a real arm may listen, nor another simulation's."""
    for domain in PRIVATE_DOMAINS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID", "").strip():
            continue
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0movie_ros domain {domain}")
            except OSError:
                continue
            claim.detach()  # held until this process ends
            return domain
    raise ConfigError(f"All {len(PRIVATE_DOMAINS)} private ROS domains are in use. Stop a simulation, or set domain.")
