"""Tells the arm, or the things in a cell, from all else by their colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture

COLOUR_BINS = 32
EXPOSURES = 0.8, 0.9, 1.0, 1.1, 1.25  # the shading of a surface changes with the side that it is seen from


@dataclass(frozen=True, eq=False)
class Palette:
    odds: Floats  # by the bins of red, green and blue: the chance that such a pixel is one of ours

    @classmethod
    def of(cls, own_pixels: Picture, other_pixels: Picture) -> "Palette":
        """From (count, 3) pixels of each."""
        own = _histogram(own_pixels)
        other = _histogram(other_pixels)
        return cls(np.asarray(own / (own + other + 1e-6), np.float32))

    def chances(self, picture: Picture) -> Floats:
        """For each pixel, the chance that it is one of ours."""
        return np.asarray(self.odds.take(_bins(picture)))


def _bins(pixels: Picture) -> np.typing.NDArray[np.int32]:
    levels = (pixels // (256 // COLOUR_BINS)).astype(np.int32)
    return np.asarray((levels[..., 0] * COLOUR_BINS + levels[..., 1]) * COLOUR_BINS + levels[..., 2])


def _histogram(pixels: Picture) -> Floats:
    exposed = np.concatenate([_bins(cv2.convertScaleAbs(pixels, alpha=gain)) for gain in EXPOSURES])  # type: ignore[arg-type]
    return np.asarray(np.bincount(exposed, minlength=COLOUR_BINS**3) / len(exposed))
