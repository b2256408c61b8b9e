"""Follows the camera's pose from frame to frame, and searches for it when that fails."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from movie_ros.view.geometry import Floats
from movie_ros.view.spatial.fitting import Fit, Fitter
from movie_ros.view.spatial.guessing import GUESSERS
from movie_ros.view.spatial.landmarks import STEPS_PX
from movie_ros.view.spatial.pinhole import pose_of
from movie_ros.view.spatial.sight import Sight

# Shares of the landmarks that agree, as multiples of those in the footage. From 60 degrees round, the true pose keeps
# 0.65 of the edges. A bench's wrong corner keeps up to 0.5.
BELIEVED_EACH = 0.45
BELIEVED_MEAN = 0.65
ENOUGH_ALONE = 0.4  # of all the edges, in sight or not, when no other kind of landmark is
BEYOND_DOUBT = 0.9  # no other guess is tried
KEPT_QUALITY = 0.92  # of the last frames': the pose needs no second look
TRUSTED_QUALITY = 0.8
TRUSTED_WITHIN_PX = 4.0
LINGERING_SHARE = 0.3  # of the edges or of the outline. It holds a still camera whose picture is partly hidden.
LINGERING_WITHIN_PX = 0.6
MOST_DOUBT_M = 0.03  # the standard error of the camera's place
FAR_STEPS_PX = 4, *STEPS_PX
POLISHED_GUESSES = 6
# Zooming looks much like moving nearer, so another lens is believed only past this, and if it fits better by this.
OTHER_LENS_FROM = 0.04
OTHER_LENS_SUPPORT = 0.08
ZOOMS = 0.4, 3.0
LENS_REVIEW_EVERY_FRAMES = 12
NOISE_PX = 0.5  # a smaller change is mostly noise, and only a part of it is taken
NOISE_SHARE = 0.25
# After each failed search the next one waits twice as long, so that a covered lens does not keep a core busy.
FIRST_REST_FRAMES = 2
LONGEST_REST_FRAMES = 16


class PoseSearch:
    """It keeps nothing from one frame to the next, so any thread may run it."""

    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        self._home = fitter.cell.home
        self._guessers = [guesser(fitter.cell, fitter.landmarks) for guesser in GUESSERS.values()]

    def find(self, sight: Sight) -> Fit | None:
        fits = []
        for guesser in self._guessers:
            rough = [self._fitter.fit(sight, guess, FAR_STEPS_PX[:-1]) for guess in guesser.guesses(sight)]
            rough.sort(key=lambda fit: -fit.support)
            fits += [self._fitter.fit(sight, fit.camera, STEPS_PX[1:]) for fit in rough[:POLISHED_GUESSES]]
            if not fits:
                continue
            best = self.with_best_lens(sight, max(fits, key=lambda fit: fit.support))
            if believed(best) and best.quality > BEYOND_DOUBT:
                break
        return best if fits and believed(best) else None

    def with_best_lens(self, sight: Sight, fit: Fit) -> Fit:
        """The reference's lens, unless another fits clearly better."""
        free = self._fitter.fit(sight, fit.camera, FAR_STEPS_PX, zooms=True)
        zoom = free.camera.lens.focal_x_px / self._home.lens.focal_x_px
        distance_m = float(free.camera.project(self._fitter.middle_m)[1].mean())
        same_size = free.camera.pose @ pose_of(None, (0, 0, distance_m * (1 - 1 / zoom)))
        rivals = [fit, self._fitter.fit(sight, self._home.at(same_size), STEPS_PX[1:])]
        if abs(math.log(zoom)) > OTHER_LENS_FROM and ZOOMS[0] < zoom < ZOOMS[1]:
            rivals.append(free)
        return max(rivals, key=self.merit)

    def merit(self, fit: Fit) -> float:
        return fit.support - (0.0 if fit.camera.lens == self._home.lens else OTHER_LENS_SUPPORT)


def believed(fit: Fit) -> bool:
    shares = [share for share in fit.relative_shares if share is not None]
    edges = fit.evidence.edges
    # A plane's depth fits anywhere along it, and a few edges fit many poses.
    corroborated = len(shares) > 1 or edges.agreeing.sum() > ENOUGH_ALONE * edges.features
    agrees = min(shares, default=0) >= BELIEVED_EACH and fit.quality >= BELIEVED_MEAN
    return corroborated and agrees and fit.doubt_m < MOST_DOUBT_M


class PoseTracker:
    def __init__(self, fitter: Fitter, *, wait: bool) -> None:
        """With `wait`, each frame waits for its search. Without, searches run on a thread of their own."""
        self._fitter = fitter
        self._search = PoseSearch(fitter)
        self._searcher = None if wait else ThreadPoolExecutor(1, "pose search")
        self._pending: Future[Fit | None] | None = None
        self.camera = self._usual = fitter.cell.home  # the last one, and one that a shaking camera keeps near to
        self.light: Floats = np.ones(3)
        self._quality = 1.0
        self._jumped = False  # in the last frame, as a shaking camera does in each
        self._frames_since_lens_review = 0
        self._rest_frames = 0
        self._frames_since_search = 0

    def locate(self, sight: Sight) -> Fit | None:
        """`None` while the pose is lost."""
        self._frames_since_search += 1
        self._frames_since_lens_review += 1
        if self._pending and self._pending.done():
            if found := self._pending.result():
                self._quality = found.quality
                self.camera = self._usual = found.camera
            self._pending = None
        sight = replace(sight, light=self.light)
        if held := self._held_at_home(sight):
            self._rest_frames = 0
            return self._adopted(sight, held)
        fit = self._followed(sight)
        if not believed(fit) and (relit := self._relit(sight)):
            sight = relit
            fit = self._followed(sight)
        if self._trusted(fit):
            self._rest_frames = 0
            return self._adopted(sight, fit)
        found = self._searched(sight)
        if found is None:
            return self._lingering(sight)
        self._usual = found.camera
        return self._adopted(sight, max(found, fit, key=self._search.merit) if believed(fit) else found)

    def close(self) -> None:
        if self._searcher:
            self._searcher.shutdown()

    def _held_at_home(self, sight: Sight) -> Fit | None:
        """The backdrop's edges alone say whether the camera is at home, so no fault of the arm's shape can deny it."""
        home = self._fitter.cell.home
        if self._fitter.shift_px(self.camera) > TRUSTED_WITHIN_PX:
            return None
        held = self._fitter.judged(sight, home)
        as_usual = (held.relative_shares[0] or 0.0) >= TRUSTED_QUALITY
        if not (as_usual and self._fitter.pins(held.evidence.edges, home, NOISE_PX)):
            return None
        self.camera = home
        return held

    def _followed(self, sight: Sight) -> Fit:
        fit = self._fitter.fit(sight, self.camera, STEPS_PX[-1:])
        if self._rest_frames > 2 * FIRST_REST_FRAMES and self._frames_since_search < self._rest_frames:
            return fit  # it has long been lost or hidden, and reaching far for it in every frame would fill a core
        for start in dict.fromkeys([self.camera, self._usual, self._fitter.cell.home]):
            if self._as_good(fit):
                break
            fit = max(fit, self._fitter.fit(sight, start, FAR_STEPS_PX), key=lambda one: one.support)
        jumped = self._fitter.shift_px(fit.camera, self.camera) > TRUSTED_WITHIN_PX
        review_due = self._frames_since_lens_review >= LENS_REVIEW_EVERY_FRAMES or (jumped and not self._jumped)
        self._jumped = jumped
        if (review_due or not self._as_good(fit)) and self._fitter.shift_px(fit.camera) > 2 * NOISE_PX:
            self._frames_since_lens_review = 0
            fit = self._search.with_best_lens(sight, fit)
        return fit

    def _as_good(self, fit: Fit) -> bool:
        return believed(fit) and fit.quality >= KEPT_QUALITY * self._quality

    def _trusted(self, fit: Fit) -> bool:
        """A long jump may have ended on the wrong edges, so it needs the search unless it fits as well as ever."""
        near = self._fitter.shift_px(fit.camera, self.camera) < TRUSTED_WITHIN_PX
        return believed(fit) and (near or fit.quality >= min(TRUSTED_QUALITY, KEPT_QUALITY * self._quality))

    def _relit(self, sight: Sight) -> Sight | None:
        """As it would look if the light had changed and the camera had not moved."""
        light = self._fitter.light(sight, self.camera)
        return replace(sight, light=light) if np.abs(np.log(light / sight.light)).max() > 0.1 else None

    def _searched(self, sight: Sight) -> Fit | None:
        if self._pending or self._frames_since_search < self._rest_frames:
            return None
        self._frames_since_search = 0
        self._rest_frames = min(max(2 * self._rest_frames, FIRST_REST_FRAMES), LONGEST_REST_FRAMES)
        sight = replace(sight, light=self.light)
        if self._searcher is None:
            return self._search.find(sight)
        self._pending = self._searcher.submit(self._search.find, sight)
        return None

    def _lingering(self, sight: Sight) -> Fit | None:
        held = self._fitter.judged(sight, self.camera)
        for kind, share in zip(held.evidence[:2], held.relative_shares, strict=False):
            if share and share >= LINGERING_SHARE and self._fitter.pins(kind, held.camera, LINGERING_WITHIN_PX):
                return held
        return None

    def _adopted(self, sight: Sight, fit: Fit) -> Fit:
        still = self._fitter.shift_px(fit.camera, self.camera) < NOISE_PX and fit.camera.lens == self.camera.lens
        self.camera = self.camera.towards(fit.camera, NOISE_SHARE) if still else fit.camera
        self._usual = self._usual.towards(self.camera, 0.1)
        self._quality = max(fit.quality, (self._quality + fit.quality) / 2)
        self.light = self._fitter.light(sight, self.camera)
        return replace(fit, camera=self.camera)
