"""Each task's action repeat, and what a single frame shows of it."""

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Vector
from sim_bridge.tasks.dmcontrol.scene import SuiteScene

XY = slice(0, 2)
XZ = slice(0, 3, 2)
REACHER_SPAN_M = 0.12
CUP_SPAN_M = 0.15


def _joined(*parts: NDArray[np.float64] | Vector) -> Vector:
    return np.concatenate(parts, axis=None, dtype=np.float32)


def _both_ends(*geoms: str) -> tuple[tuple[str, int | None], ...]:
    return tuple((name, end) for name in geoms for end in (1, -1))


def _pitches(scene: SuiteScene) -> NDArray[np.float64]:
    """(bodies, 2): the cosine and sine of each body's turn about the y axis."""
    return np.asarray(scene.data.xmat[1:, XZ])


class CheetahRun(SuiteScene):
    name_in_suite = ("cheetah", "run")
    action_repeat = 4
    marked = _both_ends("torso", "bshin", "fshin", "bfoot", "ffoot")

    def scene_state(self) -> Vector:
        """A camera that follows the body hardly shows its height."""
        return _joined(_pitches(self))


class WalkerStand(SuiteScene):
    name_in_suite = ("walker", "stand")
    action_repeat = 2
    marked = _both_ends("torso", "right_leg", "left_leg", "right_foot", "left_foot")

    def scene_state(self) -> Vector:
        return _joined(_pitches(self))


class WalkerWalk(WalkerStand):
    name_in_suite = "walker", "walk"


class WalkerRun(WalkerStand):
    name_in_suite = "walker", "run"


class CupCatch(SuiteScene):
    name_in_suite = ("ball_in_cup", "catch")
    action_repeat = 4
    marked = ("ball", 0), ("cup_part_0", 0), ("cup_part_2", 0), ("cup_part_4", 0)

    def scene_state(self) -> Vector:
        cup_m, ball_m = self.data.xpos[1:, XZ]
        return _joined((cup_m - (0, 0.6)) / CUP_SPAN_M, (ball_m - cup_m) / CUP_SPAN_M)


class FingerSpin(SuiteScene):
    name_in_suite = ("finger", "spin")
    action_repeat = 2
    marked = *_both_ends("proximal"), ("fingertip", 0), ("spinner_decoration", 0)

    def scene_state(self) -> Vector:
        """The spinner looks the same after half a turn."""
        doubled_rad = 2 * self.data.qpos[2]
        return _joined(_pitches(self)[:2], np.array([np.cos(doubled_rad), np.sin(doubled_rad)]))


class FingerTurnEasy(FingerSpin):
    name_in_suite = "finger", "turn_easy"
    marked = *FingerSpin.marked, ("tip", None), ("target", None)

    def scene_state(self) -> Vector:
        """With the turn that is left, as a cosine and a sine."""
        x_m, z_m = (self.data.site("target").xpos - self.data.body("spinner").xpos)[XZ]
        left_rad = np.arctan2(x_m, z_m) + self.data.qpos[2]
        return _joined(super().scene_state(), np.array([np.cos(left_rad), np.sin(left_rad)]))


class FingerTurnHard(FingerTurnEasy):
    name_in_suite = "finger", "turn_hard"


class PendulumSwingup(SuiteScene):
    name_in_suite = ("pendulum", "swingup")
    action_repeat = 4
    marked = ("base", 0), ("mass", 0)

    def scene_state(self) -> Vector:
        return _joined(_pitches(self))


class ReacherEasy(SuiteScene):
    name_in_suite = ("reacher", "easy")
    action_repeat = 4
    marked = *_both_ends("arm"), ("finger", 0), ("target", 0)

    def scene_state(self) -> Vector:
        """The elbow and the fingertip, and the way from there to the target."""
        elbow_m, tip_m = self.data.xpos[2:, XY]
        return _joined(elbow_m, tip_m, self.data.geom("target").xpos[XY] - tip_m) / np.float32(REACHER_SPAN_M)


class ReacherHard(ReacherEasy):
    name_in_suite = "reacher", "hard"


class CartpoleSwingup(SuiteScene):
    name_in_suite = ("cartpole", "swingup")
    action_repeat = 2
    marked = _both_ends("pole_1")

    def scene_state(self) -> Vector:
        return _joined(self.data.qpos[:1], _pitches(self)[1])
