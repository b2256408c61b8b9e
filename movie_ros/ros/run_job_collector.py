"""Starts the collector node, with a model that does the jobs."""

from movie_ros.ros.process import run_node

if __name__ == "__main__":
    raise SystemExit(run_node("movie_ros.ros.job_collector_node:JobCollectorNode"))
