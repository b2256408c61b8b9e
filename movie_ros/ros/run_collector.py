"""Starts the collector node."""

from movie_ros.ros.process import run_node


def main() -> int:
    return run_node("movie_ros.ros.collector_node:CollectorNode")


if __name__ == "__main__":
    raise SystemExit(main())
