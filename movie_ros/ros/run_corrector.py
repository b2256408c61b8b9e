"""Starts the corrector node."""

from movie_ros.ros.process import make_room_for_large_images, run_node


def main() -> int:
    make_room_for_large_images()
    return run_node("movie_ros.ros.corrector_node:CorrectorNode")


if __name__ == "__main__":
    raise SystemExit(main())
