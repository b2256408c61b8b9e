"""Builds transitions from frames, states and applied actions by stamp, whatever order they arrive in."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from movie_ros.core.environment import Frame, Vector
from movie_ros.core.frames import BOUNDARY_PERIODS, FrameStack
from movie_ros.core.specs import ActionSpec, ObservationSpec

HISTORY = 1024
MAX_WAITING_FRAMES = 256  # ten seconds at 25 Hz, so that a silent robot does not fill the memory


@dataclass(frozen=True, eq=False)
class Observation:
    stack: Frame  # (stack, height, width, 3)
    state: Vector
    stamp_ns: int = 0


@dataclass(frozen=True, eq=False)
class Transition:
    """All that adaptation ever sees. In an unbroken run, `before` is the last transition's `after`."""

    before: Observation
    action: Vector
    after: Observation


class Timeline:
    """Recent stamped vectors, each in force until the next."""

    def __init__(self, period_ns: int) -> None:
        self._stamps_ns: list[int] = []
        self._values: list[Vector] = []
        self._period_ns = period_ns

    def add(self, stamp_ns: int, value: Vector) -> None:
        if self._stamps_ns and stamp_ns < self._stamps_ns[-1] - BOUNDARY_PERIODS * self._period_ns:
            # The clock jumped back.
            self._stamps_ns = []
            self._values = []
        place = bisect_right(self._stamps_ns, stamp_ns)
        self._stamps_ns.insert(place, stamp_ns)
        self._values.insert(place, value)
        del self._stamps_ns[:-HISTORY], self._values[:-HISTORY]

    def reaches(self, stamp_ns: int) -> bool:
        return bool(self._stamps_ns) and self._stamps_ns[-1] >= stamp_ns

    def nearest(self, stamp_ns: int) -> Vector | None:
        """The value stamped closest to `stamp_ns`, if it is within half a period."""
        place = bisect_left(self._stamps_ns, stamp_ns)
        neighbours = range(max(place - 1, 0), min(place + 1, len(self._stamps_ns)))
        best = min(neighbours, key=lambda index: abs(self._stamps_ns[index] - stamp_ns), default=None)
        if best is None or abs(self._stamps_ns[best] - stamp_ns) > self._period_ns / 2:
            return None
        return self._values[best]

    def newest(self, since_ns: int) -> Vector | None:
        """The last value, if it is no more than half a period older than `since_ns`."""
        return self._values[-1] if self.reaches(since_ns - self._period_ns // 2) else None

    def to_plan_from(self, frame_stamp_ns: int, delay_steps: int) -> Vector | None:
        """The state for a frame. A real camera is late and the joints are not.

        A hand that is fed a state as old as its frame overshoots. A model whose delay is longer than the usual step
        has measured it from its frames, and so needs the state of their time.
        """
        at_frame = self.nearest(frame_stamp_ns) if delay_steps > 1 else None
        return self.newest(frame_stamp_ns) if at_frame is None else at_frame

    def mean(self, start_ns: int, end_ns: int) -> Vector | None:
        """Time-weighted, or `None` if no recent value was in force at the start."""
        first = bisect_right(self._stamps_ns, start_ns) - 1
        last = bisect_left(self._stamps_ns, end_ns)
        if first < 0 or start_ns - self._stamps_ns[first] > BOUNDARY_PERIODS * self._period_ns:
            return None
        durations_ns = np.diff([start_ns, *self._stamps_ns[first + 1 : last], end_ns])
        return np.asarray(np.average(self._values[first:last], axis=0, weights=durations_ns), np.float32)


class Pairing:
    def __init__(self, observation: ObservationSpec, action: ActionSpec) -> None:
        self.states = Timeline(action.period_ns)
        self.applied_actions = Timeline(action.period_ns)
        self._stack = FrameStack(observation.frame_stack, action.period_ns)
        self._waiting: deque[tuple[int, Frame]] = deque(maxlen=MAX_WAITING_FRAMES)
        self._previous: tuple[int, Observation] | None = None
        self._period_ns = action.period_ns
        self._has_state = bool(observation.state)

    def add_frame(self, stamp_ns: int, frame: Frame) -> None:
        if stamp_ns == self._stack.stamp_ns:
            return
        if self._stack.stamp_ns is not None and stamp_ns < self._stack.stamp_ns:
            self._waiting.clear()
        self._stack.push(stamp_ns, frame)
        self._waiting.append((stamp_ns, self._stack.stacked()))

    def transitions(self) -> Iterator[Transition]:
        """Those completed since the last call. None spans a dropped frame or holds a non-finite number."""
        while self._waiting and self._settled(self._waiting[0][0]):
            stamp_ns, stack = self._waiting.popleft()
            state = self.states.nearest(stamp_ns) if self._has_state else np.zeros(0, np.float32)
            previous = self._previous
            self._previous = None
            if state is None or not np.isfinite(state).all():
                continue
            self._previous = stamp_ns, Observation(stack, state, stamp_ns)
            if previous and abs(stamp_ns - previous[0] - self._period_ns) < self._period_ns / 2:
                action = self.applied_actions.mean(previous[0], stamp_ns)
                if action is not None and np.isfinite(action).all():
                    yield Transition(previous[1], action, self._previous[1])

    def _settled(self, stamp_ns: int) -> bool:
        return self.applied_actions.reaches(stamp_ns) and (not self._has_state or self.states.reaches(stamp_ns))
