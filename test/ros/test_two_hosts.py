"""The learner on another host: two network namespaces of the test's own, joined by one link and to nothing else."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from harness import PATIENCE_S
from sim_bridge.shifts import DEMO_KNOCK
from support import command

pytestmark = pytest.mark.slow

ROBOT, LEARNER = HOSTS = [f"movie_ros_{role}_{os.getpid()}" for role in ("robot", "learner")]
ASK = """
import http.client, sys
connection = http.client.HTTPConnection("10.77.0.1:8000", timeout=30)
headers = {"Authorization": "Bearer " + 16 * "t"}
connection.request(*sys.argv[1:], headers=headers)
print(connection.getresponse().read().decode())
"""


def run(line, **options):
    return subprocess.run(line.split(), check=True, text=True, capture_output=True, **options)


@pytest.fixture
def hosts():
    with ExitStack() as stack:
        try:
            for host in HOSTS:
                run(f"ip netns add {host}")
                stack.callback(run, f"ip netns delete {host}")
            run(f"ip -n {ROBOT} link add name wire type veth peer name wire netns {LEARNER}")
            lose(0)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs ip, nft and the right to make network namespaces")
        for number, host in enumerate(HOSTS, 1):
            for step in (f"address add 10.77.0.{number}/24 dev wire", "link set lo up", "link set wire up"):
                run(f"ip -n {host} {step}")
        yield stack


def lose(percent):
    """Of the packets that arrive, in each direction. This is before fragments are joined."""
    rule = f"iifname wire numgen random mod 101 < {percent}" if percent < 100 else "iifname wire"
    rules = f"flush ruleset\ntable ip t {{ chain c {{ type filter hook prerouting priority -450; {rule} drop; }}; }}"
    for host in HOSTS:
        run(f"ip netns exec {host} nft -f -", input=rules)


def ask(route, method="GET"):
    line = ["ip", "netns", "exec", ROBOT, sys.executable, "-Sc", ASK, method, route]
    return json.loads(subprocess.run(line, capture_output=True).stdout or "{}")


def until(route, condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not ((answer := ask(route)) and condition(answer)):
        assert time.monotonic() < deadline_s, answer
        time.sleep(0.3)
    return answer


def test_it_adapts_over_a_lossy_link_and_the_robot_outlasts_a_partition(hosts, tmp_path):
    (tmp_path / "token").write_text(16 * "t")
    # Shared memory would go round the link.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ROS_")}
    environment |= {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "ROS_HOME": str(tmp_path)}
    robot = [
        "sim.launch.py",
        "domain:=inherit",
        "adapt_here:=false",
        "episodes:=0",
        f"shift:={DEMO_KNOCK}",
        "backend:=torch",
        "reference:=none",
    ]
    robot += ["host:=10.77.0.1", f"token_file:={tmp_path / 'token'}"]
    lose(1)
    for host, arguments in zip(HOSTS, (robot, ["adaptation.launch.py"]), strict=True):
        line = ["ip", "netns", "exec", host, *command("launch", *arguments, "task:=xarm-reach")]
        hosts.callback(hosts.enter_context(subprocess.Popen(line, env=environment)).terminate)
    until("/adaptation/status", lambda status: status["state"] == "recovered" and status["applied_version"] > 1)

    lose(100)
    until("/adaptation/status", lambda status: status["state"] == "offline")
    until("/health", lambda health: health["status"] == "degraded")
    before = ask("/nodes")["policy"]
    assert "silent" in ask("/adaptation/reset", "POST")["message"]
    later = until("/nodes", lambda nodes: nodes["policy"] and nodes["policy"]["actions"] > before["actions"] + 100)
    assert later["policy"]["applied_version"] == before["applied_version"]

    lose(0)
    until("/health", lambda health: health["status"] == "ok")
    assert ask("/adaptation/freeze", "POST")["success"]
    ask("/adaptation/rollback", "POST")
    status = until("/adaptation/status", lambda status: status["applied_version"] == status["published_version"])
    assert (status["applied_version"] > before["applied_version"], status["refused_weights"]) == (True, 0)
