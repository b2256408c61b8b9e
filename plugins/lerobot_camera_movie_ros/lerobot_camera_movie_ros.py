"""LeRobot imports this at its start, which registers the camera type `corrected` and the step `correct_view`."""

from movie_ros.adapters.lerobot_camera import CorrectedCamera, CorrectedCameraConfig
from movie_ros.adapters.lerobot_step import CorrectViewStep

__all__ = ["CorrectViewStep", "CorrectedCamera", "CorrectedCameraConfig"]
