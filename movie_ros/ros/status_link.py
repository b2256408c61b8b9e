"""How the REST routes reach the other nodes. The routes call in from the server's threads."""

import io
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image as Pillow
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from movie_ros.api.answers import Outcome
from movie_ros.api.app import CONTROLS, PictureName
from movie_ros.core.board import STALE_AFTER_S
from movie_ros.core.errors import ConfigError
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode

ANSWER_S, FIRST_PICTURE_S, GLANCE_S = 10.0, 1.5, 0.02
WATCHED_FOR_S = 10.0  # after the last request: the policy draws its picture only for a subscriber
PICTURES = {"camera": messages.CAMERA_IMAGE, "corrected": messages.POLICY_IMAGE}


class StatusLink:
    def __init__(self, node: ServingNode, training_view: Path) -> None:
        self._node, self._training_view = node, training_view
        self._clients = {name: node.create_client(Trigger, f"adaptation/{name}") for name in CONTROLS}
        self._camera = node.create_client(SetParameters, "camera/set_parameters")
        self._one_at_a_time = threading.Lock()
        self._subscriptions: list[Any] = []
        self._pictures: dict[str, tuple[Image, float]] = {}
        self._wanted_at_s = self._wanted_since_s = -WATCHED_FOR_S
        node.every(0.2, self._follow_demand)

    def control(self, name: str) -> Outcome | None:
        answer = self._ask(self._clients[name], Trigger.Request())
        return Outcome(success=answer.success, message=answer.message) if answer else None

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
        if time.monotonic() > self._wanted_at_s + WATCHED_FOR_S:
            self._wanted_since_s = time.monotonic()
        self._wanted_at_s = time.monotonic()
        while not (picture := self._fresh(name)) and time.monotonic() < self._wanted_since_s + FIRST_PICTURE_S:
            time.sleep(GLANCE_S)
        with suppress(ConfigError), io.BytesIO() as file:
            if picture:
                Pillow.fromarray(messages.frame_of(picture)).save(file, "png", compress_level=1)
                return file.getvalue()
        return None

    def _fresh(self, name: str) -> Image | None:
        picture, at_s = self._pictures.get(name, (None, 0.0))
        return picture if time.monotonic() - at_s < STALE_AFTER_S else None

    def _keep(self, name: str, picture: Image) -> None:
        self._pictures[name] = picture, time.monotonic()

    def _follow_demand(self) -> None:
        if time.monotonic() > self._wanted_at_s + WATCHED_FOR_S:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
        elif not self._subscriptions:
            self._subscriptions = [
                self._node.create_subscription(Image, topic.name, partial(self._keep, name), messages.ANY_SENSOR)
                for name, topic in PICTURES.items()
            ]

    def _ask(self, client: Any, request: Any) -> Any:
        deadline_s = time.monotonic() + ANSWER_S
        if not client.wait_for_service(ANSWER_S / 2):
            return None
        with self._one_at_a_time:
            future = client.call_async(request)
        while not future.done():
            if time.monotonic() > deadline_s:
                client.remove_pending_request(future)
                return None
            time.sleep(GLANCE_S)
        return future.result()
