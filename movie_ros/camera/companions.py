"""The depth and the joints that belong to a picture, by their stamps."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from movie_ros.camera.decoding import require_size
from movie_ros.core.errors import FrameError

Depth = NDArray[np.float32]  # (height, width) in metres
# REP 118: 16 bits are millimetres, and floats are metres. Some drivers call the first mono16.
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
DEPTH_WITHIN_NS = 100_000_000  # an older one stands in for one that was dropped
JOINTS_WITHIN_NS = 200_000_000


def in_metres(depth: NDArray[Any]) -> Depth:
    """Whole numbers are millimetres."""
    return np.asarray(depth / np.float32(1000) if depth.dtype.kind in "iu" else depth, np.float32)


def decode_depth(message: Any) -> Depth:
    """Of a `sensor_msgs` Image."""
    if message.encoding not in DEPTH_ENCODINGS:
        raise FrameError(f"The depth's encoding is {message.encoding[:40]!r}. It must be 16UC1 or 32FC1.")
    require_size(message.width, message.height)
    sample = np.dtype((">" if message.is_bigendian else "<") + DEPTH_ENCODINGS[message.encoding])
    octets = np.frombuffer(message.data, np.uint8)
    row_bytes = message.width * sample.itemsize
    if message.step < row_bytes or len(octets) < message.height * message.step:
        raise FrameError(f"The depth's {len(octets)} bytes and step {message.step} do not fit its size.")
    rows = octets[: message.height * message.step].reshape(message.height, message.step)
    return in_metres(np.ascontiguousarray(rows[:, :row_bytes]).view(sample))


class JointHistory:
    """Each joint has its own, as an arm and its gripper may report apart."""

    def __init__(self, kept_ns: int | None = None) -> None:
        self._kept_ns = kept_ns
        self._readings: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def add(self, stamp_ns: int, names: Sequence[str], positions: Sequence[float]) -> None:
        for name, position in zip(names, positions, strict=False):
            readings = self._readings[name]
            if self._kept_ns and readings and stamp_ns < readings[-1][0] - self._kept_ns:  # the clock went back
                readings.clear()
            bisect.insort(readings, (stamp_ns, float(position)))
            if self._kept_ns and readings[0][0] < stamp_ns - 2 * self._kept_ns:
                del readings[: bisect.bisect_left(readings, (stamp_ns - self._kept_ns,))]

    def at(self, stamp_ns: int) -> dict[str, float] | None:
        """Between the two nearest readings. None unless most joints have one near that time: a gripper's may be old."""
        positions = {}
        fresh = 0
        for name, readings in self._readings.items():
            after = bisect.bisect_left(readings, (stamp_ns,))
            nearest = readings[max(after - 1, 0) : after + 1]
            offsets_ns = [at_ns - stamp_ns for at_ns, _ in nearest]
            positions[name] = float(np.interp(0, offsets_ns, [position for _, position in nearest]))
            fresh += min(map(abs, offsets_ns)) <= JOINTS_WITHIN_NS
        return positions if 2 * fresh > len(positions) else None
