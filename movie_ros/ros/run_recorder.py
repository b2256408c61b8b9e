"""Starts the recorder node."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("movie_ros.ros.recorder_node:RecorderNode")


if __name__ == "__main__":
    raise SystemExit(main())
