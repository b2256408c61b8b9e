"""When an alignment is believed, and what it says of whether the camera turned or travelled."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.alignment import Alignment
from movie_ros.view.geometry import Matrix
from movie_ros.view.patches import Patches, Readings

TEXTURED_FROM_PATCHES = 80  # a scene with fewer is bare
# A textured scene is believed with this many agreeing corners and this share of the visible patches. The best alignment
# with another room has had half as much of either.
TEXTURED_CORNERS = 18
TEXTURED_SHARE = 0.25
# Any two edges can be laid on any two others, so a bare scene must agree nearly everywhere,
BARE_SHARE = 0.7
# unless the view is where it was before, which chance does not bring about.
UNMOVED_BARE_SHARE = 0.45
FEWEST_AGREEING = 10  # a homography can fit four by construction, and a few more by chance
LEAST_OF_ALL_PATCHES = 0.2  # so that one corner of a rich scene does not speak for all of it
MOST_DOUBT_PX = 0.8  # a fit that is less sure than this cannot promise a pixel
UNMOVED_WITHIN_PX = 1.0  # as near as a patch must be to agree
KEPT_SHARE = 0.8  # of an earlier share: the view is seen as well as it was
# A scene may change bit by bit, as when a cloth is dragged away, until this little of it is left.
LINGERING_SHARE = 0.08
LINGERING_OF_EARLIER = 0.6
LINGERING_WITHIN_PX = 0.6

# The survey follows each patch to wherever it went. It finds up to a sixth of them in another room.
FOUND_FROM_CORRELATION = 0.9
FOUND_SHARE = 0.33  # of those in sight. With this many found somewhere near, it is the same scene
FOUND_CORNERS = 25  # an edge alone is found wherever it slides to
DISPLACED_FROM_PX = 2.0  # twice the distance at which a patch still agrees
RESIDUAL_QUANTILE = 0.75  # the furthest quarter of the patches may be of the robot

# Either of these alone says that the camera has travelled, and so does three quarters of both. A true turn departs by
# 0.01 or less, and a robot that fills a quarter of the picture displaces a quarter of the patches.
TRAVELLED_DEPARTURE = 0.027
TRAVELLED_DISPLACED_SHARE = 0.42
# A bare scene shows no parallax, and some turn fits its few edges after any move. A true turn fits them more closely.
TRAVELLED_BARE_MISFIT_PX = 0.22


def textured(patches: Patches) -> bool:
    return patches.count >= TEXTURED_FROM_PATCHES


def plausible(motion: Matrix) -> bool:
    """Not mirrored, not zoomed by more than three, and with its horizon outside the reference."""
    motion = motion / motion[2, 2]
    return bool(1 / 9 < cv2.determinant(motion) < 9 and abs(motion[2, 0]) + abs(motion[2, 1]) < 1)


def believable(alignment: Alignment, *, unmoved: bool) -> bool:
    if alignment.doubt_px > MOST_DOUBT_PX or not plausible(alignment.motion):
        return False
    if textured(alignment.patches) and alignment.corners >= TEXTURED_CORNERS and alignment.share >= TEXTURED_SHARE:
        return True
    enough = alignment.support >= max(FEWEST_AGREEING, LEAST_OF_ALL_PATCHES * alignment.patches.count)
    return enough and alignment.share >= (UNMOVED_BARE_SHARE if unmoved else BARE_SHARE)


def lingers(step: Alignment, earlier_share: float) -> bool:
    """Whether what is left of a textured scene is still in its place. Too little to measure a move by can show that."""
    left = step.support >= FEWEST_AGREEING and step.share >= max(LINGERING_SHARE, LINGERING_OF_EARLIER * earlier_share)
    return left and textured(step.patches) and step.step_px < LINGERING_WITHIN_PX


def travel(alignment: Alignment, departure: float, displaced_share: float = 0.0) -> float:
    """From 1 on, the camera is taken to have left its place."""
    by_shape = float(np.hypot(departure / TRAVELLED_DEPARTURE, displaced_share / TRAVELLED_DISPLACED_SHARE))
    return by_shape if textured(alignment.patches) else max(by_shape, alignment.misfit_px / TRAVELLED_BARE_MISFIT_PX)


@dataclass(frozen=True)
class Parallax:
    """What a survey of the patches found."""

    recognised: bool  # it is this scene, though perhaps from another place. A bare one never is.
    displaced_share: float  # of the patches that were found
    residual_px: float | None  # three quarters of them are within this of their places, if it is recognised

    @classmethod
    def of(cls, survey: Readings, patches: Patches) -> "Parallax":
        found = survey.correlations > FOUND_FROM_CORRELATION
        distances_px = np.linalg.norm(survey.offsets_px[:, found], axis=0)
        displaced_share = np.count_nonzero(distances_px > DISPLACED_FROM_PX) / max(len(distances_px), 1)
        many = found.sum() >= max(FOUND_SHARE * survey.visible.sum(), LEAST_OF_ALL_PATCHES * patches.count)
        if textured(patches) and many and (found & patches.is_corner).sum() >= FOUND_CORNERS:
            return cls(True, displaced_share, float(np.quantile(distances_px, RESIDUAL_QUANTILE)))
        return cls(False, displaced_share, None)
