"""What the adapters share: a corrector that answers with a picture alone, and tells the rest to the host's log."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from movie_ros.core.errors import FrameError, require_known
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import Picture
from movie_ros.view.reference import Reference
from movie_ros.view.swaps import SwapWatch, swap_sentence

ON_LOST = "pass", "raise"
NEWS = {
    "home": "The view is the one from training.",
    "corrected": "It has moved, and its view is corrected.",
    "approximate": "It has left its place, and its view is corrected only approximately.",
    "lost": "The training view is not found in the picture. Check that the camera is uncovered and faces its scene.",
}
QUIET_S = 1.0  # between lines of the log, so that a shaking camera does not flood it

log = logging.getLogger("movie_ros")


class HostedCorrector:
    def __init__(self, camera: str, reference: Reference, on_lost: str, *, wait: bool) -> None:
        """With `on_lost` of `raise`, a frame always waits for its search: a knock that can be undone is no fault."""
        require_known("on_lost", on_lost, ON_LOST)
        self.reference = reference
        self._camera = camera
        self._raises = on_lost == "raise"
        self._corrector = Corrector(reference, wait=wait or self._raises)
        self._swaps = SwapWatch({})
        self._told = NEWS["home"]
        self._quiet_until_s = 0.0
        self.lost = False

    def watch_for(self, others: Mapping[str, Reference]) -> None:
        """The other fixed cameras, which this one may have changed places with."""
        self._swaps = SwapWatch(others)

    def corrected(self, frame: Picture, depth_m: Any = None, joints: Any = None) -> Picture:
        """The very array that came in, if there is nothing to change."""
        try:
            correction = self._corrector.correct(frame, depth_m, joints)
        except FrameError as error:
            raise FrameError(f"{self._camera}: {error}") from None
        now_s = time.monotonic()
        shown = self._swaps.shown(frame, correction.shift_px, self.reference, now_s)
        self.lost = bool(shown) or correction.state == "lost"
        news = swap_sentence(shown) if shown else _news_of(correction)
        if self.lost and self._raises:
            raise FrameError(f"{self._camera}: {news}")
        if news != self._told and now_s >= self._quiet_until_s:
            self._told = news
            self._quiet_until_s = now_s + QUIET_S
            log.warning("%s: %s", self._camera, news)
        return frame if shown else correction.frame

    def close(self) -> None:
        self._corrector.close()


def _news_of(correction: Correction) -> str:
    concern = correction.outlook.concern if correction.outlook else None
    return " ".join(filter(None, (NEWS[correction.state], concern, correction.warning)))


def waiting_correctors(references: Mapping[str, Reference], on_lost: str) -> dict[str, HostedCorrector]:
    """For a host whose policy is asked once for many steps, so that a picture is worth waiting for."""
    correctors = {}
    for camera, reference in references.items():
        correctors[camera] = HostedCorrector(camera, reference, on_lost, wait=True)
        correctors[camera].watch_for({name: other for name, other in references.items() if name != camera})
    return correctors
