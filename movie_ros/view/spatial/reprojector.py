"""The 3D corrector's work on one frame: check the inputs, find the pose, re-project, and look at what else changed."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from movie_ros.core.errors import FrameError
from movie_ros.view.geometry import IDENTITY, Floats, Matrix, Picture, Size, resized, shrunk, size_of
from movie_ros.view.spatial.arm import SPACING_M, Shell
from movie_ros.view.spatial.fitting import Fit, Fitter
from movie_ros.view.spatial.inputs import PLAINLY_ALIGNED, PLAINLY_UNALIGNED, UNALIGNED, alignment, nearness_of
from movie_ros.view.spatial.locating import BELIEVED_EACH, FAR_STEPS_PX, PoseTracker
from movie_ros.view.spatial.masks import recoloured
from movie_ros.view.spatial.objects import Objects
from movie_ros.view.spatial.outlook import Outlook, outlook_of
from movie_ros.view.spatial.pinhole import Camera, Pose
from movie_ros.view.spatial.recalling import Recall
from movie_ros.view.spatial.reprojection import Plan, Solid, cleaned, planned, rendered
from movie_ros.view.spatial.sight import Sight
from movie_ros.view.spatial.splatting import drawn
from movie_ros.view.spatial.workcell import Workcell

HOME_WITHIN_PX = 0.75  # as from pictures alone
RETURN_RATIO = 0.8  # of that, to count as home again: a camera on the line must not flicker
LOOK_EVERY_FRAMES = 5  # at the slow things: the depth's alignment, and the outlook
LOOKS = 3  # whose median decides
DEPTH_AGREES_FROM = 0.75  # of its usual share
ARM_FOUND_FROM = 0.8  # of the outline's usual share
NO_DEPTH = "The depth is missing, and the reference was made with it."
NO_JOINTS = "The joints are missing, and the reference was made with the arm's URDF."
ARM_ASTRAY = "The URDF does not fit the joints: the arm in the picture has another shape. Check their order and signs."


@dataclass(frozen=True)
class Reprojected:
    picture: Picture
    camera: Camera
    pose: Pose  # in the training camera's frame
    zoom: float
    shift_px: float
    flat_warp: Matrix  # from the frame to the training view: the homography that is nearest for the backdrop's middle
    at_home: bool
    exact: bool  # whether the depth of the arm was known
    unseen_share: float
    outlook: Outlook


class Reprojector:
    def __init__(self, cell: Workcell, *, wait: bool) -> None:
        self.cell = cell
        self.fitter = Fitter(cell)
        self._tracker = PoseTracker(self.fitter, wait=wait)
        self._backdrop = cell.backdrop
        self._objects = Objects(cell)
        self._recall = Recall(cell)
        self._frames = 0
        self._at_home = True
        self._usual_alignment = alignment(self.fitter.landmarks.picture, cell.nearness) or PLAINLY_ALIGNED
        self._unaligned: deque[bool] = deque(maxlen=LOOKS)
        self._arm_misses: deque[bool] = deque(maxlen=LOOKS)
        self._arm_astray = False
        self._outlook: Outlook | None = None

    def sight(
        self, frame: Picture, depth_m: Any, joints: Any, window: tuple[slice, slice]
    ) -> tuple[Sight | None, str | None]:
        """What can be used of a frame's inputs, and what is wrong with the rest. None for a picture alone."""
        self._frames += 1
        picture = shrunk(frame[window], self.cell.home.size)
        faults = [ARM_ASTRAY] if self._arm_astray else []
        nearness = arm = None
        try:
            nearness = self._nearness(picture, size_of(frame), depth_m, window)
        except FrameError as error:
            faults.append(str(error))
        try:
            arm = self._arm(joints)
        except FrameError as error:
            faults.append(str(error))
        usable = nearness is not None or arm is not None
        return Sight(picture, nearness, arm, self.cell.palette) if usable else None, " ".join(faults) or None

    def reprojected(self, frame: Picture, sight: Sight) -> Reprojected | None:
        """None while the pose is lost."""
        cell = self.cell
        by_depth_alone = self._arm_astray and sight.nearness is not None
        fit = self._tracker.locate(replace(sight, arm=None) if by_depth_alone else sight)
        if fit is None:
            self._outlook = None
            return None
        sight = replace(sight, light=self._tracker.light)
        within_px = HOME_WITHIN_PX * (1.0 if self._at_home else RETURN_RATIO)
        self._at_home = self.fitter.shift_px(fit.camera) < within_px
        camera = cell.home if self._at_home else fit.camera
        picture = frame
        plan = None
        if not self._at_home:
            plan = self._planned(replace(sight, arm=None) if self._arm_astray else sight, camera)
            if size_of(self._backdrop) != size_of(frame):
                self._backdrop = resized(cell.backdrop, size_of(frame))
            picture = rendered(frame, plan, cell, camera, self._backdrop, sight.light)
            self._recall.complete(picture, plan, self.fitter.landmarks.picture)
        else:
            self._recall.forget()
            self._objects.forget()
        if self._outlook is None or self._look_is_due:
            self._outlook = self._looked(sight, fit, plan or self._planned(sight, camera), picture)
        unseen_share = float((plan.out_of_sight | plan.hidden).mean()) if plan else 0.0
        exact = sight.nearness is not None or not self._arm_astray
        return Reprojected(
            picture=picture,
            camera=camera,
            pose=cell.home.from_world @ camera.pose,
            zoom=camera.lens.focal_x_px / cell.home.lens.focal_x_px,
            shift_px=self.fitter.shift_px(camera),
            flat_warp=self._flat_warp(camera),
            at_home=self._at_home,
            exact=exact,
            unseen_share=unseen_share,
            outlook=self._outlook,
        )

    def close(self) -> None:
        self._tracker.close()

    @property
    def _look_is_due(self) -> bool:
        return self._frames % LOOK_EVERY_FRAMES == 1

    def _nearness(self, picture: Picture, size: Size, depth_m: Any, window: tuple[slice, slice]) -> Floats | None:
        if not self.cell.has_depth:
            return None
        if depth_m is None:
            raise FrameError(NO_DEPTH)
        nearness = nearness_of(depth_m, size, self.cell.home.size, window)
        if self._look_is_due and (aligned := alignment(picture, nearness)):
            doubtful = aligned < PLAINLY_ALIGNED and self._only_depth_disagrees(picture, nearness)
            self._unaligned.append(aligned < PLAINLY_UNALIGNED * self._usual_alignment or doubtful)
        if 2 * sum(self._unaligned) > len(self._unaligned):
            raise FrameError(UNALIGNED)
        return nearness

    def _only_depth_disagrees(self, picture: Picture, nearness: Floats) -> bool:
        by_picture = Sight(picture, None, None, None, self._tracker.light)
        sights = by_picture, replace(by_picture, nearness=nearness)
        (edges, _, _), (_, _, depth) = (self.fitter.judged(one, self._tracker.camera).relative_shares for one in sights)
        return (depth or 0.0) < DEPTH_AGREES_FROM <= (edges or 0.0)

    def _arm(self, joints: Any) -> Shell | None:
        if not self.cell.arm:
            return None
        if joints is None:
            raise FrameError(NO_JOINTS)
        return self.cell.arm.posed(self.cell.arm.positions(joints))

    def _planned(self, sight: Sight, camera: Camera) -> Plan:
        seen = None if sight.nearness is None else cleaned(sight.nearness)
        if not (sight.arm and self.cell.shading):
            return planned(self.cell, camera, seen, None, None)
        arm = Solid(
            drawn(camera, sight.arm.points_m, SPACING_M),
            sight.arm.points_m,
            self.cell.shading.colours(sight.arm.normals),
        )
        if camera is self.cell.home:
            objects = None
        elif seen is None:
            objects = self._objects.standing(sight.picture, self.fitter.landmarks.picture, camera, arm.nearness)
        else:
            objects = self._objects.filled(sight.picture, seen, camera, arm.nearness)
        return planned(self.cell, camera, seen, arm, objects)

    def _flat_warp(self, camera: Camera) -> Matrix:
        now_px, then_px = (one.project(self.fitter.middle_m)[0].T for one in (camera, self.cell.home))
        warp, _ = cv2.findHomography(now_px, then_px)
        return IDENTITY if warp is None else np.asarray(warp, np.float64)

    def _looked(self, sight: Sight, fit: Fit, plan: Plan, picture: Picture) -> Outlook:
        cell = self.cell
        light = sight.light
        small = sight.picture if self._at_home else shrunk(picture, cell.home.size)
        foreign = recoloured(small, self.fitter.landmarks.picture)
        travel_m = float(np.linalg.norm(fit.camera.position_m - cell.home.position_m))
        base_moved = self._base_moved(sight, fit)
        outlook = outlook_of(
            cell, plan, foreign, light, travel_m, measured=sight.nearness is not None, base_moved=base_moved
        )
        self._arm_misses.append(base_moved is None and outlook.change != "occluded")
        self._arm_astray = sum(self._arm_misses) == LOOKS
        return outlook

    def _base_moved(self, sight: Sight, fit: Fit) -> bool | None:
        """Whether the arm is somewhere else than the backdrop says. None if it is nowhere to be found."""
        if not sight.arm:
            return False
        share = (self.fitter.judged(sight, fit.camera) if self._arm_astray else fit).relative_shares[1]
        if share is None or share >= BELIEVED_EACH:
            return False
        elsewhere = self.fitter.fit(sight, fit.camera, FAR_STEPS_PX, by_backdrop=False).relative_shares[1]
        return True if elsewhere and elsewhere >= ARM_FOUND_FROM else None
