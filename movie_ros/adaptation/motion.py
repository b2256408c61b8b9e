"""Whether the robot moved. A still robot says nothing about the view: any constant latent predicts it."""

import numpy as np

from movie_ros.adaptation.buffer import Span
from movie_ros.core.specs import ActionSpec, Axis

# Both keep a controller's dither at its goal, and sensor noise, from counting as motion.
MOVING_ABOVE = 0.15  # the norm of an action in [-1, 1], as a mean over the span
STATE_MOVING_ABOVE = 0.03  # the norm of the state's change in a step, in its own units


def shows_motion(span: Span, action: ActionSpec) -> bool:
    if action.stop == "zero":
        return _mean_speed(span, action) > MOVING_ABOVE
    # Position targets say where the robot is, not how fast it goes.
    first = span[0]
    last = span[-1]
    if len(first.before.state):
        return float(np.linalg.norm(last.after.state - first.before.state)) > STATE_MOVING_ABOVE * len(span)
    return len(span) == 1 or float(np.linalg.norm(last.action - first.action)) > MOVING_ABOVE


def _mean_speed(span: Span, action: ActionSpec) -> float:
    actions = np.array([step.action for step in span])
    # A gripper is at rest wherever it is held, and any other axis at zero.
    grippers = [_is_gripper(axis) for axis in action.axes]
    zero_velocity = action.scaled(np.zeros(action.size)).clip(-1, 1)
    at_rest = np.where(grippers, actions[0], zero_velocity)
    return float(np.linalg.norm(actions - at_rest, axis=1).mean())


def _is_gripper(axis: Axis) -> bool:
    return "grip" in axis.name or axis.name == "closing"
