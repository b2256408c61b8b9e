"""A cell file: one YAML file that describes a workstation's camera, robot and limits."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, model_validator

from movie_ros.camera.settings import CameraSettings, SourceSettings
from movie_ros.core import formats
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.paths import absolute_path, user_path
from movie_ros.core.settings import Section, SpecType
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.arm import require_arm_model
from movie_ros.robots.chain import read_chain
from movie_ros.robots.described_arm import require_described_model
from movie_ros.robots.joints import require_joint_model
from movie_ros.robots.settings import ArmSettings, GamepadSettings, JointSettings, SafetySettings
from movie_ros.robots.shadow import require_known_keys

MAX_BYTES = 1 << 20
Source = TypeVar("Source", bound=SourceSettings)


class Cell(Section):
    format_version: int = formats.CELL.version
    camera: CameraSettings
    arm: ArmSettings | None = None
    joints: JointSettings | None = None
    gamepad: GamepadSettings = GamepadSettings()
    safety: SafetySettings = SafetySettings()

    @model_validator(mode="after")
    def _one_robot(self) -> "Cell":
        if (self.arm is None) == (self.joints is None):
            raise ValueError("give either an `arm` or a `joints` section")
        if self.joints:
            require_known_keys(self.joints)
        return self

    def require_model(self, observation: ObservationSpec, action: ActionSpec) -> None:
        if self.arm:
            require_arm_model(self.arm, observation, action)
        if self.arm and self.arm.urdf:
            require_described_model(read_chain(self.arm), observation)
        if self.joints:
            require_joint_model(self.joints, action)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the later of two limits without a word."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"The key on line {key.start_mark.line + 1} must be a plain word.")
            if key.value in seen:
                raise ConfigError(f"{key.value!r} is given again on line {key.start_mark.line + 1}; keep one.")
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """YAML 1.1 reads 060 in base 8, and 1:30 in base 60."""
        line = node.start_mark.line + 1
        try:
            value = super().construct_object(node, deep)
        except ValueError as error:  # a date that does not exist, or a number without end
            raise ConfigError(f"The value on line {line} cannot be read: {error}") from None
        if isinstance(node, yaml.ScalarNode) and isinstance(value, int | float):
            octal = re.fullmatch(r"[-+]?0[0-7_]+", node.value) and abs(value) > 7
            if octal or ":" in node.value:
                raise ConfigError(f"YAML reads {node.value} on line {line} as {value}. Write a plain decimal number.")
        return value


def _require_no_switch_for_number(written: object, read: object, place: str = "") -> None:
    """YAML reads `on` and `yes` as true, which would pass for the number 1."""
    if isinstance(written, bool) and not isinstance(read, bool):
        raise ConfigError(f"{place} must be a number, not yes, no, on, off, true or false.")
    if isinstance(written, dict) and isinstance(read, BaseModel | dict):
        fields = dict(read)
        for key, value in written.items():
            _require_no_switch_for_number(value, fields.get(str(key)), f"{place}.{key}".lstrip("."))
    if isinstance(written, list) and isinstance(read, tuple | list):
        for value, number in zip(written, read, strict=True):
            _require_no_switch_for_number(value, number, place)


def read_yaml(path: Path, spec_type: type[SpecType], file_format: formats.Format, hint: str) -> SpecType:
    try:
        with path.open("rb") as stream:
            if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise ConfigError("it is over the limit of 1 MiB.")
        written = yaml.load(content, _Loader)
        if isinstance(written, dict):  # people may leave the version out
            written = file_format.migrated({"format_version": 1, **written}, "it cannot be read")
        with explained("a setting is wrong"):
            spec = spec_type.model_validate(written)
        _require_no_switch_for_number(written, spec)
        return spec
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. {hint}") from None
    except (yaml.YAMLError, ConfigError, RecursionError) as error:
        raise ConfigError(f"{path}: {' '.join(str(error).split())}") from None


def located(camera: Source, folder: Path) -> Source:
    """With its video, if its source is one, found from `folder`."""
    if camera.kind != "file":
        return camera
    video = absolute_path(folder / user_path(camera.source))
    if not video.is_file():
        raise ConfigError(f"The camera's source {video} is no file. Name a topic, /dev/video0, a URL or a video.")
    return camera.model_copy(update={"source": str(video)})


def read_cell(file: str | Path, camera_source: str = "") -> Cell:
    """A video or a URDF named in the file is found from the file's folder."""
    if not file:
        raise ConfigError("Name the cell's YAML file, as in cell:=my_cell.yaml. Examples are in examples/cells/.")
    path = user_path(file)
    cell = read_yaml(path, Cell, formats.CELL, "Examples are in examples/cells/.")
    camera = cell.camera.model_copy(update={"source": camera_source or cell.camera.source})
    arm = cell.arm
    if arm and arm.urdf:
        arm = arm.model_copy(update={"urdf": str(absolute_path(path.parent / user_path(arm.urdf)))})
    return cell.model_copy(update={"camera": located(camera, Path() if camera_source else path.parent), "arm": arm})
