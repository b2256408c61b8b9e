"""Refines a camera until the cell's landmarks lie on the frame's: robust Gauss-Newton, from coarse to fine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from movie_ros.view.geometry import Floats, middle_points
from movie_ros.view.spatial.arm import Shell
from movie_ros.view.spatial.landmarks import STEPS_PX, ArmView, Landmarks
from movie_ros.view.spatial.pinhole import Camera, pose_of, read_at, rotation_of
from movie_ros.view.spatial.residuals import FREEDOMS, NO_RESIDUALS, Edges, Residuals, depth_residuals, edge_residuals
from movie_ros.view.spatial.sight import Sight
from movie_ros.view.spatial.workcell import Workcell

MOST_READINGS = 4  # at one step
CONVERGED_STDS = 0.2
KERNELS_STDS = 6.0, 3.0, 1.5, 1.0  # a residual that is further off counts for ever less
# No one fit goes much further than this in a direction that nothing measures: radians, metres and log zoom.
STRIDES = np.array([0.03, 0.03, 0.03, 0.03, 0.03, 0.03, 0.03])
HIDDEN_BEHIND_M = 0.05
UNMEASURED = 1.0  # the information of a freedom that nothing measures: a radian or a metre
LEAST_USUAL_SHARE = 0.3  # chance gives as much
FEWEST_IN_SIGHT = 12  # of a kind of landmark, for its share to mean anything
MISS_COST = 1.0  # of a landmark that is in sight and disagrees, where one that agrees earns 1


class Evidence(NamedTuple):
    edges: Residuals  # the backdrop's
    outline: Residuals  # the arm's
    depth: Residuals


@dataclass(frozen=True, eq=False)
class Fit:
    camera: Camera
    evidence: Evidence  # as last read
    usual_shares: tuple[float, ...]
    information: Floats  # the inverse of the covariance of its freedoms

    @cached_property
    def shares(self) -> list[float | None]:
        """Of each kind of landmark that is in sight, how many agree. None if too few are."""
        return [float(kind.agreeing.mean()) if len(kind.errors) >= FEWEST_IN_SIGHT else None for kind in self.evidence]

    @cached_property
    def relative_shares(self) -> list[float | None]:
        """As multiples of the footage's. None too for a kind that was of no use there."""
        pairs = zip(self.shares, self.usual_shares, strict=True)
        return [None if share is None or usual < LEAST_USUAL_SHARE else share / usual for share, usual in pairs]

    @cached_property
    def quality(self) -> float:
        """The mean of those."""
        return float(np.mean([share for share in self.relative_shares if share is not None] or [0.0]))

    @cached_property
    def doubt_m(self) -> float:
        """The standard error of the camera's place."""
        information = self.information + UNMEASURED * np.eye(len(self.information))
        return math.sqrt(np.linalg.inv(information)[3:6, 3:6].trace())

    @cached_property
    def support(self) -> float:
        """To compare cameras by: it grows with what agrees, so a view of little does not win by having few misses."""
        earned = ((1 + MISS_COST) * kind.agreeing.sum() - MISS_COST * len(kind.errors) for kind in self.evidence)
        return float(sum(points / max(kind.features, 1) for points, kind in zip(earned, self.evidence, strict=True)))


def solved(residuals: Sequence[Residuals], *, zooms: bool) -> tuple[Floats, float, Floats]:
    """The change of the freedoms, the mean of what it takes from the errors, and the information."""
    freedoms = FREEDOMS if zooms else FREEDOMS - 1
    errors = np.concatenate([kind.errors[kind.found] for kind in residuals]).astype(np.float64)
    slopes = np.concatenate([kind.slopes[:freedoms, kind.found] for kind in residuals], 1).astype(np.float64)
    damping = np.diag(STRIDES[:freedoms] ** -2.0)
    left = errors
    for kernel in KERNELS_STDS:
        weighted = slopes / (1 + (left / kernel) ** 2) ** 2
        information = weighted @ slopes.T
        change = np.linalg.solve(information + damping, weighted @ errors)
        left = errors - change @ slopes
    return np.append(change, 0)[:FREEDOMS], float(np.abs(errors - left).sum() / max(len(left), 1)), information


def changed(camera: Camera, change: Floats) -> Camera:
    back = rotation_of(change[:3]).T
    moved = camera.at(camera.pose @ pose_of(back, -back @ change[3:6]))
    return moved.zoomed(math.exp(change[6])) if change[6] else moved


class Fitter:
    def __init__(self, cell: Workcell) -> None:
        self.cell = cell
        self.landmarks = Landmarks(cell)
        pixels = middle_points(cell.home.size).T.astype(np.float32)
        nearness = read_at(cell.nearness, pixels)
        usual_nearness = np.median(cell.nearness[cell.nearness > 0])
        # Of the backdrop, in the middle half of the picture.
        self.middle_m = cell.home.lift(pixels, np.where(nearness > 0, nearness, usual_nearness))

    def shift_px(self, camera: Camera, other: Camera | None = None) -> float:
        """How far apart two cameras see the picture's middle. The other is the training camera unless it is given."""
        offsets = camera.project(self.middle_m)[0] - (other or self.cell.home).project(self.middle_m)[0]
        return float(np.hypot(*offsets).mean())

    def pins(self, residuals: Residuals, camera: Camera, within_px: float) -> bool:
        """Whether these landmarks alone hold the camera where it is. One straight edge would let it slide."""
        change, _, information = solved([residuals], zooms=False)
        # With the place held, as the flat picture cannot tell it, this is the doubt of the picture's turn.
        doubt_rad = math.sqrt(np.linalg.inv(information[:3, :3] + UNMEASURED * np.eye(3))[:2, :2].trace())
        return max(doubt_rad * camera.lens.focal_x_px, self.shift_px(changed(camera, change), camera)) < within_px

    def fit(
        self,
        sight: Sight,
        camera: Camera,
        steps_px: Sequence[int] = STEPS_PX,
        *,
        zooms: bool = False,
        by_backdrop: bool = True,
    ) -> Fit:
        """Each step reaches six times its length. Unless it `zooms`, the lens stays as it is."""
        for step_px in steps_px:
            view = _View(self, sight, camera, step_px, by_backdrop=by_backdrop)
            for _ in range(MOST_READINGS):
                evidence = view.read(camera)
                change, moved_stds, information = solved(evidence, zooms=zooms)
                camera = changed(camera, change)
                if moved_stds < CONVERGED_STDS:
                    break
        return Fit(camera, evidence, self.cell.usual_shares, information)

    def judged(self, sight: Sight, camera: Camera) -> Fit:
        """What speaks for this camera as it is."""
        view = _View(self, sight, camera, 1)
        evidence = view.read(camera)
        return Fit(camera, evidence, self.cell.usual_shares, solved(evidence, zooms=False)[2])

    def light(self, sight: Sight, camera: Camera) -> Floats:
        """Each colour of the backdrop, as a multiple of the footage's."""
        pixels, _ = camera.project(self.landmarks.surface.points_m)
        inside = camera.inside(pixels)
        if inside.sum() < FEWEST_IN_SIGHT:
            return sight.light
        ratios = (read_at(sight.filmed, pixels[:, inside]) + 1.0) / (self.landmarks.colours[inside] + 1)
        return np.asarray(np.median(ratios, axis=0).clip(0.2, 5))


class _View:
    """The landmarks that cameras near one place can see."""

    def __init__(self, fitter: Fitter, sight: Sight, camera: Camera, step_px: int, *, by_backdrop: bool = True) -> None:
        self._sight = sight
        self._step_px = step_px
        self._edges = fitter.landmarks.edges[step_px]
        self._all_edges = len(self._edges.contrasts)
        self._surface = surface = fitter.landmarks.surface
        self.arm = arm = sight.arm and ArmView.of(camera, sight.arm)
        if arm:
            hidden = arm.hides(camera, np.hstack([self._edges.points_m, surface.points_m]))
            hidden |= not by_backdrop
            self._edges = self._edges.only(~hidden[: self._all_edges])
            shown = ~hidden[self._all_edges :]
            self._surface = Shell(
                np.hstack([surface.points_m[:, shown], arm.surface.points_m]),
                np.hstack([surface.normals[:, shown], arm.surface.normals]),
            )

    def read(self, camera: Camera) -> Evidence:
        sight = self._sight
        step_px = self._step_px
        shown = self._edges if sight.nearness is None else _unhidden(self._edges, camera, sight.nearness, step_px)
        edges = edge_residuals(camera, shown, sight.colours.at(step_px), step_px, self._all_edges)
        outline = depth = NO_RESIDUALS
        if self.arm:
            points = len(self.arm.outline.contrasts)
            outline = edge_residuals(camera, self.arm.outline, sight.armness.at(step_px), step_px, points)
        if sight.nearness is not None:
            depth = depth_residuals(camera, self._surface, sight.nearness, step_px, self._surface.normals.shape[1])
        return Evidence(edges, outline, depth)


def _unhidden(edges: Edges, camera: Camera, nearness: Floats, step_px: int) -> Edges:
    """Those before which the depth camera sees nothing."""
    pixels, depths_m = camera.project(edges.points_m)
    return edges.only(read_at(nearness, pixels) * (depths_m - step_px * HIDDEN_BEHIND_M) < 1)
