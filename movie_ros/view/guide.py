"""Tells a person how to put a camera back."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import Picture, inverse, mapped, resized, resizing, size_of
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.pinhole import Pose, inverted, rotation_of
from movie_ros.view.turning import Turn, likeliest_focal

TOLERANCE_SHARE = 0.01  # of the picture's width: about 0.7 degrees of a usual lens, which a hand can set
TOLERANCE_CM = 2.0  # the pose is measured to about half of this
WORTH_MOVING_CM = 0.5
WORTH_TURNING_DEG = 0.2
WITHIN_TOLERANCE = "The camera is within tolerance."
PANEL_PX = 400
MIDDLE_RADIUS = 0.23  # of the width: how far the picture's middle half is from its centre, on average
LOST = "The training view is not in the picture. Uncover the camera, or aim it until the two pictures look alike."
TRAVELLED = "The camera has also left its place, which turning cannot undo: move it until near and far things line up."


@dataclass(frozen=True)
class Guidance:
    """How the camera has turned from home, as seen from behind it: right, up and anticlockwise are positive."""

    advice: str
    within_tolerance: bool = False
    pan_deg: float | None = None  # these two need a lens
    tilt_deg: float | None = None
    roll_deg: float | None = None
    zoom: float | None = None
    # With a pose: how far it has travelled, along the training camera's axes.
    right_cm: float | None = None
    up_cm: float | None = None
    forward_cm: float | None = None

    def turn_text(self) -> str:
        angles = {"pan": self.pan_deg, "tilt": self.tilt_deg, "roll": self.roll_deg}
        words = [f"{name} {angle:+.1f}°" for name, angle in angles.items() if angle is not None]
        ways = {"right": self.right_cm, "up": self.up_cm, "forward": self.forward_cm}
        words += [f"{name} {way_cm:+.1f} cm" for name, way_cm in ways.items() if way_cm is not None]
        return ", ".join([*words, f"zoom {self.zoom:.2f}"] if self.zoom else words)


def guidance(correction: Correction, reference: Reference, tolerance_px: float | None = None) -> Guidance:
    """`tolerance_px` is in the reference's pixels, as `shift_px` is."""
    if correction.motion is None or correction.shift_px is None:
        return Guidance(LOST)
    width_px = reference.size[0]
    tolerance_px = tolerance_px or TOLERANCE_SHARE * width_px
    if correction.pose is not None:
        return _guidance_by_pose(correction.pose, correction.zoom or 1.0, correction.shift_px <= tolerance_px)
    focal = reference.focal or likeliest_focal(correction.motion)
    turn = Turn.of(correction.motion, focal)
    within_tolerance = correction.state != "approximate" and correction.shift_px <= tolerance_px

    focal_px = focal * max(reference.size) / 2
    radius_px = MIDDLE_RADIUS * width_px

    def swing(angle_deg: float, verb: str, way_if_positive: str, way_if_negative: str) -> tuple[float, str]:
        slide_px = focal_px * abs(math.tan(math.radians(angle_deg)))
        amount = f"{abs(angle_deg):.1f}°" if reference.lens else f"{slide_px:.0f} px"
        return slide_px, f"{verb} it {way_if_positive if angle_deg > 0 else way_if_negative} by {amount}"

    roll_way = "clockwise" if turn.roll_deg > 0 else "anticlockwise"
    zoom_way = "out (or move it back)" if turn.zoom > 1 else "in (or move it forward)"
    # Each with the pixels that it is worth, in the order that undoes the turn.
    steps = [
        (radius_px * abs(math.radians(turn.roll_deg)), f"roll it {roll_way} by {abs(turn.roll_deg):.1f}°"),
        swing(turn.tilt_deg, "tilt", "down", "up"),
        swing(turn.pan_deg, "pan", "left", "right"),
        (radius_px * abs(math.log(turn.zoom)), f"zoom {zoom_way} by {abs(1 / turn.zoom - 1):.0%}"),
    ]
    worth_doing = [words for worth_px, words in steps if worth_px > tolerance_px / len(steps)]
    sentences = [f"From behind the camera: {', '.join(worth_doing)}."] if worth_doing else []
    if correction.state == "approximate":
        sentences.append(TRAVELLED)
    return Guidance(
        WITHIN_TOLERANCE if within_tolerance else " ".join(sentences) or "Line up the overlay.",
        within_tolerance,
        pan_deg=round(turn.pan_deg, 2) + 0.0 if reference.lens else None,  # adding 0 drops the sign of -0.0
        tilt_deg=round(turn.tilt_deg, 2) + 0.0 if reference.lens else None,
        roll_deg=round(turn.roll_deg, 2) + 0.0,
        zoom=round(turn.zoom, 3),
    )


def _guidance_by_pose(pose: Pose, zoom: float, lined_up: bool) -> Guidance:
    turn = Turn.of_rotation(pose[:3, :3].T, zoom)
    right_cm, down_cm, forward_cm = (100 * pose[:3, 3]).tolist()
    # The roll is undone first, so that the other steps are of an upright camera.
    unrolling = rotation_of((0, 0, -math.radians(turn.roll_deg)))
    across_cm, below_cm, ahead_cm = (100 * unrolling @ inverted(pose)[:3, 3]).tolist()
    steps = [
        (turn.roll_deg, "roll it {} by {:.1f}°", "clockwise", "anticlockwise", WORTH_TURNING_DEG),
        (across_cm, "move it {} by {:.1f} cm", "right", "left", WORTH_MOVING_CM),
        (below_cm, "move it {} by {:.1f} cm", "down", "up", WORTH_MOVING_CM),
        (ahead_cm, "move it {} by {:.1f} cm", "forward", "back", WORTH_MOVING_CM),
        (turn.tilt_deg, "tilt it {} by {:.1f}°", "down", "up", WORTH_TURNING_DEG),
        (turn.pan_deg, "pan it {} by {:.1f}°", "left", "right", WORTH_TURNING_DEG),
        (100 * (1 / zoom - 1), "zoom {} by {:.0f}%", "in", "out", 1.0),
    ]
    worth_doing = [
        words.format(if_positive if amount > 0 else if_negative, abs(amount))
        for amount, words, if_positive, if_negative, least in steps
        if abs(amount) > least
    ]
    within_tolerance = lined_up and math.hypot(right_cm, down_cm, forward_cm) <= TOLERANCE_CM
    advice = f"From behind the camera: {', '.join(worth_doing)}." if worth_doing else "Line up the overlay."
    figures = turn.pan_deg, turn.tilt_deg, turn.roll_deg, zoom, right_cm, -down_cm, forward_cm
    rounded = (round(figure, 2) + 0.0 for figure in figures)
    return Guidance(WITHIN_TOLERANCE if within_tolerance else advice, within_tolerance, *rounded)


def panels(frame: Picture, correction: Correction, corrector: Corrector) -> Picture:
    """Side by side and equally large: the camera's picture, the corrected one, and the overlay."""
    reference = corrector.reference
    scale = PANEL_PX / max(reference.size)
    size = round(scale * reference.size[0]), round(scale * reference.size[1])
    to_panel = resizing(reference.size, size) @ corrector.placement(size_of(frame))
    now, corrected = (
        np.asarray(cv2.warpAffine(picture, to_panel[:2], size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
        for picture in (frame, correction.frame)
    )
    return np.hstack([now, corrected, _overlay(now, correction, reference)])


def _overlay(panel: Picture, correction: Correction, reference: Reference) -> Picture:
    """The training view in magenta and the present one in green. Where they line up it is grey.

    An arrow leads from where the training view's centre is now to where it belongs.
    """
    size = size_of(panel)
    then = _evenly_lit(resized(reference.picture, size))
    picture = np.dstack([then, _evenly_lit(panel), then])
    if correction.motion is not None and correction.state != "home":
        to_pixels = reference.view_to(size_of(picture))
        centre = np.array(size) / 2
        seen_at = mapped(to_pixels @ correction.motion @ inverse(to_pixels), centre)
        start, end = (point.round().astype(int).tolist() for point in (seen_at, centre))
        for colour, thickness in (((0, 0, 0), 5), ((255, 220, 0), 2)):
            cv2.arrowedLine(picture, start, end, colour, thickness, cv2.LINE_AA, tipLength=0.2)
    return picture


def _evenly_lit(picture: Picture) -> Picture:
    """In grey, with a fixed mean and spread, so that a change of light does not tint the overlay."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray((128 + 55 * (grey - grey.mean()) / max(grey.std(), 8)).clip(0, 255), np.uint8)
