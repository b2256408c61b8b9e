"""A camera's intrinsics and pose, from the files that calibration tools write."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from movie_ros.core.arrays import read_array
from movie_ros.core.errors import ConfigError
from movie_ros.core.paths import user_path
from movie_ros.view.geometry import Lens, Size
from movie_ros.view.reference import checked_lens
from movie_ros.view.spatial.pinhole import Pose, require_pose

MAX_BYTES = 1 << 16
HINT = "Name camera_calibration's YAML file, a CameraInfo from `ros2 topic echo --once`, or a 3x3 matrix as text."
POSE_HINT = "Give the optical frame (x right, y down, z forward) in the arm's base, as a 4x4 matrix in metres."


def lens_of(matrix: ArrayLike, size: Size) -> Lens:
    """Raises `ValueError` if these nine numbers are not the intrinsics of a picture of `size`."""
    if (numbers := np.size(matrix)) != 9:
        raise ValueError(f"its matrix has {numbers} numbers, not 9")
    (focal_x, _, centre_x), (_, focal_y, centre_y), last_row = np.asarray(matrix, float).reshape(3, 3).tolist()
    if last_row != [0, 0, 1]:
        raise ValueError(f"its last row is {last_row}, not 0, 0, 1")
    fields = {"focal_x_px": focal_x, "focal_y_px": focal_y, "centre_x_px": centre_x, "centre_y_px": centre_y}
    return checked_lens(fields, size)


def read_calibration(path: Path, usual_size: Size) -> tuple[Size, Lens]:
    """A lens, and the size that it is for. A bare matrix is for `usual_size`."""
    try:
        with user_path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES)
        fields: Any = next(yaml.safe_load_all(text), None) if ":" in text else None
        if not isinstance(fields, dict):
            return usual_size, lens_of([float(word) for word in text.replace(",", " ").split()], usual_size)
        if "camera_matrix" in fields:
            size = int(fields["image_width"]), int(fields["image_height"])
            return size, lens_of(fields["camera_matrix"]["data"], size)
        size = int(fields["width"]), int(fields["height"])
        return size, lens_of(fields.get("k") or fields["K"], size)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. {HINT}") from None
    except (KeyError, TypeError, ValueError, RecursionError, yaml.YAMLError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ConfigError(f"{path} holds no lens: {fault}. {HINT}") from None


def read_camera_pose(path: Path) -> Pose:
    """A 4x4 matrix, as text or as a `.npy` file."""
    path = user_path(path)
    try:
        if path.suffix.lower() == ".npy":
            return require_pose(read_array(path), "it")
        with path.open(encoding="utf-8-sig") as file:
            numbers = [float(word) for word in re.sub(r"[][,;]", " ", file.read(MAX_BYTES)).split()]
        return require_pose(np.reshape(numbers, (4, 4)) if len(numbers) == 16 else numbers, "it")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. {POSE_HINT}") from None
    except ValueError as error:
        raise ConfigError(f"{path} holds no camera pose: {error}. {POSE_HINT}") from None
