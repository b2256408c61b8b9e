"""A cell file: one YAML file that describes a workstation's camera, robot and limits."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import model_validator

from movie_ros.camera.settings import CameraSettings
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.settings import Section
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.arm import require_arm_model
from movie_ros.robots.joints import require_joint_model
from movie_ros.robots.settings import ArmSettings, JointSettings, SafetySettings

MAX_BYTES = 1 << 20


class Cell(Section):
    format_version: Literal[1] = 1
    camera: CameraSettings
    arm: ArmSettings | None = None
    joints: JointSettings | None = None
    safety: SafetySettings = SafetySettings()

    @model_validator(mode="after")
    def _one_robot(self) -> "Cell":
        if (self.arm is None) == (self.joints is None):
            raise ValueError("give either an `arm` or a `joints` section")
        return self

    def require_model(self, observation: ObservationSpec, action: ActionSpec) -> None:
        if self.arm:
            require_arm_model(self.arm, observation, action)
        if self.joints:
            require_joint_model(self.joints, action)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the later of two limits without a word."""
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise ConfigError(f"{key.value!r} is given again on line {key.start_mark.line + 1}; keep one.")
        return super().construct_mapping(node, deep)


def read_cell(file: str | Path, camera_source: str = "") -> Cell:
    """A video named in the file is found from the file's folder."""
    if not file:
        raise ConfigError("Name the cell's YAML file, as in cell:=my_cell.yaml. Examples are in examples/cells/.")
    path = Path(file).expanduser()
    try:
        with path.open("rb") as stream:
            if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise ConfigError("it is over the limit of 1 MiB.")
        with explained("a setting is wrong"):
            cell = Cell.model_validate(yaml.load(content, _Loader))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Examples are in examples/cells/.") from None
    except (yaml.YAMLError, ConfigError, RecursionError) as error:
        raise ConfigError(f"{path}: {' '.join(str(error).split())}") from None
    camera = cell.camera.model_copy(update={"source": camera_source or cell.camera.source})
    if camera.kind == "file":
        video = ((Path() if camera_source else path.parent) / Path(camera.source).expanduser()).resolve()
        if not video.is_file():
            raise ConfigError(f"The camera's source {video} is no file. Name a topic, /dev/video0, a URL or a video.")
        camera = camera.model_copy(update={"source": str(video)})
    return cell.model_copy(update={"camera": camera})
