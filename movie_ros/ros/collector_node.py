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
from movie_ros.robots.joints import home_positions
from movie_ros.robots.limiter import shortened
from movie_ros.ros import messages
from movie_ros.ros.cell_node import CellNode

# As the `joy` package numbers an Xbox pad.
STICKS = {"tcp_vx": 1, "tcp_vy": 0, "tcp_vz": 4}
MARK_BUTTONS, DEAD_MAN_BUTTON, GRIP_BUTTON = ("start", "success", "failure", "discard"), 4, 5
PAD_SILENT_AFTER_S = 0.2
VELOCITY_NOISE_STD, POSITION_NOISE_STD = 0.5, 0.15  # of each axis's half range


class CollectorNode(CellNode):
    def __init__(self) -> None:
        super().__init__("collector")
        self._explores = self.parameter("explore", False, "Move at random during each episode, without a gamepad.")
        joints, size = self.cell.joints, self.action.size
        self._centre = self.action.scaled(home_positions(joints, self.action)) if joints else np.zeros(size, np.float32)
        self._noises = slow_noise(
            self.seed_parameter("Of the exploration."), size, POSITION_NOISE_STD if joints else VELOCITY_NOISE_STD
        )
        self._pad, self._pad_at_s = Joy(), -np.inf
        self._episode, self._open = 0, False
        self._actions, self._events = self.publisher(messages.POLICY_ACTION), self.publisher(messages.EPISODE)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image)
        self.listen(Joy, "/joy", self._on_pad, messages.ANY_SENSOR_QUEUED)
        for mark in MARK_BUTTONS:
            self.offer(f"collect/{mark}", partial(self._mark, mark))

    def _on_image(self, image: Image) -> None:
        action = self._steered()
        if self._explores:
            action = (self._centre + next(self._noises)).clip(-1, 1) if self._open else None
        if action is not None and self.action.max_norm:
            action = shortened(action.astype(float), self.action.max_norm).astype(np.float32)
        self._actions.publish(messages.action_message(action, image.header))

    def _steered(self) -> Vector | None:
        if time.monotonic() - self._pad_at_s > PAD_SILENT_AFTER_S or not _pressed(self._pad, DEAD_MAN_BUTTON):
            return None
        sticks = dict(enumerate(self._pad.axes))
        gripper = -1.0 if _pressed(self._pad, GRIP_BUTTON) else 1.0
        return np.array(
            [sticks.get(STICKS[axis.name], 0.0) if axis.name in STICKS else gripper for axis in self.action.axes],
            np.float32,
        )

    def _on_pad(self, pad: Joy) -> None:
        for button, mark in enumerate(MARK_BUTTONS):
            if _pressed(pad, button) and not _pressed(self._pad, button):
                try:
                    self.get_logger().info(self._mark(mark))
                except RobotError as error:
                    self.get_logger().warning(str(error))
        self._pad, self._pad_at_s = pad, time.monotonic()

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


def _pressed(pad: Joy, button: int) -> bool:
    return button < len(pad.buttons) and bool(pad.buttons[button])
