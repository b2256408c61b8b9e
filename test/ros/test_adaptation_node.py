"""The test plays camera, corrector and robot to a real learner process."""

import itertools
import time

from harness import messages, running
from movie_ros.core.board import STALE_AFTER_S
from movie_ros.core.reports import MODEL_CAMERA, AdaptationReport, CameraReport, CorrectorReport
from support import PERIOD_NS, teacher_transitions

SHIFT_PX = 20.0
NO_FRAMES = CorrectorReport(
    instance="first", camera=MODEL_CAMERA, before_model=True, usable=False, width_px=84, frames=9, frame_age_s=0.3
)
CORRECTED = NO_FRAMES.model_copy(update={"state": "corrected", "shift_px": SHIFT_PX, "residual_px": 0.0})
CAMERA = CameraReport(instance="first", frames=9, frame_age_s=0.0)


def test_the_correctors_word_outlasts_a_pause_in_the_frames_but_not_its_camera_node(reach_model):
    step = teacher_transitions("xarm-reach", "none", [0])[3]
    state_names = reach_model.config.observation.state_names
    periods = itertools.count(1)
    with running(["adaptation"], device="cpu") as cell:

        def tell(*reports):
            for report in reports:
                cell.send(messages.REPORT, messages.json_message(report))

        def play_a_period():
            stamped = messages.header(next(periods) * PERIOD_NS)
            cell.send(messages.ROBOT_STATE, messages.state_message(state_names, step.before.state, stamped))
            cell.send(messages.APPLIED_ACTION, messages.action_message(step.action, stamped))
            cell.send(messages.CAMERA_IMAGE, messages.image_message(step.before.stack[0], stamped))
            return cell.report(AdaptationReport)

        def shift_after_more_frames():
            wanted = cell.report(AdaptationReport).transitions + 5
            cell.until(lambda: play_a_period().transitions > wanted)
            return cell.report(AdaptationReport).view_shift_px

        cell.until(lambda: tell(CAMERA, CORRECTED) or shift_after_more_frames() == SHIFT_PX)

        for silence_s in (0.0, STALE_AFTER_S):
            tell(CAMERA, NO_FRAMES)
            time.sleep(silence_s)
            assert [shift_after_more_frames() for _ in range(3)] == [SHIFT_PX] * 3

        tell(CAMERA.model_copy(update={"instance": "second"}))
        cell.until(lambda: shift_after_more_frames() < 2)
    assert not cell.runner.failures
