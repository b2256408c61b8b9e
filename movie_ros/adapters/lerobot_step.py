"""LeRobot's processor step `correct_view`, which gives the corrector the arm's joints too."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import cv2
import numpy as np
import torch
from lerobot.processor import ObservationProcessorStep, ProcessorStepRegistry

from movie_ros.adapters.hosted import HostedCorrector, waiting_correctors
from movie_ros.camera.companions import in_metres
from movie_ros.core.errors import ConfigError, FrameError, listed, look_up
from movie_ros.view.geometry import Picture
from movie_ros.view.reference import load_references

IMAGES = "observation.images."
STATE = "observation.state"
POSITION = ".pos"
RADIANS_PER_UNIT = {"degrees": math.pi / 180, "radians": 1.0}


@ProcessorStepRegistry.register("correct_view")
@dataclass
class CorrectViewStep(ObservationProcessorStep):  # type: ignore[misc]
    """It takes a robot's own observation, or a policy's tensors before they are normalised.

    Args:
        references: a folder for each fixed camera, by the camera's name. Other cameras pass through.
        on_lost: `pass` the frame on as it is, or `raise` a `FrameError`.
        joint_unit: `degrees`, as LeRobot's arms report by default, or `radians`.
        state_joints: the URDF's name for each number of `observation.state`, if they are not in the URDF's order.
    """

    references: dict[str, str]
    on_lost: str = "pass"
    joint_unit: str = "degrees"
    state_joints: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.references = {camera: str(folder) for camera, folder in self.references.items()}
        self._radians_per_unit = look_up("joint_unit", self.joint_unit, RADIANS_PER_UNIT)
        self._correctors = waiting_correctors(load_references(self.references), self.on_lost)

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        for camera, corrector in self._correctors.items():
            key = camera if camera in observation else IMAGES + camera
            if key not in observation:
                raise ConfigError(f"The observation has no picture {camera!r}, only {listed(list(observation))}.")
            if observation[key] is not None:
                observation[key] = self._corrected(corrector, key, observation)
        return observation

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    def transform_features(self, features: Any) -> Any:
        return features

    def _corrected(self, corrector: HostedCorrector, key: str, observation: dict[str, Any]) -> Any:
        image = observation[key]
        frame = _frame_of(image, key) if isinstance(image, torch.Tensor) else image
        cell = corrector.reference.workcell
        depth = observation.get(f"{key}_depth") if cell and cell.has_depth else None
        depth_m = None if depth is None else in_metres(_array_of(depth).squeeze())
        joints = self._joints(observation, cell.arm.order) if cell and cell.arm else None
        corrected = corrector.corrected(frame, depth_m, joints)
        if corrected is frame:
            return image
        return _tensor_like(image, corrected) if isinstance(image, torch.Tensor) else corrected

    def _joints(self, observation: dict[str, Any], order: tuple[str, ...]) -> dict[str, float] | None:
        named = {key.removesuffix(POSITION): value for key, value in observation.items() if key.endswith(POSITION)}
        if not named and STATE in observation:
            named = dict(zip(self.state_joints or order, _array_of(observation[STATE]).ravel(), strict=False))
        return {name: float(value) * self._radians_per_unit for name, value in named.items()} or None


def _array_of(values: Any) -> np.typing.NDArray[Any]:
    return np.asarray(values.cpu() if isinstance(values, torch.Tensor) else values)


def _frame_of(image: torch.Tensor, key: str) -> Picture:
    if image.shape[:-2].numel() != 3 or image.shape[-3] != 3:
        raise FrameError(
            f"{key} has shape {tuple(image.shape)}, and `correct_view` takes one picture of (3, height, width) at a "
            "time. To train, take the step out, and correct the dataset with `movie-ros correct`."
        )
    planes = _array_of(image).reshape(image.shape[-3:])
    if planes.dtype != np.uint8:
        if planes[:, ::8, ::8].min() < 0 or planes[:, ::8, ::8].max() > 1:
            raise FrameError(f"{key} is not in [0, 1]. Put `correct_view` before the step that normalises.")
        planes = cv2.convertScaleAbs(planes.reshape(3, -1), alpha=255).reshape(planes.shape)
    return np.asarray(cv2.merge(list(planes)), np.uint8)


def _tensor_like(image: torch.Tensor, picture: Picture) -> torch.Tensor:
    planes = np.empty((3, *picture.shape[:2]), np.uint8)
    cv2.split(picture, list(planes))
    scaled = np.divide(planes, 255, dtype=np.float32) if image.is_floating_point() else planes
    return torch.from_numpy(scaled).to(image.device, image.dtype).reshape(image.shape)
