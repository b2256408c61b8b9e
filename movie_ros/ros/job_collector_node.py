"""Collects the jobs that a model does. The person marks them, and takes over while the dead man's button is held."""

import gc

import torch
from sensor_msgs.msg import Image, JointState

from movie_ros.control.controller import Controller
from movie_ros.core.environment import Vector
from movie_ros.core.pairing import Timeline
from movie_ros.model.folder import load_model
from movie_ros.ros import messages
from movie_ros.ros.collector_node import CollectorNode


class JobCollectorNode(CollectorNode):
    def __init__(self) -> None:
        super().__init__()
        torch.set_num_threads(1)
        self._controller = Controller(load_model(self.model_folder), seed=self.seed)
        self._states = Timeline(self.action.period_ns)
        self.subscribe(messages.ROBOT_STATE, self._on_state)
        gc.freeze()

    def _unsteered_action(self, image: Image) -> Vector | None:
        stamp_ns = messages.stamp_ns(image)
        state = self._states.to_plan_from(stamp_ns, self.action.delay_steps)
        if not self._open or (self.observation.state_is_input and state is None):
            return None
        return self._controller.act(stamp_ns, messages.frame_of(image, self.observation.frame_shape), state)

    def _on_state(self, message: JointState) -> None:
        if (state := messages.state_of(message, self.observation.state_names)) is not None:
            self._states.add(messages.stamp_ns(message), state)
