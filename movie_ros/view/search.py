"""Finds the view in one frame. This is the slow work that runs beside the frames."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from movie_ros.view.alignment import Aligner, Alignment
from movie_ros.view.evidence import (
    FEWEST_AGREEING,
    KEPT_SHARE,
    UNMOVED_WITHIN_PX,
    Parallax,
    believable,
    lingers,
    plausible,
    textured,
    travel,
)
from movie_ros.view.geometry import IDENTITY, Matrix, inverse, mapped, middle_points, size_of
from movie_ros.view.guessing import GUESSERS
from movie_ros.view.parallax import brought_home, surveyed
from movie_ros.view.patches import REACH_PX
from movie_ros.view.pyramid import Pyramid
from movie_ros.view.reference import Reference
from movie_ros.view.repeats import periods

# Two views this far apart that are this evenly supported, as on a tiled wall, leave the answer open.
RIVAL_APART_PX = 15.0
RIVAL_SUPPORT = 0.85
MOST_PERIODS_OFF = 8  # bounds the walk from one period to a better one
BEYOND_DOUBT_SHARE = 0.5  # twice what is believed
TURNED_AGAIN_BELOW = 0.85  # of `travel`: a camera on the line must not flicker
# Where part of the scene is exactly at home, something large has moved, unless this much of the scene has.
TRAVELLED_AT_HOME_SHARE = 0.5
COMPROMISE_KERNELS_PX = 16.0, 8.0, 6.0, 6.0
# A new compromise replaces the tracked one only past this, so that a moving robot does not shake the picture.
COMPROMISE_KEPT_WITHIN_PX = 8.0
ANCHOR_HOLDS_FROM_SHARE = 0.4  # the robot and the objects may hide the rest


@dataclass(frozen=True)
class Fix:
    """Where the view is, and what to track it by: the reference, or an *anchor*, which is the frame it was found in."""

    motion: Matrix
    exact: bool  # a turn or a zoom, which the motion undoes at every depth
    aligner: Aligner
    share: float  # of that aligner's patches agreed when the view was found
    doubt_px: float
    residual_px: float | None = None  # how far things still are from their places. A bare scene does not show it.


class Search:
    """It keeps nothing from one frame to the next, so any thread may run it."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._picture = Pyramid(reference.picture, reference.view_to(size_of(reference.picture)))
        self._middle = mapped(inverse(reference.view_to(reference.size)), middle_points(reference.size))
        self._guessers = [
            guesser(self._picture, reference.steadiness, reference.focal) for guesser in GUESSERS.values()
        ]
        self.aligner = Aligner(self._picture, reference.steadiness, self._middle, reference.focal)
        self.periods = periods(self._picture, self.aligner)
        self.working_size = size_of(self._picture.sharp)
        self.home = Fix(IDENTITY, exact=True, aligner=self.aligner, share=1.0, doubt_px=0.0)

    def find(self, frame: Pyramid, last: Fix) -> Fix | None:
        """`last` is where the view was last seen."""
        tracked = self._by_anchor(frame, last)
        if tracked and self._unmoved(tracked, [last.aligner.origin]):
            return self._anchored(frame, last)  # only the scene has changed
        starts = [last.motion] if last.motion is IDENTITY else [last.motion, IDENTITY]
        best = self._best_alignment(frame, starts, last.share)
        if best and self.periods:
            best = self._right_period(frame, best, starts)
        if best is None:
            return None
        believed = believable(best, unmoved=self._unmoved(best, starts))
        if last.exact and not believed:
            left = self.aligner.step(frame, last.motion, self.aligner.finest)
            if lingers(left, last.share):
                return replace(last, share=left.share)
        fix = self._judged(frame, best, believed, last)
        if fix and fix.exact:
            return fix
        if tracked and (not fix or self.aligner.distance_px(tracked.motion, fix.motion) < COMPROMISE_KEPT_WITHIN_PX):
            return self._anchored(frame, replace(last, motion=tracked.motion))
        return fix

    def _by_anchor(self, frame: Pyramid, last: Fix) -> Alignment | None:
        if last.aligner is self.aligner:
            return None
        tracks = (last.aligner.align(frame, last.motion, coarse=coarse) for coarse in (False, True))
        tracked = max(tracks, key=lambda alignment: alignment.support)
        holds = tracked.share >= ANCHOR_HOLDS_FROM_SHARE and believable(tracked, unmoved=False)
        return tracked if holds else None

    def _best_alignment(self, frame: Pyramid, starts: list[Matrix], usual_share: float) -> Alignment | None:
        """From `starts` if that is as good as usual, and otherwise from guesses."""
        aligner = self.aligner
        candidates = [aligner.align(frame, start, coarse=coarse) for start in starts for coarse in (False, True)]
        best = max(candidates, key=lambda alignment: alignment.support)
        if best.share >= KEPT_SHARE * usual_share and believable(best, unmoved=self._unmoved(best, starts)):
            return best
        for guesser in self._guessers:
            guessed = [aligner.align(frame, guess, coarse=True) for guess in guesser.guesses(frame) if plausible(guess)]
            candidates += guessed
            if any(self._beyond_doubt(alignment, usual_share) for alignment in guessed):
                break
        candidates = [alignment for alignment in candidates if plausible(alignment.motion)]
        if not candidates:
            return None
        best = max(candidates, key=lambda alignment: alignment.support)
        ambiguous = not self._unmoved(best, starts) and any(self._rivals(best, other) for other in candidates)
        return None if ambiguous else best

    def _right_period(self, frame: Pyramid, best: Alignment, starts: list[Matrix]) -> Alignment | None:
        """Only what does not repeat tells one period from the next. With too little of that, the view is not found."""
        for _ in range(MOST_PERIODS_OFF):
            neighbours = (self.aligner.align(frame, best.motion @ period, coarse=False) for period in self.periods)
            other = max(neighbours, key=lambda alignment: alignment.share)
            if other.share < RIVAL_SUPPORT * best.share:
                return best
            if best.share >= RIVAL_SUPPORT * other.share:
                return best if self._unmoved(best, starts) else None
            best = other
        return None

    def _beyond_doubt(self, alignment: Alignment, usual_share: float) -> bool:
        """A textured scene that is seen as well as usual needs no second opinion. A bare or tiled one does."""
        as_usual = alignment.share >= max(KEPT_SHARE * usual_share, BEYOND_DOUBT_SHARE)
        distinct = textured(alignment.patches) and not self.periods
        return distinct and as_usual and believable(alignment, unmoved=False)

    def _unmoved(self, alignment: Alignment, starts: Iterable[Matrix]) -> bool:
        return any(self.aligner.distance_px(alignment.motion, start) < UNMOVED_WITHIN_PX for start in starts)

    def _rivals(self, best: Alignment, other: Alignment) -> bool:
        as_good = other.support >= RIVAL_SUPPORT * best.support and believable(other, unmoved=False)
        return as_good and self.aligner.distance_px(best.motion, other.motion) > RIVAL_APART_PX

    def _judged(self, frame: Pyramid, best: Alignment, believed: bool, last: Fix) -> Fix | None:
        parallax = self._parallax(frame, best.motion)
        if self._unmoved(best, [IDENTITY]):
            turned = parallax.displaced_share < TRAVELLED_AT_HOME_SHARE
        else:
            sign = travel(best, self.aligner.departure(best.motion), parallax.displaced_share)
            turned = sign < (1.0 if last.exact else TURNED_AGAIN_BELOW)
        fix = Fix(best.motion, turned, self.aligner, best.share, best.doubt_px)
        if not textured(best.patches):
            return fix if believed else None
        if believed and turned:
            return replace(fix, residual_px=0.0)
        if not parallax.recognised:
            return replace(fix, exact=False) if believed else None
        motion = self._compromise(frame, best.motion)
        return self._anchored(frame, replace(fix, motion=motion, exact=False)) if plausible(motion) else None

    def _parallax(self, frame: Pyramid, motion: Matrix) -> Parallax:
        patches = self.aligner.finest
        return Parallax.of(surveyed(self._picture, patches, frame, motion), patches)

    def _compromise(self, frame: Pyramid, motion: Matrix) -> Matrix:
        """No homography fits every depth. This one leaves all near their places, not one plane exactly there."""
        patches = self.aligner.finest
        for _ in range(2):
            readings = surveyed(self._picture, patches, frame, motion)
            motion = self.aligner.fit(motion, patches, readings, COMPROMISE_KERNELS_PX).motion
        return motion

    def _anchored(self, frame: Pyramid, fix: Fix) -> Fix | None:
        """From a new place the reference fits badly, so the view is tracked against this frame instead."""
        parallax = self._parallax(frame, fix.motion)
        if not parallax.recognised:  # or one anchor after another could lead to a lens cap
            return None
        seen = Pyramid(brought_home(frame.sharp, frame, fix.motion, self._picture), self._picture.to_pixels())
        margin_px = round(REACH_PX) + 1
        inside = np.pad(np.ones(np.subtract(frame.sharp.shape, 2 * margin_px), np.float32), margin_px)
        steadiness = cv2.resize(self._reference.steadiness, self.working_size)
        steadiness = steadiness * brought_home(inside, frame, fix.motion, self._picture)
        aligner = Aligner(seen, steadiness, self._middle, self._reference.focal, fix.motion)
        if aligner.finest.count < FEWEST_AGREEING:
            return None
        return replace(fix, aligner=aligner, share=1.0, residual_px=parallax.residual_px)
