"""What else has changed besides the camera, and how much of the work area the corrected picture lacks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.core.names import Change
from movie_ros.view.geometry import Floats
from movie_ros.view.spatial.masks import grown, raised, without_specks
from movie_ros.view.spatial.pinhole import Mask
from movie_ros.view.spatial.reprojection import Plan
from movie_ros.view.spatial.workcell import Workcell

# Shares of the work area.
MOST_OUT_OF_SIGHT = 0.2
MOST_HIDDEN = 0.35  # an arm that is seen from the side hides up to a quarter
OCCLUDED_FROM = 0.12  # more than the footage's objects ever covered
RESURFACED_FROM = 0.8  # it is the surface itself that has changed
# Shares of the picture.
NEW_THINGS_FROM = 0.002
NEW_BACKGROUND_FROM = 0.15
# From elsewhere the camera sees sides of things that the reference has not, which are not new things.
NEW_THINGS_WITHIN_M = 0.05
TINT_FROM = 0.2  # the log ratio between the gains of two colours. Daylight's drift reaches 0.16.

CONCERNS: dict[Change, str] = {
    "base_moved": "The arm is not where its joints put it on the bench: the robot's base has moved. Put it back.",
    "scene_changed": "The scene or its light is not that of the reference, which the corrector does not undo.",
    "occluded": "Something stands between the camera and the work area. Take it away.",
}


@dataclass(frozen=True)
class Outlook:
    out_of_sight_share: float  # of the work area lies outside the camera's picture
    hidden_share: float  # of it is behind something, and is not in the training view
    change: Change | None = None

    @property
    def usable(self) -> bool:
        """Whether a robot may move. What its own arm hides does not hold it, as it would then stay hidden."""
        return self.change not in ("base_moved", "occluded") and self.out_of_sight_share <= MOST_OUT_OF_SIGHT

    @property
    def concern(self) -> str | None:
        """Why a policy may fail on this picture, though the camera's pose is known."""
        if self.change:
            return CONCERNS[self.change]
        if self.out_of_sight_share > MOST_OUT_OF_SIGHT:
            return "Too much of the work area is out of the camera's sight. Aim the camera at it again."
        if self.out_of_sight_share + self.hidden_share > MOST_HIDDEN:
            return "Too much of the work area is hidden from where the camera is. Put the camera back."
        return None


def outlook_of(
    cell: Workcell,
    plan: Plan,
    foreign: Mask,
    light: Floats,
    travel_m: float,
    *,
    measured: bool,
    base_moved: bool | None,
) -> Outlook:
    """`foreign` is where the corrected picture is unlike the backdrop. `measured` says whether the plan had depth."""
    area = cell.work_area
    foreign = without_specks(foreign & ~grown(plan.arm, 2) & ~plan.out_of_sight & ~plan.hidden)
    hidden_share = float(plan.hidden[area].mean())
    covered_share = float(foreign[area].mean()) - cell.usual_cover
    if measured:
        in_front = (foreign & raised(plan.nearness, cell.nearness))[area].mean() - cell.usual_cover
        occluded = in_front > OCCLUDED_FROM
    else:
        occluded = OCCLUDED_FROM < covered_share < RESURFACED_FROM - cell.usual_cover

    change: Change | None = None
    if occluded:
        change = "occluded"
        hidden_share = min(hidden_share + covered_share, 1.0)
    elif base_moved:
        change = "base_moved"
    elif covered_share + cell.usual_cover > RESURFACED_FROM or _scene_changed(cell, plan, foreign, light, travel_m):
        change = "scene_changed"
    return Outlook(round(float(plan.out_of_sight[area].mean()), 3), round(hidden_share, 3), change)


def _scene_changed(cell: Workcell, plan: Plan, foreign: Mask, light: Floats, travel_m: float) -> bool:
    if math.log(light.max() / light.min()) > TINT_FROM or (foreign & ~cell.ever_moved).mean() > NEW_BACKGROUND_FROM:
        return True
    if travel_m > NEW_THINGS_WITHIN_M:
        return False
    _, things = cv2.connectedComponents(foreign.astype(np.uint8))
    by_arm = grown(plan.arm, 4) if plan.arm.any() else cell.ever_moved
    usual = np.unique(things[by_arm | cell.work_area])  # what the arm holds and works on, wherever that reaches to
    return bool((foreign & ~np.isin(things, usual)).mean() > NEW_THINGS_FROM)
