"""Says whether a method's loss was measured on the view that the camera has now."""

from movie_ros.adaptation.monitor import same_view_px

# The first loss after a change may still hold transitions from before it.
LOSSES_FOR_ALL_CLEAR = 2
# Away from the training view, the measured shift wavers by this part of the picture's width, or of itself.
WAVER_OF_WIDTH = 0.05
WAVER_OF_SHIFT = 0.25


class Evidence:
    def __init__(self, width_px: int) -> None:
        self._home_px = same_view_px(width_px)
        self._waver_px = WAVER_OF_WIDTH * width_px
        self._shift_px: float | None = None
        self._settled_px: float | None = None  # the shift at the last loss or the last change of view
        self._measured_px: float | None = None  # the shift at the last loss, or else the first one seen
        self._loss: float | None = None
        self._losses_owed = 0

    @property
    def earned(self) -> bool:
        """Whether enough losses have been measured since the view last changed to vouch for it."""
        return self._losses_owed == 0

    @property
    def moved_since_loss(self) -> bool:
        return self._differs_from(self._measured_px)

    def note(self, shift_px: float | None, loss: float | None) -> None:
        """Call it after each piece of the method's work. A loss that differs from the last is a new measurement."""
        self._shift_px = shift_px
        if self._settled_px is None:
            self._settled_px = self._measured_px = shift_px
        if loss is not None and loss != self._loss:
            self._losses_owed = max(self._losses_owed - 1, 0)
            self._measured_px = shift_px
            if not self._differs_from(self._settled_px):
                self._settled_px = shift_px
        if self._differs_from(self._settled_px):
            self._settled_px = shift_px
            self._losses_owed = LOSSES_FOR_ALL_CLEAR
        self._loss = loss

    def _differs_from(self, earlier_px: float | None) -> bool:
        if earlier_px is None or self._shift_px is None:
            return False
        margin_px = max(self._waver_px, WAVER_OF_SHIFT * earlier_px)
        if min(earlier_px, self._shift_px) <= self._home_px:
            margin_px = self._home_px
        return abs(self._shift_px - earlier_px) > margin_px
