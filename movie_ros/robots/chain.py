"""The kinematics of any arm: the joints of its URDF, from the base to the tool."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

import cv2
import numpy as np

from movie_ros.core.errors import ConfigError, suggestion
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings
from movie_ros.robots.urdf_tree import (
    Tree,
    attributes,
    mesh_file,
    number,
    refusing_urdf,
    rotation_of_rpy,
    tree_of,
    urdf_bytes,
)
from movie_ros.view.geometry import Matrix
from movie_ros.view.spatial.arm import Joint
from movie_ros.view.spatial.pinhole import Pose, inverted, pose_of, separation

MIN_JOINTS = 3
USUAL_TOP_SPEED_PER_S = 6.0  # for a joint whose URDF gives none
RANGE_MARGIN = 0.05  # a joint at its stop may read a little past it
SLIDE_M_PER_RAD = 0.1  # what a setting in radians means for a joint that slides
TURN_DAMPING = 0.02
# Two descriptions of one arm, such as the nominal and the calibrated, differ by less.
AGREEING_M = 0.01
AGREEING_DEG = 3.0
COMPARED_POSTURES = 8
POINTING_DOWN_RPY_RAD = math.pi, 0.0, 0.0
PLACE_CHANNELS = "tcp_x", "tcp_y", "tcp_z"
TURN_CHANNELS = "tcp_rx", "tcp_ry", "tcp_rz"


def rotation_vector_rad(rotation: Matrix) -> Coordinates:
    return np.asarray(cv2.Rodrigues(rotation)[0].ravel(), np.float64)


class Chain:
    """Poses are in the frame of `arm.frame_id`. Positions are in the order of `joint_names`."""

    def __init__(self, tree: Tree, settings: ArmSettings) -> None:
        """Raises `ValueError` with what is wrong."""
        self._tree = tree
        self._settings = settings
        self._base, self._joints = self._between("arm.tool_link", settings.tool_link)
        moving = [joint for joint in self._joints if joint.kind != "fixed"]
        if mimics := [joint.name for joint in moving if joint.mimics]:
            raise ValueError(f"the joint {mimics[0]} mimics another. Name an arm.tool_link that comes before it")
        if len(moving) < MIN_JOINTS:
            raise ValueError(
                f"{len(moving)} joints lie between {settings.frame_id} and {settings.tool_link}, "
                f"and an arm needs {MIN_JOINTS}. Check arm.frame_id and arm.tool_link"
            )
        self.joint_names = [joint.name for joint in moving]
        self.low, self.high = np.array([joint.limits or (-np.inf, np.inf) for joint in moving]).T
        self.slides = np.array([joint.kind == "prismatic" for joint in moving])
        limits = {joint.get("name"): attributes(joint, "limit") for joint in tree.robot.findall("joint")}
        speeds = (number(limits[name].get("velocity", "0")) for name in self.joint_names)
        self.top_speeds_per_s = np.array([speed if speed > 0 else USUAL_TOP_SPEED_PER_S for speed in speeds])
        scales = np.where(self.slides, SLIDE_M_PER_RAD, 1.0)
        self.margins = scales * settings.joint_margin_rad
        self.speeds_per_s = np.minimum(self.top_speeds_per_s, scales * settings.joint_speed_rad_s)
        self._tool = pose_of(None, settings.tool_m)
        self._home_rotation = rotation_of_rpy(settings.home_rpy_rad or POINTING_DOWN_RPY_RAD)

    def positions(self, channels: Mapping[str, float]) -> Coordinates:
        return np.array([channels[name] for name in self.joint_names])

    def tool_pose(self, positions: Coordinates) -> Pose:
        return self._walk(positions)[0]

    def channels(self, positions: Sequence[float]) -> dict[str, float]:
        """The joints, the tool's place, and the rotation vector that leads from its home orientation to its own."""
        pose = self.tool_pose(np.array(positions))
        turn_rad = rotation_vector_rad(pose[:3, :3] @ self._home_rotation.T)
        values = *positions, *pose[:3, 3].tolist(), *turn_rad.tolist()
        return dict(zip((*self.joint_names, *PLACE_CHANNELS, *TURN_CHANNELS), values, strict=True))

    def jacobian(self, positions: Coordinates) -> Matrix:
        """(6, joints): the tool's linear and then its angular velocity, for each joint at unit speed."""
        pose, axes, origins_m = self._walk(positions)
        slides = self.slides[:, None]
        linear = np.where(slides, axes, np.cross(axes, pose[:3, 3] - origins_m))
        return np.hstack([linear, axes * ~slides]).T

    def out_of_range(self, channels: Mapping[str, float]) -> str | None:
        positions = self.positions(channels)
        beyond = np.maximum(self.low - positions, positions - self.high)
        if beyond[worst := int(beyond.argmax())] < RANGE_MARGIN:
            return None
        return (
            f"{self.joint_names[worst]} is at {positions[worst]:.2f}, and its URDF allows {self.low[worst]:.2f} to "
            f"{self.high[worst]:.2f}. Jog it back in, or use this arm's own URDF."
        )

    def unlike_description(self, urdf: str, source: str) -> str | None:
        """How the driver's own URDF disagrees with ours, if it does."""
        try:
            with refusing_urdf(source):
                theirs = Chain(tree_of(urdf), self._settings)
        except ConfigError as error:
            return f"{error} It must describe the arm of the cell file."
        if theirs.joint_names != self.joint_names:
            return f"{source} moves the tool by {', '.join(theirs.joint_names)}, and our URDF by other joints."
        for posture in np.random.default_rng(0).uniform(-1, 1, (COMPARED_POSTURES, len(self.joint_names))):
            if gap := _gap(theirs.tool_pose(posture), self.tool_pose(posture)):
                return f"{source} puts the tool {gap} from where our URDF does. Use the driver's own description."
        return None

    def unlike_pose(self, told: Pose, frame: str, channels: Mapping[str, float], source: str) -> str | None:
        """How the driver's tool pose disagrees with ours. It may be that of the tool's link or of its point."""
        try:
            base, joints = self._between(f"the frame of {source}", frame or self._settings.frame_id)
        except ValueError as error:
            return f"The tool's pose cannot be checked: {error}."
        if any(joint.kind != "fixed" for joint in joints):
            return f"The tool's pose cannot be checked: {source} is in {frame}, which moves."
        theirs = base @ _at_rest(joints) @ told
        ours = self.tool_pose(self.positions(channels))
        if (gap := _gap(theirs, ours)) and _gap(theirs, ours @ inverted(self._tool)):
            return (
                f"{source} has the tool {gap} from where the URDF puts it. "
                "Check the URDF's make and calibration, arm.tool_link and arm.tool_m."
            )
        return None

    def _between(self, role: str, link: str) -> tuple[Pose, list[Joint]]:
        """The pose of the last link that the base shares with `link`, and the joints that lead on from there."""
        to_base = self._path("arm.frame_id", self._settings.frame_id)
        to_link = self._path(role, link)
        shared = sum(first is second for first, second in zip(to_base, to_link, strict=False))
        if any(joint.kind != "fixed" for joint in to_base[shared:]):
            raise ValueError(f"{link} is not carried by {self._settings.frame_id}. Set arm.frame_id to the arm's base")
        return inverted(_at_rest(to_base[shared:])), to_link[shared:]

    def _path(self, role: str, link: str) -> list[Joint]:
        links = self._tree.links
        if link not in links:
            raise ValueError(f"it has no link {link!r}, which {role} names.{suggestion(link, links)}".rstrip("."))
        path: list[Joint] = []
        place = links.index(link)
        while place:
            path.insert(0, self._tree.joints[place - 1])
            place = path[0].parent
        return path

    def _walk(self, positions: Coordinates) -> tuple[Pose, Matrix, Matrix]:
        """The tool's pose, and each moving joint's axis and origin."""
        pose = self._base
        axes: list[Coordinates] = []
        origins_m = []
        for joint in self._joints:
            pose = pose @ joint.pose(0.0 if joint.kind == "fixed" else positions[len(axes)])
            if joint.kind != "fixed":
                axes.append(pose[:3, :3] @ joint.axis)
                origins_m.append(pose[:3, 3])
        return pose @ self._tool, np.array(axes), np.array(origins_m)


def _at_rest(joints: list[Joint]) -> Pose:
    return reduce(np.matmul, (joint.pose(0.0) for joint in joints), np.eye(4))


def _gap(first: Pose, second: Pose) -> str | None:
    angle_deg, distance_m = separation(first, second)
    agree = angle_deg < AGREEING_DEG and distance_m < AGREEING_M
    return None if agree else f"{100 * distance_m:.1f} cm and {angle_deg:.0f}°"


def joint_rates(jacobian: Matrix, twist: Coordinates) -> Coordinates:
    """The linear velocity comes first. An arm with too few joints, or at a singularity, turns as nearly as it can."""
    linear, angular = jacobian[:3], jacobian[3:]
    inverse = np.linalg.pinv(linear, 1e-6)
    rates = inverse @ twist[:3]
    spare = angular - angular @ inverse @ linear
    missing = twist[3:] - angular @ rates
    return np.asarray(rates + spare.T @ np.linalg.solve(spare @ spare.T + TURN_DAMPING**2 * np.eye(3), missing))


def chain_of(urdf: bytes | str, settings: ArmSettings, source: object, folder: Path) -> Chain:
    """`source` names the URDF in errors. Its meshes must be there, and are looked for from `folder`."""
    with refusing_urdf(source):
        tree = tree_of(urdf)
        for mesh in tree.robot.iterfind("link/*/geometry/mesh"):
            mesh_file(mesh.attrib["filename"], folder)
        return Chain(tree, settings)


def read_chain(settings: ArmSettings) -> Chain:
    path = Path(settings.urdf)
    return chain_of(urdf_bytes(path), settings, path, path.resolve().parent)
