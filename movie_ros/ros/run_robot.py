"""Starts the robot node."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("movie_ros.ros.robot_node:RobotNode")


if __name__ == "__main__":
    raise SystemExit(main())
