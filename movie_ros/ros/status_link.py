"""How the REST routes reach the other nodes. The routes call in from the server's threads."""

import io
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image as Pillow
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from movie_ros.api.answers import Outcome
from movie_ros.api.app import CONTROLS, PictureName
from movie_ros.core.board import STALE_AFTER_S, ReportBoard
from movie_ros.core.controls import BEGIN_WITHIN_S
from movie_ros.core.errors import ConfigError
from movie_ros.core.names import CAMERA_NAME
from movie_ros.core.reports import AdaptationReport
from movie_ros.ros import messages
from movie_ros.ros.control_services import TIMED_CONTROL, timed_request
from movie_ros.ros.node import ServingNode

ANSWER_S = 10.0
FIRST_PICTURE_S = 1.5
RECHECK_S = 0.02
REPORTED_WITHIN_S = 0.5  # two reports and a little more
WATCHED_FOR_S = 10.0  # after the last request: the policy draws its picture only for a subscriber
PICTURES = {"camera": messages.CAMERA_IMAGE, "corrected": messages.POLICY_IMAGE}


class StatusLink:
    def __init__(self, node: ServingNode, training_view: Path, board: ReportBoard) -> None:
        self._node = node
        self._training_view = training_view
        self._board = board
        self._timed_control = node.create_client(SetParametersAtomically, TIMED_CONTROL)
        self._clients = {name: node.create_client(Trigger, f"adaptation/{name}") for name in CONTROLS}
        self._camera = node.create_client(SetParameters, "camera/set_parameters")
        self._closed = threading.Event()
        self._subscriptions: dict[str, Any] = {}
        self._pictures: dict[str, tuple[Image, float]] = {}
        self._wanted_s: dict[str, tuple[float, float]] = {}  # by topic: since when, and when last
        node.every(0.2, self._follow_demand)

    def control(self, name: str) -> Outcome | None:
        board = self._board.snapshot()
        now_s = time.monotonic()
        learner = board.latest(AdaptationReport)
        age_s = board.age_s(AdaptationReport, now_s)
        if not learner or learner.clock_s is None or age_s is None:  # a node of release 0.1.0, on another host
            answer = self._ask(self._clients[name], Trigger.Request())
            return Outcome(success=answer.success, message=answer.message) if answer else None
        # The report's time on its way can only make the deadline earlier.
        deadline_s = learner.clock_s + age_s + BEGIN_WITHIN_S
        if not (answer := self._ask(self._timed_control, timed_request(name, learner.instance, deadline_s))):
            return None

        def reported() -> bool:
            newest = self._board.latest(AdaptationReport)
            return bool(newest and newest.controls != learner.controls)

        self._wait(reported, time.monotonic() + REPORTED_WITHIN_S)  # so that the caller's next reading shows it
        return Outcome(success=answer.result.successful, message=answer.result.reason)

    def close(self) -> None:
        """Ends every wait for an answer."""
        self._closed.set()

    def set_shift(self, shift: str) -> Outcome | None:
        # ROS strings end at a NUL, and must be valid UTF-8.
        shift = shift.encode("unicode_escape").decode()
        request = SetParameters.Request(parameters=[Parameter("shift", value=shift).to_parameter_msg()])
        if not (answer := self._ask(self._camera, request)):
            return None
        (result,) = answer.results
        return Outcome(success=result.successful, message=result.reason or f"The camera's shift is now {shift}.")

    def png(self, name: PictureName) -> bytes | None:
        if name == "training":
            return self._training_view.read_bytes() if self._training_view.is_file() else None
        return self._png_of(PICTURES[name].name)

    def view_png(self, camera: str) -> bytes | None:
        return self._png_of(messages.view_preview(camera).name) if CAMERA_NAME.fullmatch(camera) else None

    def _png_of(self, topic: str) -> bytes | None:
        now_s = time.monotonic()
        since_s, last_s = self._wanted_s.get(topic, (now_s, now_s))
        since_s = now_s if now_s > last_s + WATCHED_FOR_S else since_s
        self._wanted_s[topic] = since_s, now_s
        while not (picture := self._fresh(topic)) and time.monotonic() < since_s + FIRST_PICTURE_S:
            time.sleep(RECHECK_S)
        with suppress(ConfigError), io.BytesIO() as file:
            if picture:
                Pillow.fromarray(messages.frame_of(picture)).save(file, "png", compress_level=1)
                return file.getvalue()
        return None

    def _fresh(self, topic: str) -> Image | None:
        picture, at_s = self._pictures.get(topic, (None, 0.0))
        return picture if time.monotonic() - at_s < STALE_AFTER_S else None

    def _keep(self, topic: str, picture: Image) -> None:
        self._pictures[topic] = picture, time.monotonic()

    def _follow_demand(self) -> None:
        for topic, (_, last_s) in tuple(self._wanted_s.items()):
            wanted = time.monotonic() <= last_s + WATCHED_FOR_S
            if wanted and topic not in self._subscriptions:
                keep = partial(self._keep, topic)
                self._subscriptions[topic] = self._node.create_subscription(Image, topic, keep, messages.ANY_SENSOR)
            elif not wanted and topic in self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop(topic))

    def _ask(self, client: Any, request: Any) -> Any:
        started_s = time.monotonic()
        if not self._wait(client.service_is_ready, started_s + ANSWER_S / 2):
            return None
        future = client.call_async(request)
        if not self._wait(future.done, started_s + ANSWER_S):
            client.remove_pending_request(future)
            return None
        return future.result()

    def _wait(self, condition: Callable[[], bool], deadline_s: float) -> bool:
        while not (self._closed.is_set() or time.monotonic() > deadline_s):
            if condition():
                return True
            time.sleep(RECHECK_S)
        return False
