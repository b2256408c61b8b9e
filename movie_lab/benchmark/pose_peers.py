"""The plain way to a pose, and the figures by which both ways are compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from movie_ros.view.geometry import Picture, resized
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.guessing import ByFeatures
from movie_ros.view.spatial.landmarks import Landmarks
from movie_ros.view.spatial.pinhole import Pose
from movie_ros.view.spatial.sight import Sight

WRONG_FROM_DEG = 5.0
WRONG_FROM_M = 0.1


class SiftAndPnp:
    """Features matched to the reference, whose depth places them, and RANSAC. It is the corrector's own first guess."""

    def __init__(self, reference: Reference) -> None:
        assert reference.workcell
        self._home = reference.workcell.home
        everywhere = replace(reference.workcell, steady=np.ones_like(reference.workcell.steady))
        self._guesser = ByFeatures(everywhere, Landmarks(reference.workcell))

    def pose(self, picture: Picture) -> Pose | None:
        cameras = self._guesser.guesses(Sight(resized(picture, self._home.size), None, None, None))
        return self._home.from_world @ cameras[0].pose if cameras else None


def error_figures(errors: Sequence[tuple[float, float] | None]) -> dict[str, float | None]:
    """Of degrees and metres. A pose that is not found counts as infinitely wrong, and such a percentile is None."""
    angles_deg, distances_m = np.array([error or (np.inf, np.inf) for error in errors]).T

    def percentile(values: np.typing.NDArray[np.float64], rank: int) -> float | None:
        value = float(np.percentile(values, rank, method="nearest"))
        return round(value, 2) if np.isfinite(value) else None

    return {
        "trials": len(errors),
        "not_found": errors.count(None),
        "wrong": int((np.isfinite(angles_deg) & ((angles_deg > WRONG_FROM_DEG) | (distances_m > WRONG_FROM_M))).sum()),
        **{f"p{rank}_deg": percentile(angles_deg, rank) for rank in (50, 95)},
        **{f"p{rank}_cm": percentile(100 * distances_m, rank) for rank in (50, 95)},
    }
