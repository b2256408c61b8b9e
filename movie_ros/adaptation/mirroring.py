"""Finds a mirrored picture by how the robot moves in it. No warp undoes that, and a symmetric scene hides it."""

from collections import deque
from dataclasses import replace

from movie_ros.adaptation.buffer import Batch
from movie_ros.adaptation.guard import CLEAR_WIN_RATIO, LOST_ABOVE, MIN_TRIALS
from movie_ros.adaptation.objective import Objective
from movie_ros.camera.picture_check import MIRRORS, mirror_advice
from movie_ros.model.eyes import Eyes

ROWS_DIMENSION = -3  # of a stack of frames


class MirrorTrial:
    def __init__(self, objective: Objective, trained: Eyes) -> None:
        self._objective = objective
        self._trained = trained
        self._found: deque[str | None] = deque([None], maxlen=MIN_TRIALS)

    @property
    def advice(self) -> str | None:
        """Once most of the recent trials agree."""
        agreed = (mirror for mirror in MIRRORS if self._found.count(mirror) > MIN_TRIALS / 2)
        return next(map(mirror_advice, agreed), None)

    def hold(self, held_out: Batch, published_loss: float) -> None:
        self._found.append(self._mirror(held_out, published_loss) if published_loss > LOST_ABOVE else None)

    def _mirror(self, held_out: Batch, published_loss: float) -> str | None:
        for mirror, (_, axis) in MIRRORS.items():
            flipped = replace(held_out, stacks=held_out.stacks.flip(ROWS_DIMENSION + axis))
            score = self._objective.score(self._trained, flipped)
            if score.loss < min(LOST_ABOVE, CLEAR_WIN_RATIO * published_loss) and score.error_per_motion < 1:
                return mirror
        return None
