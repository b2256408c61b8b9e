"""Undoes a lens's distortion, as a `CameraInfo` describes it."""

from collections.abc import Sequence

import cv2
import numpy as np

from movie_ros.camera.decoding import require_size
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


class Lens:
    def __init__(
        self, width_px: int, height_px: int, model: str, matrix: Sequence[float], distortion: Sequence[float]
    ) -> None:
        require_size(width_px, height_px)
        intrinsics, coefficients = np.reshape(matrix, (3, 3)).astype(float), np.array(distortion, float)
        if not (np.isfinite([*intrinsics.flat, *coefficients]).all() and intrinsics[0, 0] > 0 and intrinsics[1, 1] > 0):
            raise FrameError("The CameraInfo is not calibrated. Calibrate the camera, or leave out camera.info_topic.")
        if len(coefficients) != COEFFICIENTS.get(model):
            known = ", ".join(f"{name} with {count}" for name, count in COEFFICIENTS.items())
            raise FrameError(f"The lens is {model[:40]!r} with {len(coefficients)} coefficients. We read {known}.")
        library = cv2.fisheye if model == "equidistant" else cv2
        self._size_px = width_px, height_px
        self._maps = library.initUndistortRectifyMap(
            intrinsics, coefficients, np.eye(3), intrinsics, self._size_px, cv2.CV_16SC2
        )

    def undistorted(self, picture: Frame) -> Frame:
        if (size_px := picture.shape[1::-1]) != self._size_px:
            raise FrameError(
                f"The picture is {size_px}, and its CameraInfo is for {self._size_px}. Calibrate at this size."
            )
        return np.asarray(cv2.remap(picture, self._maps[0], self._maps[1], cv2.INTER_LINEAR), np.uint8)
