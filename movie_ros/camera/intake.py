"""Turns whatever a camera sends into one small frame per control period, with sound stamps."""

import math
from collections import deque
from collections.abc import Callable

from movie_ros.camera.freezing import FreezeWatch
from movie_ros.camera.lens import Lens
from movie_ros.camera.picture_check import BLANK, PictureCheck
from movie_ros.camera.resize import fitted
from movie_ros.camera.settings import CameraSettings
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError
from movie_ros.core.specs import ObservationSpec

PLAUSIBLE_AGES_NS = -5_000_000, 500_000_000
RATE_FRAMES = 30
LATE_PERIODS = 0.75  # a picture later than this for its slot takes the next one


class Intake:
    """It is handed the time. Stamps lie on a grid of control periods; each gets the picture captured nearest to it."""

    def __init__(
        self,
        settings: CameraSettings,
        observation: ObservationSpec,
        period_ns: int,
        correct: Callable[[Frame], Frame] = lambda picture: picture,
        check: PictureCheck | None = None,
    ) -> None:
        """`correct` is given each whole picture before it is cropped. With `check`, a blank picture is dropped."""
        self._correct = correct
        self._check = check
        repeats = settings.repeats or settings.kind in ("stream", "file")
        self.freeze_watch = FreezeWatch(observation.state, settings.delay_s, repeats=repeats)
        self._settings = settings
        self._observation = observation
        self._period_ns = period_ns
        self._arrivals_ns: deque[int] = deque(maxlen=RATE_FRAMES)
        self._driver_stamp_ns = 0
        self._due_ns: int | None = None
        self._to_skip = settings.skip_frames
        self.lens: Lens | None = None
        self.dropped = 0
        self.repaired_stamps = 0
        self.last_drop: str | None = None
        self.dropping = False  # the newest picture that was looked at was dropped
        self.skew_s: float | None = None  # from the driver's stamp to arrival

    @property
    def received_hz(self) -> float | None:
        span_ns = self._arrivals_ns[-1] - self._arrivals_ns[0] if self._arrivals_ns else 0
        return 1e9 * (len(self._arrivals_ns) - 1) / span_ns if span_ns > 0 else None

    def restart(self) -> None:
        """The source has opened again."""
        self._to_skip = self._settings.skip_frames

    def offer(self, decode: Callable[[], Frame], driver_stamp_ns: int | None, now_ns: int) -> tuple[int, Frame] | None:
        """A stamp and frame to publish, if this picture is due and sound. One that is not due is never decoded."""
        if (
            driver_stamp_ns
            and driver_stamp_ns < self._driver_stamp_ns <= now_ns < driver_stamp_ns + PLAUSIBLE_AGES_NS[1]
        ):
            self.dropped = self.dropped + 1
            self.last_drop = "A picture came after a newer one."
            return None
        captured_ns = self._captured_ns(driver_stamp_ns, now_ns)
        if self._to_skip:
            self._to_skip -= 1
            return None
        period_ns = self._period_ns
        due_ns = captured_ns if self._due_ns is None else self._due_ns
        if captured_ns < due_ns - min(1e9 / (self.received_hz or 1), period_ns) / 2:
            return None
        try:
            frame = self._shrunk(decode(), now_ns)
        except FrameError as error:
            self.dropped = self.dropped + 1
            self.last_drop = str(error)
            self.dropping = True
            return None
        stamp_ns = due_ns + period_ns * max(math.floor((captured_ns - due_ns) / period_ns + 1 - LATE_PERIODS), 0)
        self._due_ns = stamp_ns + period_ns
        self.dropping = False
        return stamp_ns, frame

    def _captured_ns(self, driver_stamp_ns: int | None, now_ns: int) -> int:
        if self._arrivals_ns and now_ns < self._arrivals_ns[-1]:  # our own clock went back: later nodes see a boundary
            self._arrivals_ns.clear()
            self._due_ns = None
            self._driver_stamp_ns = 0
        if self._arrivals_ns and now_ns - self._arrivals_ns[-1] > PLAUSIBLE_AGES_NS[1]:  # an outage is not a rate
            self._arrivals_ns.clear()
        self._arrivals_ns.append(now_ns)
        if driver_stamp_ns is not None:
            advanced = driver_stamp_ns > self._driver_stamp_ns
            self._driver_stamp_ns = driver_stamp_ns
            self.skew_s = (now_ns - driver_stamp_ns) / 1e9 if driver_stamp_ns else None
            if advanced and PLAUSIBLE_AGES_NS[0] <= now_ns - driver_stamp_ns <= PLAUSIBLE_AGES_NS[1]:
                return driver_stamp_ns
            self.repaired_stamps += 1
        return now_ns - round(1e9 * self._settings.delay_s)

    def _shrunk(self, picture: Frame, now_ns: int) -> Frame:
        if self._settings.info_topic:
            if not self.lens:
                raise FrameError(f"No sound CameraInfo has come on {self._settings.info_topic}.")
            picture = self.lens.undistorted(picture)
        # Both before correcting: a warp that settles would make a frozen picture differ, and a blank one is filled in.
        frame = self._cropped(picture)
        if self._check and self._check.is_blank(frame):
            raise FrameError(BLANK)
        if fault := self.freeze_watch.fault(frame, now_ns):
            raise FrameError(fault)
        corrected = self._correct(picture)
        return frame if corrected is picture else self._cropped(corrected)

    def _cropped(self, picture: Frame) -> Frame:
        if crop := self._settings.crop:
            height, width, _ = picture.shape
            if crop.left_px + crop.width_px > width or crop.top_px + crop.height_px > height:
                raise FrameError(f"camera.crop reaches outside the {width}x{height} picture.")
            picture = picture[crop.top_px :, crop.left_px :][: crop.height_px, : crop.width_px]
        return fitted(picture, self._observation)
