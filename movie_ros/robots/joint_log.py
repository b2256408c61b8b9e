"""The newest position of each joint, from any number of `JointState` topics."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

JUMP = 0.15  # in radians or metres, beyond what the joint's speed allows


@dataclass(frozen=True)
class Sample:
    position: float
    stamp_ns: int
    arrived_s: float
    measured_s: float


class JointLog:
    """By name, since a topic may hold other joints, in any order. Each joint has its own age."""

    def __init__(self, max_speeds_per_s: Mapping[str, float]) -> None:
        self._max_speeds_per_s = max_speeds_per_s
        self.samples: dict[str, Sample] = {}

    def hear(
        self, names: Sequence[str], positions: Sequence[float], stamp_ns: int, arrived_s: float, measured_s: float
    ) -> str | None:
        """Returns what in the message cannot be true, if anything. A repeated stamp is no news."""
        doubt = None
        for name, position in zip(names, positions, strict=False):
            last = self.samples.get(name)
            if name not in self._max_speeds_per_s or not math.isfinite(position):
                continue
            if last:
                elapsed_s = max(arrived_s - last.arrived_s, measured_s - last.measured_s)
                if abs(position - last.position) > JUMP + self._max_speeds_per_s[name] * elapsed_s:
                    doubt = doubt or f"has {name} jumping faster than it can move"
            if not (last and stamp_ns and stamp_ns == last.stamp_ns):
                self.samples[name] = Sample(position, stamp_ns, arrived_s, measured_s)
        return doubt

    def older_than(self, names: Iterable[str], time_s: float) -> list[str]:
        """With those that have never come."""
        return [name for name in names if name not in self.samples or self.samples[name].arrived_s < time_s]
