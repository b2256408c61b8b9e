"""Calls to other nodes whose types, or whose very packages, are known only at run time."""

import pkgutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile

from movie_ros.core.errors import ConfigError, RobotError

CALL_TIMEOUT_S = 3.0
POLL_S = 0.1


def interface(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    try:
        return pkgutil.resolve_name(f"{package}.{kind}:{name}")
    except (ImportError, AttributeError):
        raise RobotError(f"This robot needs {type_name}. Source the workspace that has {package}.") from None


class Caller:
    def __init__(self, node: Node, executor: SingleThreadedExecutor) -> None:
        self._node = node
        self._executor = executor

    def call(self, name: str, service_type: Any, fields: Mapping[str, object]) -> None:
        future = self._client(name, service_type).call_async(service_type.Request(**fields))
        if not self._answer(name, future).success:
            raise RobotError(f"{name} refused.")

    def parameters(self, service: str, names: Sequence[str]) -> dict[str, object]:
        futures = ask_parameters(self._client(service, GetParameters), names)
        for future in futures.values():
            self._answer(service, future)
        return told_parameters(futures)

    def first_message(self, message_type: Any, topic: str, qos: QoSProfile, deadline_s: float) -> Any:
        """`None` if none has come by then, on the monotonic clock."""
        heard: list[Any] = []
        try:
            self._node.create_subscription(message_type, topic, heard.append, qos)
        except NameValidationException:
            raise ConfigError(f"{topic!r} is no topic name.") from None
        while not heard and time.monotonic() < deadline_s:
            self._executor.spin_once(POLL_S)
        return heard[0] if heard else None

    def _client(self, name: str, service_type: Any) -> Any:
        client = self._node.create_client(service_type, name)
        if not client.wait_for_service(CALL_TIMEOUT_S):
            raise RobotError(f"{name} did not answer.")
        return client

    def _answer(self, name: str, future: Any) -> Any:
        self._executor.spin_until_future_complete(future, CALL_TIMEOUT_S)
        if not future.done():
            raise RobotError(f"{name} did not answer.")
        return future.result()


@contextmanager
def calling(busy: Node) -> Iterator[Caller]:
    """On a node of its own, because `busy` is serving the request that led here."""
    name = f"{busy.get_name()}_caller"
    node = Node(name, namespace=busy.get_namespace(), use_global_arguments=False, start_parameter_services=False)
    executor = SingleThreadedExecutor()
    try:
        executor.add_node(node)
        yield Caller(node, executor)
    finally:
        executor.shutdown()
        node.destroy_node()


def ask_parameters(client: Any, names: Sequence[str]) -> dict[str, Any]:
    """One request for each, since a node answers with nothing if it lacks any that a request names."""
    return {name: client.call_async(GetParameters.Request(names=[name])) for name in names}


def told_parameters(futures: Mapping[str, Any]) -> dict[str, object]:
    values = {
        name: parameter_value_to_python(one) for name, future in futures.items() for one in future.result().values
    }
    return {name: value for name, value in values.items() if value is not None}
