"""The cameras of `corrector.launch.py`: one from its arguments, or several from a YAML file."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from movie_ros.camera.settings import CorrectedCamera, SourceSettings
from movie_ros.cell import located, read_yaml
from movie_ros.core import formats
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.names import CAMERA_NAME
from movie_ros.core.paths import absolute_path, user_path
from movie_ros.core.settings import Section
from movie_ros.view.reference import Reference, load_reference

MAX_CAMERAS = 16


class CameraList(Section):
    format_version: int = formats.CAMERAS.version
    cameras: dict[str, CorrectedCamera] = Field(min_length=1, max_length=MAX_CAMERAS)


def one_camera(source: str, reference: str, **settings: object) -> dict[str, CorrectedCamera]:
    if not (source and reference):
        raise ConfigError("Give image:=SOURCE and reference:=DIR, or cameras:=FILE.yaml for several cameras.")
    with explained("Bad launch argument"):
        camera = CorrectedCamera.model_validate({"source": source, "reference": reference, **settings})
    return {"camera": _checked(camera, Path())}


def require_used(camera: SourceSettings, reference: Reference | None) -> None:
    """A topic that nothing would read is a mistake: its user expects a correction in 3D."""
    cell = reference.workcell if reference else None
    if camera.depth_topic and not (cell and cell.has_depth):
        raise ConfigError(f"{camera.depth_topic} is named as depth, which needs a reference of `--sensor rgbd`.")
    if camera.joints_topic and not (cell and cell.arm):
        raise ConfigError(f"{camera.joints_topic} is named for the corrector, which needs a reference with `--urdf`.")


def read_cameras(file: str) -> dict[str, CorrectedCamera]:
    """References and videos are found from the file's folder."""
    path = user_path(file)
    cameras = read_yaml(path, CameraList, formats.CAMERAS, "An example is examples/cameras.yaml.").cameras
    for name in cameras:
        if not CAMERA_NAME.fullmatch(name):
            raise ConfigError(f"{path}: {name!r} cannot begin a topic. Use letters, digits and _, as in left_front.")
    _require_own_devices(path, cameras)
    return {name: _checked(camera, path.parent) for name, camera in cameras.items()}


def _require_own_devices(path: Path, cameras: Mapping[str, CorrectedCamera]) -> None:
    names_by_device: dict[Path, str] = {}
    for name, camera in cameras.items():
        if camera.kind == "device":
            device = absolute_path(f"/dev/video{camera.source}" if camera.source.isdecimal() else camera.source)
            if (first := names_by_device.setdefault(device, name)) != name:
                raise ConfigError(f"{path}: {first} and {name} both name {device}, which only one can open.")


def _checked(camera: CorrectedCamera, folder: Path) -> CorrectedCamera:
    if camera.wrist:
        require_used(camera, None)
        return located(camera, folder)
    reference = absolute_path(folder / user_path(camera.reference))
    require_used(camera, load_reference(reference))
    return located(camera, folder).model_copy(update={"reference": str(reference)})
