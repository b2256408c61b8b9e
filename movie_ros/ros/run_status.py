"""Starts the status node."""

from movie_ros.ros.process import run_node


def main() -> int:
    # However many clients poll, control goes first.
    return run_node("movie_ros.ros.status_node:StatusNode", niceness=4)


if __name__ == "__main__":
    raise SystemExit(main())
