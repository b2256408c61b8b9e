"""Starts the stand-in. It has no executable of its own, so that only a rehearsal's private domain ever holds it."""

from movie_ros.ros.process import run_node

if __name__ == "__main__":
    raise SystemExit(run_node("sim_bridge.standin.node:StandInNode"))
