"""Notices that a camera shows another camera's training view, as when USB devices are numbered anew at a reboot."""

import math
from collections.abc import Mapping

from movie_ros.view.evidence import believable
from movie_ros.view.geometry import IDENTITY, Picture, size_of
from movie_ros.view.pyramid import Pyramid
from movie_ros.view.reference import Reference
from movie_ros.view.search import Search

LOOK_EVERY_S = 0.4


def swap_sentence(shown: str) -> str:
    return f"It shows the view of {shown}: the cameras have changed places. Swap their sources, or their cables."


class SwapWatch:
    """It looks near each other camera's home and does not search, so a look is as quick as tracking."""

    def __init__(self, others: Mapping[str, Reference]) -> None:
        self._others = {name: (reference, Search(reference)) for name, reference in others.items()}
        self.forget()

    def forget(self) -> None:
        self._looks_at_s = -math.inf
        self._shown: str | None = None

    def shown(self, frame: Picture, shift_px: float | None, own: Reference | None, now_s: float) -> str | None:
        """The other camera whose view this is, if any. `shift_px` is from this camera's own home, if that is found."""
        if shift_px == 0:
            self.forget()
        elif now_s >= self._looks_at_s:
            self._looks_at_s = now_s + LOOK_EVERY_S
            own_share = shift_px / own.size[0] if shift_px and own else math.inf
            shares = {name: _shift_share(frame, *other) for name, other in self._others.items()}
            # Two cameras side by side see each other's view too, but from further away than their own.
            nearer = [name for name, share in shares.items() if share < own_share]
            self._shown = min(nearer, key=shares.__getitem__, default=None)
        return self._shown


def _shift_share(frame: Picture, reference: Reference, search: Search) -> float:
    """Over the picture's width, or infinite if the frame is not of that reference."""
    pyramid = Pyramid(frame, reference.view_to(size_of(frame)), search.working_size)
    seen = search.aligner.align(pyramid, IDENTITY, coarse=True)
    if not believable(seen, unmoved=False):
        return math.inf
    return search.aligner.distance_px(seen.motion) / search.working_size[0]
