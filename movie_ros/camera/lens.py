"""Undoes a lens's distortion, as a `CameraInfo` describes it."""

from collections.abc import Sequence

import cv2
import numpy as np

from movie_ros.camera.decoding import require_size
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError

FISHEYES = "equidistant", "fisheye"
# The most that each model has. Drivers label OpenCV's longer lists either way, and pad or cut any list at its zeros.
COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, **dict.fromkeys(FISHEYES, 4)}


class Lens:
    def __init__(
        self,
        width_px: int,
        height_px: int,
        model: str,
        matrix: Sequence[float],
        distortion: Sequence[float],
        binning: tuple[int, int] = (0, 0),
        roi_px: tuple[int, int, int, int] = (0, 0, 0, 0),
    ) -> None:
        """`roi_px` is the left, top, width and height of the part of the sensor that is read. Zeros mean all of it."""
        require_size(width_px, height_px)
        self._intrinsics = np.reshape(matrix, (3, 3)).astype(float)
        coefficients = np.trim_zeros(np.array(distortion, float), "b")
        if not (
            np.isfinite([*self._intrinsics.flat, *coefficients]).all() and self._intrinsics.diagonal()[:2].min() > 0
        ):
            raise FrameError("The CameraInfo is not calibrated. Calibrate the camera, or leave out camera.info_topic.")
        if len(coefficients) > COEFFICIENTS.get(model, 0):
            known = ", ".join(f"{name} with up to {count}" for name, count in COEFFICIENTS.items())
            raise FrameError(f"The lens is {model[:40]!r} with {len(coefficients)} coefficients. We read {known}.")
        self._coefficients = np.pad(coefficients, (0, COEFFICIENTS.get(model, 0) - len(coefficients)))
        self._fisheye = model in FISHEYES and len(distortion) > 0
        self._calibrated_px = width_px, height_px
        self._binning = np.maximum(binning, 1)
        self._corner_px = np.array(roi_px[:2])
        read_px = roi_px[2] or width_px, roi_px[3] or height_px
        self._size_px = tuple((read_px // self._binning).tolist())
        self._maps: dict[tuple[int, ...], Sequence[cv2.typing.MatLike]] = {}

    def undistorted(self, picture: Frame) -> Frame:
        size_px = picture.shape[1::-1]
        # Some drivers give the size and the matrix of the binned picture, and the binning too.
        if size_px not in (self._size_px, self._calibrated_px):
            raise FrameError(
                f"The picture is {size_px}, and its CameraInfo is for {self._size_px}. Calibrate at this size."
            )
        if not (self._fisheye or self._coefficients.any()):
            return picture
        if size_px not in self._maps:
            self._maps[size_px] = self._maps_for(size_px)
        columns, rows = self._maps[size_px]
        return np.asarray(cv2.remap(picture, columns, rows, cv2.INTER_LINEAR), np.uint8)

    def _maps_for(self, size_px: tuple[int, ...]) -> Sequence[cv2.typing.MatLike]:
        intrinsics = self._intrinsics.copy()
        if size_px == self._size_px:
            intrinsics[:2, 2] -= self._corner_px
            intrinsics[:2] /= self._binning[:, None]
        library = cv2.fisheye if self._fisheye else cv2
        maps: Sequence[cv2.typing.MatLike] = library.initUndistortRectifyMap(
            intrinsics, self._coefficients, np.eye(3), intrinsics, size_px, cv2.CV_16SC2
        )
        return maps
