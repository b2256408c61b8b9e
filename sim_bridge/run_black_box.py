"""Starts the node of someone else's policy."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("sim_bridge.black_box_node:BlackBoxNode")


if __name__ == "__main__":
    raise SystemExit(main())
