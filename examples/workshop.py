"""The tutorial's scene: the gantry on a bench with things lying about, under a camera that can be knocked.

KNOCK_DEG=60 PYTHONPATH=examples movie-ros eval --task workshop:Workshop --model MODEL
"""

import os

import cv2
import numpy as np
from gantry import SIDE_PX, Gantry

MARGIN_PX = 32  # of bench round the gantry, which a knocked camera sees part of
BENCH_PX = SIDE_PX + 2 * MARGIN_PX
FLOOR_LEVEL = 30  # the gantry's own background


def draw_bench() -> np.ndarray:
    """Grey odds and ends, the same in every episode. The corrector finds the view by them."""
    rng = np.random.default_rng(0)
    bench = np.full((BENCH_PX, BENCH_PX, 3), FLOOR_LEVEL, np.uint8)
    for _ in range(120):
        corners = rng.uniform(0, BENCH_PX, 2) + rng.uniform(-10, 10, (4, 2))
        level = int(rng.integers(10, 80))
        cv2.fillConvexPoly(bench, cv2.convexHull(corners.astype(np.int32)), (level, level, level), cv2.LINE_AA)
    return bench


class Workshop(Gantry):
    bench = draw_bench()

    def render(self) -> np.ndarray:
        gantry = super().render()
        scene = self.bench.copy()
        middle = scene[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        np.copyto(middle, gantry, where=gantry != FLOOR_LEVEL)

        roll_deg = float(os.environ.get("KNOCK_DEG", "0"))
        camera = cv2.getRotationMatrix2D((BENCH_PX / 2, BENCH_PX / 2), roll_deg, 1.0)
        camera[:, 2] -= MARGIN_PX
        return cv2.warpAffine(scene, camera, (SIDE_PX, SIDE_PX))
