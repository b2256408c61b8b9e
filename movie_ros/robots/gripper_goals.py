"""Goals for a gripper's action server, one at a time and each checked. It is handed the time."""

import math

GRIPPER_STEP = 0.1  # of its opening: a smaller change is not sent
ANSWER_S = 1.5
RESULT_S = 12.0  # xarm_ros2 gives a move up after 10 s
SUCCEEDED = 4
ABORTED = 6
ENDINGS = {5: "cancelled", ABORTED: "aborted"}  # as action_msgs/GoalStatus numbers them


def is_news(opening: float, sent_opening: float) -> bool:
    return math.isfinite(opening) and not abs(opening - sent_opening) < GRIPPER_STEP


class GripperGoals:
    """xarm_ros2 runs each goal on a thread of its own, so goals that overlap fight over the gripper.

    A gripper that `aborts_grasps`, as Franka's does, aborts with no word of a stall when it closes on something.
    """

    def __init__(self, joint: str = "drive_joint", *, aborts_grasps: bool = False) -> None:
        self._joint = joint
        self._aborts_grasps = aborts_grasps
        self._measured = math.nan
        self._opening = math.nan
        self._sent_s: float | None = None  # of the goal that is open
        self._accepted = False
        self._failure: str | None = None

    def note_opening(self, measured: float) -> None:
        self._measured = measured

    def due(self, opening: float, now_s: float) -> bool:
        """Whether to send this goal now. If so, it counts as sent."""
        if not is_news(opening, self._opening) or self._sent_s is not None or self._failure:
            return False
        self._opening = opening
        self._sent_s = now_s
        self._accepted = False
        return True

    def answered(self, *, accepted: bool) -> None:
        self._accepted = accepted
        if not accepted:
            self._sent_s = None
            self._failure = "The gripper rejected a goal."

    def ended(self, status: int, *, stalled: bool) -> None:
        """A grasp stalls the gripper, for which ros2_control's server aborts the goal."""
        self._sent_s = None
        stopped_short = status == ABORTED and self._opening < self._measured < 1 - GRIPPER_STEP
        if status != SUCCEEDED and not stalled and not (self._aborts_grasps and stopped_short):
            self._failure = f"The gripper's goal was {ENDINGS.get(status, 'lost')}. Check the gripper's error code."

    def fault(self, now_s: float, joint_heard_s: float) -> str | None:
        if self._sent_s is None:
            return self._failure
        if now_s - self._sent_s > (RESULT_S if self._accepted else ANSWER_S):
            return f"The gripper has not {'finished' if self._accepted else 'answered'} its goal."
        if now_s - max(self._sent_s, joint_heard_s) > ANSWER_S:
            return f"The gripper has a goal, and no joint state comes for its {self._joint}."
        return None
