"""Real node processes, watched and poked from the test's own ROS node."""

import os
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
import pytest

if not os.environ.get("CI"):  # in CI a missing rclpy must fail
    pytest.importorskip("rclpy")

from movie_ros import graph
from movie_ros.core.reports import StatusReport
from movie_ros.ros import messages
from movie_ros.ros.observer import QUEUE_DEPTH, Observer
from movie_ros.ros.runner import Runner

PATIENCE_S = 120


class Cell:
    def __init__(self, built, runner, observer):
        self.graph, self.runner, self.observer = built, runner, observer
        self._publishers = {}

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (outcome := condition()):
            assert time.monotonic() < deadline_s, "the nodes never got there"
            self.observer.spin_once()
        return outcome

    def report(self, kind, condition=lambda report: True):
        return self.until(lambda: (report := self.observer.board.latest(kind)) and condition(report) and report)

    def record(self, topic):
        received = []
        self.observer.subscribe(topic, received.append)
        return received

    def catch_up(self, steady):
        """Slow polling leaves messages queued. Topics take turns, so a queue's worth of `steady` empties them all."""
        count = len(steady)
        self.until(lambda: len(steady) > count + QUEUE_DEPTH)

    def send(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = self.observer.node.create_publisher(topic.message_type, topic.name, topic.qos())
            self.until(self._publishers[topic].get_subscription_count)
        self._publishers[topic].publish(message)

    def send_weights(self, packet):
        self.send(messages.ADAPTATION_WEIGHTS, messages.weights_message(packet))

    def get(self, route):
        return httpx.get(self.report(StatusReport).url + route, trust_env=False, timeout=PATIENCE_S)

    def restart(self, name):
        self.runner.start(next(node for node in self.graph.nodes if node.name == name))


@contextmanager
def running(nodes=("camera", "policy", "adaptation", "status"), parameters=None, **arguments):
    """`parameters` are for each node that is started, where `sim.launch.py` has no argument for them."""
    built = graph.build("sim.launch.py", {"task": "xarm-reach", "port": 0, "backend": "torch", **arguments})
    parameters = parameters or {}
    chosen = [replace(node, parameters=node.parameters | parameters) for node in built.nodes if node.name in nodes]
    started = replace(built, nodes=chosen)
    with closing(Observer(built)) as observer, Runner(started) as runner:
        yield Cell(built, runner, observer)
