"""What all our nodes share: parameters, topics and the report."""

import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterTypeException, InvalidParameterValueException, NameValidationException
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
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._said_at_s: dict[str, float] = {}

    def start(self) -> None:
        """Work that comes before `run`, and before the process lowers its priority."""

    def finish(self) -> None:
        """Saves and closes what `run` has left open, but leaves ROS's own node alone."""

    def run(self, stopping: Stopping) -> None:
        while not stopping():
            self.spinner.spin_once(POLL_S)

    def parameter(self, name: str, default: Value, description: str, *, read_only: bool = True) -> Value:
        return self._declared(name, default, ParameterDescriptor(description=description, read_only=read_only))

    def ranged_parameter(self, name: str, default: Number, limits: tuple[Number, Number], description: str) -> Number:
        descriptor = ParameterDescriptor(description=description, read_only=True)
        (low, high) = limits
        if isinstance(default, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        try:
            return self._declared(name, default, descriptor)
        except InvalidParameterValueException:
            raise ConfigError(f"Parameter {name!r} must be from {low} to {high}.") from None

    def seed_parameter(self, description: str) -> int:
        return self.ranged_parameter("seed", 0, (0, 2**31 - 1), description)

    def _declared(self, name: str, default: Value, descriptor: ParameterDescriptor) -> Value:
        try:
            if not self.has_parameter(name):  # a lifecycle node may be configured again
                self.declare_parameter(name, default, descriptor)
        except InvalidParameterTypeException:
            raise ConfigError(f"Parameter {name!r} must be of type {type(default).__name__}.") from None
        value: Value = self.get_parameter(name).value
        return value

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """On the steady clock: a timer on ROS's own would sleep through a jump of the system's time."""
        self.create_timer(period_s, callback, clock=self._steady_clock)

    def say_once(self, text: str) -> None:
        """Logs a warning when it begins, and not while it lasts."""
        now_s = time.monotonic()
        self._said_at_s = {said: at_s for said, at_s in self._said_at_s.items() if now_s - at_s < 10}
        if text not in self._said_at_s:
            self.get_logger().warning(text)
        self._said_at_s[text] = now_s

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

    def listen(self, message_type: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile) -> Subscription:
        """To a topic that the user named."""
        try:
            return self.create_subscription(message_type, topic, callback, qos)
        except NameValidationException as error:
            raise ConfigError(f"{topic!r} is no topic name: {' '.join(str(error).split())}") from None

    def offer(self, name: str, act: Callable[[], str]) -> None:
        """A `Trigger` service that answers with what `act` says, or with why it refused."""

        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success = True
                response.message = act()
            except MovieRosError as error:
                response.success = False
                response.message = str(error)
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.create_service(Trigger, name, serve)

    def follow_reports(self, then: Callable[[], None] = lambda: None) -> ReportBoard:
        """`then` is called after each report has been posted."""
        board = ReportBoard()

        def post(message: Any) -> None:
            try:
                board.post(reports.REPORT.validate_json(message.data), time.monotonic())
            except ValidationError:
                self.get_logger().warning("Ignoring an unreadable report.", throttle_duration_sec=10.0)
            else:
                then()

        self.subscribe(messages.REPORT, post)
        return board


class ReportingNode(ServingNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._report_publisher = self.publisher(messages.REPORT)
        self._reporting = threading.Lock()  # or one thread's older report could follow another's newer one
        self.instance = uuid.uuid4().hex[:8]
        self.every(reports.REPORT_PERIOD_S, self.send_report)
        self.active = True

    def report(self) -> reports.Report:
        raise NotImplementedError

    def send_report(self) -> None:
        with self._reporting:
            self.send(self.report())

    def send(self, report: reports.Report) -> None:
        signed = report.model_copy(update={"instance": self.instance, "active": self.active})
        self._report_publisher.publish(messages.json_message(signed))


def age_s(since_s: float | None) -> float | None:
    return None if since_s is None else time.monotonic() - since_s
