"""What all our nodes share: parameters, topics and the report."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException, NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from std_srvs.srv import Trigger

from movie_ros.adaptation.settings import RunSettings, resolve_settings
from movie_ros.core import reports
from movie_ros.core.board import ReportBoard
from movie_ros.core.errors import ConfigError, MovieRosError
from movie_ros.core.settings import split_list
from movie_ros.model.config import ModelConfig
from movie_ros.ros import messages

Value = TypeVar("Value", str, int, float, bool)
Number = TypeVar("Number", int, float)
Stopping = Callable[[], bool]
POLL_S = 0.1  # how soon an idle node notices a signal


class ServingNode(Node):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)

    def run(self, stopping: Stopping) -> None:
        while not stopping():
            self.spinner.spin_once(POLL_S)

    def parameter(self, name: str, default: Value, description: str, *, read_only: bool = True) -> Value:
        descriptor = ParameterDescriptor(description=description, read_only=read_only)
        try:
            value: Value = self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException:
            raise ConfigError(f"Parameter {name!r} must be of type {type(default).__name__}.") from None
        return value

    def ranged_parameter(self, name: str, default: Number, limits: tuple[Number, Number], description: str) -> Number:
        value = self.parameter(name, default, f"{description} From {limits[0]} to {limits[1]}.")
        if not limits[0] <= value <= limits[1]:
            raise ConfigError(f"Parameter {name!r} must be from {limits[0]} to {limits[1]}, not {value}.")
        return value

    def method_and_settings(self, config: ModelConfig) -> tuple[str, RunSettings]:
        method = self.parameter("method", "live", "The adaptation method of this run.")
        text = self.parameter("settings", "", "Method and planner settings, as key=value,key=value.")
        return method, resolve_settings(method, config.planner, split_list(text))

    def publisher(self, topic: messages.Topic) -> Publisher:
        return self.create_publisher(topic.message_type, topic.name, topic.qos())

    def subscribe(
        self, topic: messages.Topic, callback: Callable[[Any], None], depth: int | None = None
    ) -> Subscription:
        return self.create_subscription(topic.message_type, topic.name, callback, topic.qos(depth))

    def listen(self, message_type: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile) -> None:
        """To a topic that the user named."""
        try:
            self.create_subscription(message_type, topic, callback, qos)
        except NameValidationException as error:
            raise ConfigError(f"{topic!r} is no topic name: {' '.join(str(error).split())}") from None

    def offer(self, name: str, act: Callable[[], str]) -> None:
        """A `Trigger` service that answers with what `act` says, or with why it refused."""

        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, act()
            except MovieRosError as error:
                response.success, response.message = False, str(error)
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.create_service(Trigger, name, serve)

    def follow_reports(self) -> ReportBoard:
        board = ReportBoard()

        def post(message: Any) -> None:
            try:
                board.post(reports.REPORT.validate_json(message.data), time.monotonic())
            except ValidationError:
                self.get_logger().warning("Ignoring an unreadable report.", throttle_duration_sec=10.0)

        self.subscribe(messages.REPORT, post)
        return board


class ReportingNode(ServingNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        report_publisher = self.publisher(messages.REPORT)
        self.create_timer(
            reports.REPORT_PERIOD_S, lambda: report_publisher.publish(messages.json_message(self.report()))
        )

    def report(self) -> reports.Report:
        raise NotImplementedError


def age_s(since_s: float | None) -> float | None:
    return None if since_s is None else time.monotonic() - since_s
