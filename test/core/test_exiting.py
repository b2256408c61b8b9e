"""A process ends with little for Python to collect, but a user's objects are still finalised."""

import subprocess
import sys

import pytest

import harness  # noqa: F401

PROGRAM = """
import atexit, gc, sys
from movie_ros.core.errors import ConfigError

# The first to be registered runs last, just before Python's own collections.
atexit.register(lambda: print(len(gc.get_objects())))
gc.disable()

class Scene:
    def __init__(self):
        self.cycle = self

    def __del__(self):
        print("released")

def refusing_node():
    raise ConfigError("No cell.")

Scene()
"""
STARTS = {
    "command": "from movie_ros.cli.main import main; sys.argv = ['movie-ros', '--help']; main()",
    "node": "from movie_ros.ros.process import run_node; run_node('__main__:refusing_node')",
}


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_a_process_collects_once_and_leaves_python_little_to_collect(start):
    done = subprocess.run([sys.executable, "-c", PROGRAM + start], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *_, finalised, objects_left = done.stdout.split()
    assert finalised == "released"
    assert int(objects_left) < 100
