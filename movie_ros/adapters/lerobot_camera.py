"""LeRobot's camera type `corrected`, which wraps any other of its cameras."""

import time
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
from lerobot.cameras import Camera, CameraConfig, ColorMode, make_cameras_from_configs

from movie_ros.adapters.hosted import HostedCorrector
from movie_ros.camera.companions import in_metres
from movie_ros.core.errors import ConfigError
from movie_ros.view.geometry import Picture
from movie_ros.view.reference import load_reference

FIRST_SEARCH_S = 3.0
WARM_UP_PERIOD_S = 0.03


@CameraConfig.register_subclass("corrected")
@dataclass(kw_only=True)
class CorrectedCameraConfig(CameraConfig):  # type: ignore[misc]
    camera: CameraConfig
    reference: Path
    on_lost: str = "pass"

    def __post_init__(self) -> None:
        for name in ("fps", "width", "height"):  # a robot reads these off its cameras' configs
            given = getattr(self, name)
            if given not in (None, getattr(self.camera, name)):
                raise ConfigError(f"A corrected camera has the {name} of the one it wraps. Set it inside `camera`.")
            setattr(self, name, getattr(self.camera, name))


class CorrectedCamera(Camera):  # type: ignore[misc]
    """A stale or missing frame raises the wrapped camera's own error. Depth goes on to the robot as it is."""

    # A robot makes all of its cameras before it connects one.
    _made: ClassVar[weakref.WeakSet["CorrectedCamera"]] = weakref.WeakSet()

    def __init__(self, config: CorrectedCameraConfig) -> None:
        super().__init__(config)
        self.config = config
        self._camera = make_cameras_from_configs({"wrapped": config.camera})["wrapped"]
        self._reference = load_reference(config.reference)
        cell = self._reference.workcell
        if cell and not cell.has_depth:
            raise ConfigError(f"{config.reference} needs the arm's joints, which a camera lacks. Use `correct_view`.")
        self.use_rgb = getattr(self._camera, "use_rgb", True)
        self.use_depth = getattr(self._camera, "use_depth", False)
        self._gives_depth = bool(cell and self.use_depth)
        self._is_bgr = getattr(config.camera, "color_mode", None) == ColorMode.BGR
        self._corrector = self._fresh_corrector()
        self._made.add(self)

    @property
    def is_connected(self) -> bool:
        return bool(self._camera.is_connected)

    @staticmethod
    def find_cameras() -> list[dict[str, Any]]:
        """It is no device of its own."""
        return []

    def connect(self, warmup: bool = True) -> None:
        self._camera.connect(warmup)
        self.fps = self._camera.fps
        self.width = self._camera.width
        self.height = self._camera.height
        others = (one for one in self._made if one.config.reference != self.config.reference)
        self._corrector.watch_for({str(one.config.reference): one._reference for one in others})
        try:
            if warmup:
                self._find_view()
        except Exception:
            self.disconnect()
            raise

    def read(self) -> Picture:
        return self._corrected(self._camera.read())

    def async_read(self, timeout_ms: float = 200) -> Picture:
        return self._corrected(self._camera.async_read(timeout_ms))

    def read_latest(self, max_age_ms: int = 500) -> Picture:
        return self._corrected(self._camera.read_latest(max_age_ms))

    def read_latest_depth(self, max_age_ms: int = 500) -> Any:
        return self._camera.read_latest_depth(max_age_ms)

    def disconnect(self) -> None:
        self._camera.disconnect()
        self._corrector.close()
        self._corrector = self._fresh_corrector()

    def _fresh_corrector(self) -> HostedCorrector:
        return HostedCorrector(str(self.config.reference), self._reference, self.config.on_lost, wait=False)

    def _find_view(self) -> None:
        """So that a camera which was moved overnight is corrected from the robot's first frame."""
        deadline_s = time.monotonic() + FIRST_SEARCH_S
        self.read()
        while self._corrector.lost and time.monotonic() < deadline_s:
            time.sleep(WARM_UP_PERIOD_S)
            self.read()

    def _corrected(self, frame: Picture) -> Picture:
        rgb = np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8) if self._is_bgr else frame
        depth_m = in_metres(self._camera.read_latest_depth().squeeze()) if self._gives_depth else None
        corrected = self._corrector.corrected(rgb, depth_m)
        if corrected is rgb:
            return frame
        return np.asarray(cv2.cvtColor(corrected, cv2.COLOR_RGB2BGR), np.uint8) if self._is_bgr else corrected
