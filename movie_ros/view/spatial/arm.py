"""An arm's shape: points on its links, and the joints that move them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.errors import FrameError, listed
from movie_ros.view.geometry import Floats
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of

SPACING_M = 0.0075  # between neighbouring points: about two pixels of the picture that is measured
JOINT_KINDS = "fixed", "revolute", "prismatic"
LIMIT_MARGIN = 0.1  # rad, or a tenth as many metres: a joint at its stop may read a little past it


@dataclass(frozen=True)
class Joint:
    """Joint `n` moves link `n + 1`. Link 0 is the base, whose frame is the world's."""

    name: str
    kind: str
    parent: int  # a link
    origin: tuple[float, ...]  # the rows of its pose on that link
    axis: tuple[float, ...]
    limits: tuple[float, ...]  # lowest and highest, or none
    mimics: str = ""  # the joint that it follows, as `multiplier` times that one's position plus `offset`
    multiplier: float = 1.0
    offset: float = 0.0

    def pose(self, position: float) -> Pose:
        """Of the link that it moves, on its parent."""
        travel = np.multiply(self.axis, position)
        motion = pose_of(rotation_of(travel)) if self.kind == "revolute" else pose_of(None, travel)
        return np.asarray(np.reshape(self.origin, (4, 4)) @ motion)


@dataclass(frozen=True)
class Shell:
    """Points of a surface in the world, and the directions that it faces there. Both are (3, count)."""

    points_m: Floats
    normals: Floats


@dataclass(frozen=True, eq=False)
class Arm:
    joints: tuple[Joint, ...]  # each after the one that moves its parent
    order: tuple[str, ...]  # of the joints that have positions of their own, as the URDF lists them
    shell: Shell  # each point in its link's frame
    links: NDArray[np.int32]  # of each point, in rising order

    def posed(self, positions: Mapping[str, float]) -> Shell:
        """A joint with no position is at 0."""
        poses = [np.eye(4)]
        for joint in self.joints:
            position = positions.get(joint.name, 0.0)
            if joint.mimics:
                position = joint.multiplier * positions.get(joint.mimics, 0.0) + joint.offset
            poses.append(poses[joint.parent] @ joint.pose(position if joint.kind != "fixed" else 0.0))
        points_m = np.empty_like(self.shell.points_m)
        normals = np.empty_like(self.shell.normals)
        for pose, part in zip(np.array(poses, np.float32), self._parts, strict=True):
            points_m[:, part] = pose[:3, :3] @ self.shell.points_m[:, part] + pose[:3, 3:]
            normals[:, part] = pose[:3, :3] @ self.shell.normals[:, part]
        return Shell(points_m, normals)

    def positions(self, given: Any) -> dict[str, float]:
        """From a mapping by name, or a sequence in `order`. Raises `FrameError` if they cannot be this arm's."""
        if isinstance(given, Mapping):
            named = {name: given[name] for name in self.order if name in given}
            theirs = listed(list(map(str, given)))
        else:
            values = np.ravel(given).tolist()
            if len(values) > len(self.order):
                raise FrameError(f"{len(values)} joints came, and the URDF has {len(self.order)}: {self._names}.")
            named = dict(zip(self.order, values, strict=False))
            theirs = f"{len(values)} numbers"
        if missing := [name for name in self._needed if name not in named]:
            raise FrameError(f"The URDF does not fit the joints: it has {listed(missing)}, and they are {theirs}.")
        for joint in self.joints:
            if joint.name in named:
                _require_possible(joint, named[joint.name])
        return {name: float(position) for name, position in named.items()}

    @property
    def _names(self) -> str:
        return listed(self.order)

    @cached_property
    def _parts(self) -> list[slice]:
        ends = np.searchsorted(self.links, np.arange(len(self.joints) + 2)).tolist()
        return [slice(start, end) for start, end in pairwise(ends)]

    @cached_property
    def _needed(self) -> list[str]:
        """The joints that move much of the arm. Many drivers do not report a gripper's."""
        moved = np.bincount(self.links, minlength=len(self.joints) + 1)
        for child, joint in reversed(list(enumerate(self.joints, 1))):
            moved[joint.parent] += moved[child]
        large = {joint.name for joint, count in zip(self.joints, moved[1:], strict=True) if count > 0.1 * moved[0]}
        return [name for name in self.order if name in large]


def _require_possible(joint: Joint, position: Any) -> None:
    if not isinstance(position, int | float | np.number) or not math.isfinite(position):
        raise FrameError(f"The joint {joint.name} is at {position!r}, which is not a finite number.")
    unit, margin = ("radians", LIMIT_MARGIN) if joint.kind == "revolute" else ("metres", LIMIT_MARGIN / 10)
    if joint.limits and not joint.limits[0] - margin <= position <= joint.limits[1] + margin:
        raise FrameError(
            f"The URDF does not fit the joints: {joint.name} is at {position:.3g}, and its limits are "
            f"{joint.limits[0]:.3g} to {joint.limits[1]:.3g}. Give it in {unit}, or use this arm's URDF."
        )
