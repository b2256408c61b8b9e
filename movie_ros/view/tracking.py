"""Follows the view from frame to frame, and calls for a search when it cannot."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import cv2

from movie_ros.view.alignment import Alignment
from movie_ros.view.evidence import KEPT_SHARE, UNMOVED_WITHIN_PX, believable, lingers, travel
from movie_ros.view.pyramid import Pyramid
from movie_ros.view.search import Fix, Search

# A smaller change than this, or than the alignment's own doubt, is mostly noise: only a part of it is taken.
NOISE_PX = 0.2
NOISE_SHARE = 0.15
# A view that has crept this far is searched again, since tracking alone cannot see parallax grow.
REVIEW_AFTER_PX = 2.0
REVIEW_EVERY_FRAMES = 30
# Beside live frames, searches for a lost view start no more often than this.
RETRY_EVERY_FRAMES = 3
# A view that stays lost must not keep a core busy. Until the picture changes, it is then searched only now and then.
RESTS_AFTER_FAILURES = 10
RESTING_EVERY_FRAMES = 15
# More of the picture than a robot changes in that time.
CHANGED_FROM_LEVELS = 12
CHANGED_SHARE = 0.15


class Tracker:
    def __init__(self, search: Search, *, wait: bool) -> None:
        """With `wait`, each frame waits for its search. Without, searches run on a thread of their own."""
        self._search = search
        self._searcher = None if wait else ThreadPoolExecutor(1, "view search")
        self._pending: Future[Fix | None] | None = None
        self._last = self._reviewed = search.home
        self._lost = False
        self._frames_since_search = REVIEW_EVERY_FRAMES
        self._failures = 0
        self._searched: Pyramid | None = None

    def locate(self, frame: Pyramid) -> Fix | None:
        """`None` while the view is lost."""
        self._frames_since_search += 1
        if self._pending and self._pending.done():
            finished = self._pending
            self._pending = None
            self._adopt(finished.result())
        doubtful = self._lost or not self._follow(frame)
        if (doubtful and not self._resting(frame)) or self._review_is_due():
            self._start_search(frame)
        return None if self._lost else self._last

    def close(self) -> None:
        if self._searcher:
            self._searcher.shutdown()

    def _follow(self, frame: Pyramid) -> bool:
        """Whether the view is seen as well as before. If not, it may be lost too."""
        last = self._last
        aligner = self._last.aligner
        seen = aligner.step(frame, last.motion, aligner.finest)
        if seen.step_px < max(NOISE_PX, seen.doubt_px) and self._as_good(seen, unmoved=True):
            self._last = replace(last, motion=last.motion + NOISE_SHARE * (seen.motion - last.motion))
            return True
        lingering = last.exact and lingers(seen, last.share)
        if lingering and seen.share >= KEPT_SHARE * last.share and not believable(seen, unmoved=True):
            return True
        near = seen.share >= last.share / 2
        if near:
            seen = aligner.align(frame, seen.motion, coarse=False)
        # On a tiled wall a long reach ends on the wrong tile.
        if not (near and self._as_good(seen, unmoved=False)) and not self._search.periods:
            seen = max(seen, aligner.align(frame, last.motion, coarse=True), key=lambda one: one.support)
        unmoved = aligner.distance_px(seen.motion, last.motion) < UNMOVED_WITHIN_PX
        still_a_turn = not last.exact or travel(seen, aligner.departure(seen.motion)) < 1
        if still_a_turn and self._as_good(seen, unmoved=unmoved):
            self._last = replace(last, motion=seen.motion, doubt_px=seen.doubt_px)
            return True
        # Something has come in front of a camera that stands still. The view holds while a search makes sure.
        self._lost = not (unmoved if believable(seen, unmoved=unmoved) else lingering)
        return False

    def _as_good(self, seen: Alignment, *, unmoved: bool) -> bool:
        return seen.share >= KEPT_SHARE * self._last.share and believable(seen, unmoved=unmoved)

    def _resting(self, frame: Pyramid) -> bool:
        if self._failures < RESTS_AFTER_FAILURES or self._frames_since_search >= RESTING_EVERY_FRAMES:
            return False
        if self._searched is None or self._searched.sharp.shape != frame.sharp.shape:
            return False
        changed = cv2.absdiff(self._searched.level(1), frame.level(1)) > CHANGED_FROM_LEVELS
        return bool(changed.mean() < CHANGED_SHARE)

    def _review_is_due(self) -> bool:
        if self._frames_since_search < REVIEW_EVERY_FRAMES:
            return False
        if not self._last.exact and self._last.residual_px is None:  # one frame of a bare scene tells little
            return True
        return self._search.aligner.distance_px(self._last.motion, self._reviewed.motion) > REVIEW_AFTER_PX

    def _start_search(self, frame: Pyramid) -> None:
        if self._searcher is None:
            self._adopt(self._search.find(frame, self._last))
        elif self._pending is None and self._frames_since_search >= RETRY_EVERY_FRAMES:
            self._pending = self._searcher.submit(self._search.find, frame, self._last)
        else:
            return
        self._frames_since_search = 0
        self._searched = frame

    def _adopt(self, fix: Fix | None) -> None:
        self._lost = fix is None
        self._failures = 0 if fix else self._failures + 1
        if fix:
            self._last = self._reviewed = fix
