"""Watches a running graph from this process, as the demo does."""

import os
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from movie_ros.core.board import ReportBoard
from movie_ros.core.errors import RobotError
from movie_ros.core.reports import REPORT
from movie_ros.graph import Graph
from movie_ros.recording.results import EpisodeEvent
from movie_ros.ros import messages

QUEUE_DEPTH = 50


class Observer:
    def __init__(self, graph: Graph) -> None:
        os.environ.update(graph.environment)
        self._context = Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = Node("observer", namespace=graph.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._adaptation_parameters = self.node.create_client(SetParameters, "adaptation/set_parameters")
        self._clients: dict[str, Any] = {}
        self.board = ReportBoard()
        self.events: list[EpisodeEvent] = []
        self.subscribe(messages.REPORT, lambda text: self.board.post(REPORT.validate_json(text.data), time.monotonic()))
        self.subscribe(messages.EPISODE, lambda text: self.events.append(EpisodeEvent.model_validate_json(text.data)))

    def subscribe(self, topic: messages.Topic, callback: Callable[[Any], None]) -> None:
        self.node.create_subscription(topic.message_type, topic.name, callback, topic.qos(depth=QUEUE_DEPTH))

    def enable_adaptation(self) -> None:
        enabled = Parameter("enabled", value=True).to_parameter_msg()
        self._adaptation_parameters.call_async(SetParameters.Request(parameters=[enabled]))

    def call(self, service: str, patience_s: float = 30.0) -> str:
        """A `Trigger` service's answer. Its refusal is raised."""
        answer = self._answer(Trigger, service, Trigger.Request(), patience_s)
        if not answer.success:
            raise RobotError(answer.message)
        return str(answer.message)

    def set_parameter(self, node: str, name: str, value: object, patience_s: float = 30.0) -> None:
        """Its refusal is raised."""
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        (result,) = self._answer(SetParameters, f"{node}/set_parameters", request, patience_s).results
        if not result.successful:
            raise RobotError(result.reason)

    def _answer(self, service_type: Any, service: str, request: Any, patience_s: float) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(service_type, service)
        client = self._clients[service]
        if client.wait_for_service(patience_s):
            future = client.call_async(request)
            self._executor.spin_until_future_complete(future, patience_s)
            if future.result():
                return future.result()
        raise RobotError(f"{service} does not answer.")

    def spin_once(self) -> None:
        self._executor.spin_once(0.1)

    def spin_until(self, deadline_s: float) -> None:
        """On the monotonic clock."""
        while (left_s := deadline_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
