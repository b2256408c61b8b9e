"""Starts the sim node."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("sim_bridge.node:SimNode")


if __name__ == "__main__":
    raise SystemExit(main())
