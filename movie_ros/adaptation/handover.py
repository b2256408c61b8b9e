"""Says when the picture that `live` works on has become another one, because the corrector found or lost the view."""

from collections import deque

SETTLED_FRAMES = 4  # a hand that passes the lens is no new picture


class Handover:
    def __init__(self, same_view_px: float) -> None:
        self._same_view_px = same_view_px
        self._recent_px: deque[float | None] = deque(maxlen=SETTLED_FRAMES)
        self._shift_px: float | None = None

    @property
    def corrected(self) -> bool:
        """Whether the frames come with the view put back, and measured to be so."""
        return self._shift_px is not None

    def changed(self, shift_px: float | None) -> bool:
        """Takes the shift that the corrector undid in this frame, or `None` if it does not vouch for the frame."""
        self._recent_px.append(shift_px)
        settled = len(self._recent_px) == SETTLED_FRAMES and all(self._same(shift_px, one) for one in self._recent_px)
        if not settled or self._same(shift_px, self._shift_px):
            return False
        self._shift_px = shift_px
        return True

    def _same(self, first_px: float | None, second_px: float | None) -> bool:
        if first_px is None or second_px is None:
            return first_px is second_px
        return abs(first_px - second_px) <= self._same_view_px
