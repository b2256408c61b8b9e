"""Starts the stand-in, with a person at its gamepad."""

from movie_ros.ros.process import run_node
from sim_bridge.rendering import select_gl

if __name__ == "__main__":
    select_gl()
    raise SystemExit(run_node("movie_lab.operator.at_the_gamepad:AtTheGamepad"))
