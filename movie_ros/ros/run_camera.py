"""Starts the camera node."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("movie_ros.ros.camera_node:CameraNode")


if __name__ == "__main__":
    raise SystemExit(main())
