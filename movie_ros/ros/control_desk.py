"""The adaptation node's services. The learning thread carries each one out, and the answer says what came of it."""

import queue
from collections.abc import Callable

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from movie_ros.core.errors import MovieRosError
from movie_ros.core.reports import KEPT_CONTROLS
from movie_ros.ros.node import ReportingNode


class ControlDesk:
    def __init__(self, node: ReportingNode, acts: dict[str, Callable[[], str]]) -> None:
        self._node, self._acts = node, acts
        self._requests: queue.SimpleQueue[tuple[str, Future]] = queue.SimpleQueue()
        self.outcomes: dict[int, str] = {}  # replaced whole, as another thread reads it
        # A group of their own, so that frames and reports keep flowing while an answer waits.
        self._group = MutuallyExclusiveCallbackGroup()
        for name in acts:
            node.create_service(Trigger, f"adaptation/{name}", self._server(name), callback_group=self._group)

    def work(self) -> None:
        """Call it from the learning thread."""
        while not self._requests.empty():
            name, answer = self._requests.get()
            try:
                success, message = True, self._acts[name]()
            except MovieRosError as error:
                success, message = False, str(error)
            number, outcome = max(self.outcomes, default=0) + 1, f"{name}: {message}"
            self.outcomes = dict([*self.outcomes.items(), (number, outcome)][-KEPT_CONTROLS:])
            self._node.get_logger().info(outcome)
            answer.set_result((success, message))

    def _server(self, name: str) -> Callable[..., object]:
        async def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            if not self._node.active:
                response.success, response.message = False, "The adaptation node is inactive. Activate it first."
                return response
            answer = Future(executor=self._node.spinner)
            self._requests.put((name, answer))
            response.success, response.message = await answer
            return response

        return serve
