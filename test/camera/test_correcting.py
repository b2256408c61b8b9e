"""The corrector before the crop."""

import numpy as np

from movie_lab.benchmark.view_cases import reference_of_frames
from movie_ros.camera.correcting import CropCorrector
from movie_ros.camera.intake import Intake
from movie_ros.camera.resize import fitted
from movie_ros.camera.settings import CameraSettings
from movie_ros.core.specs import ObservationSpec
from scenes import takes
from support import PERIOD_NS

SPEC = ObservationSpec(height_px=84, width_px=84)
SQUARE = np.s_[:, 40:280]


def correcting_intake():
    corrector = CropCorrector(reference_of_frames([np.ascontiguousarray(take[SQUARE]) for take in takes()]))
    settings = CameraSettings(source="/image", skip_frames=0)
    return Intake(settings, SPEC, PERIOD_NS, lambda picture: corrector.correct(picture).frame)


def test_what_a_move_pushes_out_of_the_crop_comes_back_from_the_margin():
    scene = takes(1, seed=1)[0]
    scene[100:140, 42:66] = 255, 0, 255  # the reference does not have it, so it cannot be filled in
    _, frame = correcting_intake().offer(lambda: np.roll(scene, -30, 1), None, 10**12)
    assert np.abs(frame.astype(int) - fitted(scene[SQUARE], SPEC)).mean() < 2
    assert frame[42, 5].tolist() == [255, 0, 255]


def test_a_frozen_picture_is_still_dropped_when_it_is_being_corrected():
    intake, frozen = correcting_intake(), np.roll(takes(1, seed=1)[0], -30, 1)
    sent = [intake.offer(frozen.copy, None, 10**12 + step * PERIOD_NS) for step in range(3)]
    assert [bool(one) for one in sent] == [True, False, False]
