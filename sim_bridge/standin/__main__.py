"""Starts the stand-in. It has no executable of its own, so that only a rehearsal's private domain ever holds it."""

from movie_ros.ros.process import run_node
from sim_bridge.rendering import select_gl

if __name__ == "__main__":
    select_gl()
    raise SystemExit(run_node("sim_bridge.standin.node:StandInNode"))
