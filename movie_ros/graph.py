"""Launch arguments to node specs, without ROS. `ros2 launch` and `movie-ros launch` both start these."""

import json
import os
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from movie_ros.adaptation.settings import resolve_settings
from movie_ros.api.port import listen, read_token
from movie_ros.cameras import one_camera, read_cameras, require_used
from movie_ros.cell import read_cell
from movie_ros.core.domains import Domain
from movie_ros.core.errors import USER_ERROR_EXIT_CODE, ConfigError, look_up, require_known, tell_user
from movie_ros.core.files import require_apart, require_writable
from movie_ros.core.names import (
    BACKENDS,
    CLOCKS,
    DEVICES,
)
from movie_ros.core.paths import absolute_path
from movie_ros.core.settings import overridden, split_list
from movie_ros.launch_arguments import (
    LAUNCH_FILES,
    Arguments,
    CommonArguments,
    CorrectorArguments,
    LoopArguments,
    RobotArguments,
    ServingArguments,
    SimArguments,
)
from movie_ros.model.catalog import (
    black_box_inputs,
    black_box_of,
    is_shipped,
    model_folder,
    named_reference,
    read_config,
    reference_folder,
    run_inputs,
)
from movie_ros.model.config import ModelConfig
from movie_ros.model.saved_adaptation import undoes_a_move
from movie_ros.recording.bags import require_fresh
from movie_ros.recording.episodes import DESCRIPTION_FILE, Description, begin_folder
from movie_ros.view.reference import load_reference

RESPAWN_DELAY_S = 1.0
ROS_NAMES = r"/?([A-Za-z](_?[A-Za-z0-9])*(/|$))*"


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
    arguments: CommonArguments
    nodes: list[NodeSpec]
    environment: dict[str, str] = field(default_factory=dict)
    domain: Domain = field(default_factory=lambda: Domain("inherit"))  # keep the graph for as long as its nodes run

    @property
    def namespace(self) -> str:
        return "/" + self.arguments.namespace.strip("/")

    @property
    def outputs(self) -> list[Path]:
        """The files that whoever runs the nodes claims for them."""
        return _outputs(self.arguments)

    def summary(self) -> str:
        """For the log: what was resolved, and how to reach the nodes."""
        words = [f"{name}:={value}" for name, value in self.arguments if value != ""]
        domain = self.environment.get("ROS_DOMAIN_ID")
        return " ".join(words) + (f" (ROS_DOMAIN_ID={domain}, this host only)" if domain else "")


def build(launch_file: str, raw: Mapping[str, object]) -> Graph:
    """Check everything that can be checked before a process starts."""
    arguments = _arguments(launch_file, raw)
    if not re.fullmatch(ROS_NAMES, arguments.namespace):
        raise ConfigError(f"Bad namespace {arguments.namespace!r}: use letters, digits, _ and /, as in cell_1/arm.")
    require_apart(_outputs(arguments), _inputs(arguments))
    nodes = _nodes(arguments)
    # The simulator's end is the run's end.
    nodes = [replace(node, respawn=arguments.respawn and node.executable != "sim_node") for node in nodes]
    if isinstance(arguments, RobotArguments) and arguments.use_sim_time:
        nodes = [replace(node, parameters={**node.parameters, "use_sim_time": True}) for node in nodes]
    domain = Domain(arguments.domain)
    return Graph(arguments, nodes, domain.environment, domain)


def private_graph(nodes: list[NodeSpec]) -> Graph:
    """Of nodes that no launch file starts, in a ROS domain of their own."""
    domain = Domain("private")
    return Graph(CommonArguments.model_validate({}), nodes, domain.environment, domain)


def named_files(launch_file: str, raw: Mapping[str, object]) -> list[Path]:
    """All that this launch reads or writes, for a command that has outputs of its own beside it."""
    arguments = _arguments(launch_file, raw)
    return [*_inputs(arguments), *_outputs(arguments)]


def _arguments(launch_file: str, raw: Mapping[str, object]) -> CommonArguments:
    return overridden(look_up("launch file", launch_file, LAUNCH_FILES), raw, "launch argument")


def _nodes(arguments: CommonArguments) -> list[NodeSpec]:
    if policy := _black_box(arguments):
        return _black_box_nodes(arguments, policy)
    return _model_nodes(arguments) if isinstance(arguments, Arguments) else _corrector_nodes(arguments)


def _black_box(arguments: CommonArguments) -> str | None:
    if not isinstance(arguments, SimArguments):
        return None
    return black_box_of(arguments.task, arguments.policy, arguments.model, arguments.method, arguments.memory)


def _inputs(arguments: CommonArguments) -> list[Path]:
    given = arguments.model_dump()
    files = [absolute_path(given[name]) for name in ("token_file", "cell", "camera_source") if given.get(name)]
    if policy := _black_box(arguments):
        files += black_box_inputs(policy, given["reference"])
    elif isinstance(arguments, Arguments):
        files += run_inputs(model_folder(arguments.task, arguments.model, arguments.memory), given.get("reference"))
    return files


def _outputs(arguments: CommonArguments) -> list[Path]:
    given = arguments.model_dump()
    names = ("out", "memory") if given.get("adapt_here", True) else ("out",)
    files = [absolute_path(given[name]) for name in names if given.get(name)]
    if given.get("record"):
        files.append(absolute_path(given["record"]) / DESCRIPTION_FILE)
    return files


def _corrector_nodes(arguments: CommonArguments) -> list[NodeSpec]:
    assert isinstance(arguments, CorrectorArguments)
    options = arguments.model_dump(include={"reliable", "accept_approximate"})
    options |= {"depth_topic": arguments.depth, "joints_topic": arguments.joints}
    if not arguments.cameras:
        cameras = one_camera(arguments.image, arguments.reference, **options)
    elif arguments.image or arguments.reference or any(options.values()):
        raise ConfigError("With cameras:=FILE, each camera's source, reference and settings go in that file.")
    else:
        cameras = read_cameras(arguments.cameras)
    nodes = []
    for name, camera in cameras.items():
        others = {other: one.reference for other, one in cameras.items() if other != name and one.reference}
        own = {"camera": name, "settings": camera.model_dump_json(), "others": json.dumps(others)}
        node = node_spec("corrector", {**own, "autostart": arguments.autostart}, required=False)
        nodes.append(replace(node, name=f"corrector_{name}") if arguments.cameras else node)
    expected = " ".join(f"corrector:{name}" for name in cameras)
    return [*nodes, _status_node(arguments, {"nodes": expected})]


def _black_box_nodes(arguments: CommonArguments, policy: str) -> list[NodeSpec]:
    assert isinstance(arguments, SimArguments)
    require_known("clock", arguments.clock, CLOCKS)
    if arguments.record:
        raise ConfigError("record:= needs a model of ours. `movie-ros eval --video` films any policy.")
    scene = arguments.model_dump(include={"task", "shift", "shift_at", "episodes", "clock", "seed"})
    scene |= {"out": _absolute(arguments.out), "policy": policy}
    if reference := named_reference(arguments.reference):
        load_reference(reference)
        scene["reference"] = str(reference.resolve())
    acting = arguments.model_dump(include={"task", "settings"}) | {"policy": policy}
    return [
        NodeSpec("camera", "sim_node", "sim_bridge.run_node", scene, required=True),
        NodeSpec("policy", "black_box_node", "sim_bridge.run_black_box", acting, required=True),
        _status_node(arguments, {"nodes": "camera policy"}),
    ]


def _status_node(arguments: ServingArguments, own: Mapping[str, str]) -> NodeSpec:
    read_token(arguments.host, arguments.token_file)
    listen(arguments.host, arguments.port).close()
    serving = arguments.model_dump(include={"host", "port"}) | {"token_file": _absolute(arguments.token_file)}
    return node_spec("status", {**serving, "data_dir": _data_dir(arguments), **own}, required=False)


def _correcting(arguments: LoopArguments, model: Path) -> dict[str, str]:
    """For the camera node."""
    folder = reference_folder(model, arguments.method, arguments.reference)
    if folder:
        load_reference(folder)
    frozen_memory = arguments.memory and not arguments.adapt
    if folder and not arguments.reference and frozen_memory and undoes_a_move(absolute_path(arguments.memory)):
        # Frozen eyes would warp the corrected picture a second time.
        tell_user(f"{arguments.memory} has a warp of its own, so the model's corrector is off while adapt:=false.")
        return {}
    return {"reference": str(folder.resolve())} if folder else {}


def _model_nodes(arguments: Arguments) -> list[NodeSpec]:
    require_known("device", arguments.device, DEVICES)
    folder = model_folder(arguments.task, arguments.model, arguments.memory).resolve()
    config = read_config(folder)
    if resolve_settings(arguments.method, config.planner, split_list(arguments.settings)).tunes_dynamics:
        raise ConfigError("The nodes swap only the eyes, so dynamics_rate works in `movie-ros eval` alone.")
    adaptation = _adaptation_node(arguments, folder)
    if not isinstance(arguments, LoopArguments):
        return [adaptation]

    nodes = [adaptation]
    if isinstance(arguments, SimArguments):
        nodes.append(_simulator_node(arguments, folder))
    if isinstance(arguments, RobotArguments):
        nodes += _hardware_nodes(arguments, folder, config)
    nodes.append(_policy_node(arguments, folder))
    expected = [node.name for node in nodes] + (["recorder"] if arguments.record else [])
    status = _status_node(arguments, {"model": str(folder), "nodes": " ".join(expected)})
    if arguments.record:  # last, as it makes a folder
        nodes.append(_recorder_node(arguments, config))
    if not arguments.adapt_here:
        nodes.remove(adaptation)
    return [*nodes, status]


def _run_parameters(arguments: Arguments, model: Path) -> dict[str, str | float]:
    return arguments.model_dump(include={"seed", "method", "settings"}) | {"model": str(model)}


def _adaptation_node(arguments: Arguments, model: Path) -> NodeSpec:
    device = arguments.adapt_device or arguments.device
    require_known("adapt_device", device, DEVICES)
    parameters: dict[str, str | float] = {
        **_run_parameters(arguments, model),
        "device": device,
        "enabled": arguments.adapt,
        "memory": _absolute(arguments.memory),
        "threads": arguments.adapt_threads,
        "duty": arguments.adapt_duty,
        "gpu_memory_mb": arguments.adapt_gpu_memory_mb,
        "autostart": arguments.autostart,
        "data_dir": _data_dir(arguments),
        "launch_id": uuid.uuid4().hex,
    }
    return node_spec("adaptation", parameters, required=not isinstance(arguments, LoopArguments))


def _simulator_node(arguments: SimArguments, model: Path) -> NodeSpec:
    require_known("clock", arguments.clock, CLOCKS)
    scene = arguments.model_dump(include={"task", "shift", "shift_at", "episodes", "clock"})
    scene |= {"out": _absolute(arguments.out), **_correcting(arguments, model)}
    return NodeSpec(
        "camera", "sim_node", "sim_bridge.run_node", _run_parameters(arguments, model) | scene, required=True
    )


def _hardware_nodes(arguments: RobotArguments, model: Path, config: ModelConfig) -> list[NodeSpec]:
    cell = read_cell(arguments.cell, arguments.camera_source)
    cell.require_model(config.observation, config.action)
    hardware: dict[str, str | float] = {
        "model": str(model),
        "cell": _absolute(arguments.cell),
        "camera_source": cell.camera.source,
    }
    # A shipped model's reference is of the simulator's camera, and suits only a cell that senses what that does.
    of_simulator = not arguments.reference and is_shipped(model)
    in_3d = cell.camera.depth_topic or cell.camera.joints_topic
    correcting = {} if of_simulator and not in_3d else _correcting(arguments, model)
    if correcting:
        require_used(cell.camera, load_reference(correcting["reference"]))
    camera = {**hardware, "autostart": arguments.autostart, **correcting}
    return [
        node_spec("camera", camera, required=False),
        node_spec("robot", {**hardware, "dry_run": arguments.dry_run}, required=True),
    ]


def _policy_node(arguments: LoopArguments, model: Path) -> NodeSpec:
    require_known("back end", arguments.backend, BACKENDS)
    planning = arguments.model_dump(include={"device", "backend", "step_limit", "autostart"})
    planning["threads"] = arguments.policy_threads
    # Without its policy a real robot latches a fault, and the status must stay up to say so.
    return node_spec(
        "policy", _run_parameters(arguments, model) | planning, required=isinstance(arguments, SimArguments)
    )


def _recorder_node(arguments: LoopArguments, config: ModelConfig) -> NodeSpec:
    bag = absolute_path(arguments.record)
    require_fresh(bag)
    begin_folder(bag, Description(task=config.task, observation=config.observation, action=config.action))
    return node_spec("recorder", {"folder": str(bag), "quota_mb": arguments.record_quota_mb}, required=False)


def _data_dir(arguments: CommonArguments) -> str:
    if arguments.data_dir:
        require_writable(Path(_absolute(arguments.data_dir), "events.jsonl"))
    kind = "simulation" if arguments.domain == "private" else "robot"
    usual = Path(os.environ.get("ROS_HOME") or "~/.ros", "movie_ros", kind, arguments.namespace.strip("/"))
    return _absolute(arguments.data_dir or str(usual))


def _absolute(path: str) -> str:
    """Since a node may start in another folder. Empty stays empty."""
    return path and str(absolute_path(path))


def node_spec(name: str, parameters: Mapping[str, str | float], *, required: bool) -> NodeSpec:
    return NodeSpec(name, f"{name}_node", f"movie_ros.ros.run_{name}", dict(parameters), required)
