"""A reference from footage of any length."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from movie_ros.core.errors import ConfigError
from movie_ros.recording.calibration import read_calibration
from movie_ros.recording.clips import Clip, Request
from movie_ros.view.building import SAMPLES, Sample, build_reference, view_wanders
from movie_ros.view.building_3d import Robot, with_workcell
from movie_ros.view.geometry import Lens, Size, same_proportions
from movie_ros.view.reference import Reference

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
MOST_LACKING_SHARE = 0.25  # a recording's streams begin and end a little apart
JUDGED_CLIPS = 5
JUDGED_FRAMES = 8
NO_DEPTH = (
    "has no depth. A bag needs an Image of 16UC1 or 32FC1 with the pictures' stamps, an episode the array `depths`, "
    "and a picture such as img_7.jpg a depth_7.png beside it."
)
NO_JOINTS = (
    "has no joints. A bag needs a JointState with the pictures' stamps, an episode the array `joints`, and a picture "
    "such as img_7.jpg a joints_7.npy beside it."
)


def reference_of(
    clips: Sequence[Clip], lens_file: Path | None = None, vertical_fov_deg: float | None = None
) -> Reference:
    """From the pictures alone. The lens is the one that is given, or else a bag's own."""
    samples = _samples_of_one_mode(clips)
    return build_reference(samples, _lens(clips, samples[0].size, lens_file, vertical_fov_deg), at_work=True)


def reference_in_3d(
    clips: Sequence[Clip],
    lens_file: Path | None,
    vertical_fov_deg: float | None,
    robot: Robot | None,
    request: Request,
) -> Reference:
    """From the frames that have all that `request` opened the clips for."""
    samples = _samples_of_one_mode(clips)
    lacking = {
        NO_DEPTH: [one for one in samples if request.depth and one.nearness is None],
        NO_JOINTS: [one for one in samples if request.joints and one.joints is None],
    }
    for advice, without in lacking.items():
        if len(without) > MOST_LACKING_SHARE * len(samples):
            raise ConfigError(f"Frame {without[0].number} of {without[0].file} {advice}")
    whole = [one for one in samples if not any(one is other for without in lacking.values() for other in without)]
    if len(whole) < len(samples):
        request.note(f"Leaving out {len(samples) - len(whole)} of {len(samples)} frames, which lack depth or joints.")
    reference = build_reference(whole, _lens(clips, samples[0].size, lens_file, vertical_fov_deg), at_work=True)
    return with_workcell(reference, whole, robot, request.note)


def is_on_robot(clips: Sequence[Clip]) -> bool:
    """Whether the whole picture changes within most clips. A fixed camera is bumped now and then, and not in each."""
    moving = []
    for index in _spread(JUDGED_CLIPS, 0.5, len(clips)):
        shots = clips[index].shots(partial(_spread, JUDGED_FRAMES, 0.5))
        moving.append(view_wanders([shot.picture for shot in shots]))
    return 2 * sum(moving) > len(moving)


def _samples_of_one_mode(clips: Sequence[Clip]) -> list[Sample]:
    samples: list[Sample] = []
    for sample in _samples(clips):
        samples.append(sample)
        if not same_proportions(sample.size, samples[0].size):
            raise ConfigError(
                f"{sample.file} is {_text(sample.size)} and {samples[0].file} {_text(samples[0].size)}, which has "
                "other proportions. Use footage of one camera in one mode."
            )
    return samples


def _lens(clips: Sequence[Clip], size: Size, lens_file: Path | None, vertical_fov_deg: float | None) -> Lens | None:
    if vertical_fov_deg:
        return Lens.of_fov(size, vertical_fov_deg)
    calibration = read_calibration(lens_file, size) if lens_file else clips[0].calibration
    if calibration and same_proportions(calibration[0], size):
        return calibration[1].resized(calibration[0], size)
    if calibration and lens_file:
        raise ConfigError(f"{lens_file} is for {_text(calibration[0])} pictures, and the footage is {_text(size)}.")
    return None


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def _samples(clips: Sequence[Clip]) -> Iterator[Sample]:
    """As many from each clip, so that what lay on the table in one long clip does not count as the scene."""
    chosen = _spread(SAMPLES, 0.5, len(clips))
    for turn, index in enumerate(chosen):
        # Episodes are alike at like times, so each is sampled at others.
        choice = partial(_spread, math.ceil(SAMPLES / len(chosen)), (0.5 + turn * GOLDEN_RATIO) % 1)
        for shot in clips[index].shots(choice):
            yield Sample.of(shot.picture, str(shot.file), shot.number, shot.depth_m, shot.joints)


def _spread(wanted: int, phase: float, total: int) -> list[int]:
    """Up to `wanted` of the numbers below `total`, evenly apart."""
    return sorted({int((step + phase) * total / wanted) for step in range(wanted)})
