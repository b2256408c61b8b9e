"""The adaptation node's services. The learning thread carries each one out, and the answer says what came of it."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

from movie_ros.core.controls import BEGIN_WITHIN_S, ControlQueue
from movie_ros.core.reports import REPORT_PERIOD_S
from movie_ros.ros.node import ReportingNode

# A Trigger cannot say how old it is, and DDS may deliver one long after its caller gave up. This service takes a
# control's name with a deadline. Its type is the standard one that carries named values.
TIMED_CONTROL = "adaptation/timed_control"


def timed_request(name: str, instance: str, deadline_s: float) -> SetParametersAtomically.Request:
    """`deadline_s` is on the clock in the reports of that `instance`, so the hosts' clocks need not agree."""
    values = {"name": name, "instance": instance, "deadline_s": deadline_s}
    parameters = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
    return SetParametersAtomically.Request(parameters=parameters)


class ControlServices:
    def __init__(self, node: ReportingNode, acts: dict[str, Callable[[], str]]) -> None:
        self._node = node
        self._names = list(acts)
        self.queue = ControlQueue(acts, time.monotonic)
        # Each request is taken as it comes, while earlier ones wait for their answers: the queue keeps the order.
        group = ReentrantCallbackGroup()
        for name in acts:
            node.create_service(Trigger, f"adaptation/{name}", self._trigger_server(name), callback_group=group)
        node.create_service(SetParametersAtomically, TIMED_CONTROL, self._serve_timed, callback_group=group)
        node.every(REPORT_PERIOD_S, self.queue.expire)

    def _trigger_server(self, name: str) -> Callable[..., object]:
        async def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = await self._outcome(name, time.monotonic() + BEGIN_WITHIN_S)
            return response

        return serve

    async def _serve_timed(self, request: Any, response: Any) -> Any:
        values = {one.name: Parameter.from_parameter_msg(one).value for one in request.parameters}
        name = values.get("name")
        deadline_s = values.get("deadline_s")
        if not (isinstance(name, str) and name in self._names and isinstance(deadline_s, float)):
            outcome = False, f"Send instance, deadline_s and a name from: {', '.join(self._names)}."
        elif values.get("instance") != self._node.instance:
            outcome = False, "The adaptation node has started again since this was asked, so nothing was done."
        else:
            outcome = await self._outcome(name, deadline_s)
        response.result.successful, response.result.reason = outcome
        return response

    async def _outcome(self, name: str, deadline_s: float) -> tuple[bool, str]:
        if not self._node.active:
            return False, "The adaptation node is inactive. Activate it first."
        answer = Future(executor=self._node.spinner)

        def reply(success: bool, message: str) -> None:
            self._node.get_logger().info(f"{name}: {message}")
            self._node.send_report()  # so that the event is recorded now, however fast the requests come
            answer.set_result((success, message))
            self._node.spinner.wake()

        self.queue.add(name, deadline_s, reply)
        outcome: tuple[bool, str] = await answer
        return outcome
