"""Starts the adaptation node."""

from movie_ros.ros.process import run_node


def main() -> int:
    # Learning gives way to control when they share a core.
    return run_node("movie_ros.ros.adaptation_node:AdaptationNode", niceness=4)


if __name__ == "__main__":
    raise SystemExit(main())
