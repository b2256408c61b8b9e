"""Pairs the loop's topics into transitions, on the receiving thread, for the learning thread to take."""

import queue
import time
from contextlib import suppress

from sensor_msgs.msg import Image, JointState, Joy

from movie_ros.core.errors import ConfigError
from movie_ros.core.pairing import Pairing, Transition
from movie_ros.model.config import ModelConfig
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode

QUEUE_DEPTH = 200


class TransitionFeed:
    def __init__(self, node: ReportingNode, config: ModelConfig) -> None:
        self._node = node
        self._config = config
        self._pairing = Pairing(config.observation, config.action)
        self.transitions: queue.Queue[Transition] = queue.Queue(QUEUE_DEPTH)
        self.first_frame_s: float | None = None
        node.subscribe(messages.CAMERA_IMAGE, self._on_image, QUEUE_DEPTH)
        node.subscribe(messages.ROBOT_STATE, self._on_state, QUEUE_DEPTH)
        node.subscribe(messages.APPLIED_ACTION, self._on_applied_action, QUEUE_DEPTH)

    def _on_image(self, message: Image) -> None:
        self.first_frame_s = self.first_frame_s or time.monotonic()
        try:
            frame = messages.frame_of(message, self._config.observation.frame_shape)
        except ConfigError as error:
            self._node.get_logger().warning(f"Dropping a frame. {error}", throttle_duration_sec=5.0)
            return
        self._pairing.add_frame(messages.stamp_ns(message), frame)
        self._hand_over()

    def _on_state(self, message: JointState) -> None:
        if (state := messages.state_of(message, self._config.observation.state_names)) is not None:
            self._pairing.states.add(messages.stamp_ns(message), state)
            self._hand_over()

    def _on_applied_action(self, message: Joy) -> None:
        if (action := messages.action_of(message, self._config.action.size)) is not None:
            self._pairing.applied_actions.add(messages.stamp_ns(message), action)
            self._hand_over()

    def _hand_over(self) -> None:
        for transition in self._pairing.transitions():
            if self._node.active:
                with suppress(queue.Full):
                    self.transitions.put_nowait(transition)
