"""How late a robot does what it is told, by the bags of a folder of episodes."""

from pathlib import Path

import numpy as np

from movie_ros.core.specs import ActionSpec
from movie_ros.recording.episodes import bags_in
from movie_ros.recording.playback import APPLIED, COMMANDED, stamp_ns_of, topic_messages
from movie_ros.robots.limiter import Coordinates, shortened

MAX_DELAY_STEPS = 12
MIN_COMMANDS = 100


def measured_delay_steps(folder: Path, action: ActionSpec) -> int | None:
    """From a frame to the motion that its command causes: the camera's, the nodes' and the arm's lag together.

    `None` if there are too few commands to tell. It is the delay under which they differ least from the motion.
    """
    misses = np.zeros(MAX_DELAY_STEPS + 1)
    commands = 0
    for bag in bags_in(folder):
        rows: dict[str, list[list[float]]] = {COMMANDED: [], APPLIED: []}
        for name, message in topic_messages(bag, tuple(rows), None, lambda _: None):
            if len(message.axes) == action.size and np.isfinite(message.axes).all():
                rows[name].append([stamp_ns_of(message) / 1e9, *message.axes[action.capped]])
        if not all(rows.values()):
            continue
        commanded, applied = (np.array(sorted(rows[name])) for name in (COMMANDED, APPLIED))
        if action.max_change_per_step:
            commanded[:, 1:] = _ramped(commanded[:, 1:], action.max_change_per_step)
        commands += len(commanded)
        for steps in range(len(misses)):
            middles_s = commanded[:, 0] + (steps + 0.5) * action.period_s
            moved = np.stack([np.interp(middles_s, applied[:, 0], axis) for axis in applied.T[1:]], 1)
            misses[steps] += np.square(moved - commanded[:, 1:]).sum()
    return int(misses.argmin()) if commands >= MIN_COMMANDS else None


def _ramped(commands: Coordinates, max_change: float) -> Coordinates:
    """As the acceleration cap leaves them. A planner keeps to that cap, so its lag is no part of the delay."""
    ramped = commands.copy()
    for step in range(1, len(ramped)):
        ramped[step] = ramped[step - 1] + shortened(ramped[step] - ramped[step - 1], max_change)
    return ramped
