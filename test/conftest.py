import os
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from movie_ros.model.catalog import shipped_models
from movie_ros.model.folder import load_model
from sim_bridge.rendering import select_gl
from support import EXAMPLES

BEHIND_THE_NODES = 5  # a niceness: a third of the share of a node that wants the same core

os.environ.update(ROS_LOG_DIR=tempfile.mkdtemp(prefix="ros_log_"), ROS_PYTHON_CHECK_FIELDS="1")
os.environ["ROS_HOME"] = tempfile.mkdtemp(prefix="ros_home_")
# The xArm's SDK makes this as it is imported, and fails if another process makes it first.
Path.home().joinpath(".UFACTORY/log/xarm/sdk").mkdir(parents=True, exist_ok=True)
select_gl()
torch.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two cores cannot keep two cells in real time, so the tests with nodes share one worker, and start first."""

    def group(item):
        return "nodes" if item.path.parent.name in ("ros", "benchmark") else item.path.stem

    items.sort(key=lambda item: (group(item) != "nodes", group(item) != "test_tutorial"))  # the longest first
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture(autouse=True)
def _behind_the_nodes(request):
    """The worker that has no nodes gives way to them. The one that has is done with them by the time it gets here."""
    has_nodes = request.node.get_closest_marker("xdist_group").args == ("nodes",)
    if "PYTEST_XDIST_WORKER" in os.environ and not has_nodes:
        os.setpriority(os.PRIO_PROCESS, 0, max(os.getpriority(os.PRIO_PROCESS, 0), BEHIND_THE_NODES))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def examples(monkeypatch):
    """Makes them importable here and in child processes."""
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=os.pathsep)


@pytest.fixture(scope="session")
def reach_model():
    return load_model(shipped_models()["xarm-reach"])


@pytest.fixture(scope="session")
def push_model():
    return load_model(shipped_models()["xarm-push"])
