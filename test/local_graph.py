"""Several real rclpy nodes in the test's own process, in a private domain."""

import time
from contextlib import contextmanager

from harness import PATIENCE_S
from movie_ros.core.domains import Domain
from movie_ros.ros.node import ServingNode

import rclpy  # isort: skip
from rclpy.signals import SignalHandlerOptions  # isort: skip


class LocalGraph:
    def __init__(self):
        self.nodes = []

    def node(self, name):
        self.nodes.append(ServingNode(name))
        return self.nodes[-1]

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (outcome := condition()):
            assert time.monotonic() < deadline_s, "the nodes never got there"
            for node in self.nodes:
                node.spinner.spin_once(0.002)
        return outcome


@contextmanager
def local_graph(monkeypatch):
    domain = Domain("private")
    for name, value in domain.environment.items():
        monkeypatch.setenv(name, value)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    local = LocalGraph()
    try:
        yield local
    finally:
        for node in local.nodes:
            node.spinner.shutdown()
            node.destroy_node()
        rclpy.try_shutdown()
        domain.release()
