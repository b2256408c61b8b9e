"""Takes the policy's place while episodes are collected: a gamepad or bounded exploration acts, and a person marks."""

import time
from functools import partial
from typing import Literal

import numpy as np
from sensor_msgs.msg import Image, Joy

from movie_ros.core.environment import Vector
from movie_ros.core.errors import RobotError
from movie_ros.core.noise import slow_noise
from movie_ros.recording.results import EpisodeEvent
from movie_ros.robots.gamepad import MARK_BUTTONS, SILENT_AFTER_S, Gamepad
from movie_ros.robots.joints import home_positions
from movie_ros.robots.limiter import shortened
from movie_ros.ros import messages
from movie_ros.ros.cell_node import CellNode
from movie_ros.ros.topic_watch import TopicWatch

# Of each axis's half range.
VELOCITY_NOISE_STD = 0.5
POSITION_NOISE_STD = 0.15


class CollectorNode(CellNode):
    def __init__(self) -> None:
        super().__init__("collector")
        self._explores = self.parameter("explore", False, "Move at random during each episode, without a gamepad.")
        joints = self.cell.joints
        size = self.action.size
        self._centre = self.action.scaled(home_positions(joints, self.action)) if joints else np.zeros(size, np.float32)
        self.seed = self.seed_parameter("Of the exploration, or of the planner's noise.")
        self._noises = slow_noise(self.seed, size, POSITION_NOISE_STD if joints else VELOCITY_NOISE_STD)
        self._pad = Gamepad(self.cell.gamepad.layout, self.action)
        pad_topic = self.cell.gamepad.topic
        self._pad_topic = TopicWatch(self).reads(
            pad_topic, "gamepad.topic", ["sensor_msgs/msg/Joy"], silent_after_s=10 * SILENT_AFTER_S
        )
        self._episode = 0
        self._open = False
        self._actions = self.publisher(messages.POLICY_ACTION)
        self._events = self.publisher(messages.EPISODE)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image)
        self.listen(Joy, pad_topic, self._on_pad, messages.ANY_SENSOR_QUEUED)
        for mark in MARK_BUTTONS:
            self.offer(f"collect/{mark}", partial(self._mark, mark))

    def _on_image(self, image: Image) -> None:
        if self._explores:
            action = (self._centre + next(self._noises)).clip(-1, 1) if self._open else None
        elif refusal := self._pad_topic.problem() or self._pad.refusal:
            self.say_once(refusal)
            action = None
        else:
            action = self._pad.action(time.monotonic())
            action = self._unsteered_action(image) if action is None else action
        if action is not None and self.action.max_norm:
            capped = self.action.capped
            action = action.copy()
            action[capped] = shortened(action[capped].astype(float), self.action.max_norm)
        self._actions.publish(messages.action_message(action, image.header))

    def _unsteered_action(self, image: Image) -> Vector | None:
        """While the dead man's button is not held."""
        return None

    def _on_pad(self, pad: Joy) -> None:
        self._pad_topic.heard()
        for mark in self._pad.hear(pad.axes, pad.buttons, time.monotonic()):
            try:
                self.get_logger().info(self._mark(mark))
            except RobotError as error:
                self.get_logger().warning(str(error))

    def _mark(self, mark: str) -> str:
        if self._open == (mark == "start"):
            raise RobotError("An episode is open. Mark how it ended first." if self._open else "Mark a start first.")
        event: Literal["start", "end", "discard"] = (
            "start" if mark == "start" else "discard" if mark == "discard" else "end"
        )
        marked = EpisodeEvent(
            episode=self._episode,
            event=event,
            stamp_ns=self.get_clock().now().nanoseconds,
            shift="none",
            success=mark == "success" if event == "end" else None,
        )
        self._events.publish(messages.json_message(marked))
        self._open = event == "start"
        self._episode += not self._open
        return f"Episode {marked.episode}: {mark}."
