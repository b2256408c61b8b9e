"""Telling a camera that has another's view from one that has moved or is covered."""

from itertools import permutations

import numpy as np

from movie_lab.benchmark.view_cases import frames_of, reference_of_frames
from movie_ros import Corrector
from movie_ros.view.swaps import SwapWatch
from scenes import footage, reference, seen_after, takes

FRONT, SIDE = (takes(1, scene=scene, seed=1)[0] for scene in range(2))


def shown(frame, own, others):
    return SwapWatch(others).shown(frame, Corrector(own).correct(frame).shift_px, own, 0.0)


def test_the_first_frame_names_the_other_camera_and_nothing_else_does():
    others = {"side": reference(1), "top": reference(2)}
    for frame in (SIDE, seen_after(SIDE, 1, 1)[0], SIDE[::2, ::2]):
        assert shown(frame, reference(0), others) == "side"
    for frame in (FRONT, seen_after(FRONT, 8, 0, 30)[0], np.zeros_like(FRONT), takes(1, scene=3)[0]):
        assert shown(frame, reference(0), others) is None


def test_of_two_cameras_side_by_side_a_nudged_one_is_not_taken_for_its_neighbour():
    neighbour = {"right": reference_of_frames([seen_after(frame, 2)[0] for frame in takes()], None)}
    assert shown(seen_after(FRONT, 0.5)[0], reference(0), neighbour) is None
    assert shown(seen_after(FRONT, 2)[0], reference(0), neighbour) == "right"


def test_a_swap_is_forgotten_once_it_is_undone():
    watch = SwapWatch({"side": reference(1)})
    assert watch.shown(SIDE, None, reference(0), 0.0) == "side"
    assert watch.shown(FRONT, 0.0, reference(0), 0.1) is None
    assert watch.shown(SIDE, None, reference(0), 0.2) == "side"
    assert watch.shown(FRONT, 9.0, reference(0), 0.7) is None


def test_the_two_cameras_of_real_rooms_are_told_apart():
    for room in sorted(footage().glob("rooms/[0-9]")):
        clips = {name: frames_of(room / f"{name}.mp4") for name in ("left", "right")}
        homes = {name: reference_of_frames(frames[: len(frames) // 2], None) for name, frames in clips.items()}
        for own, other in permutations(clips):
            assert SwapWatch({other: homes[other]}).shown(clips[other][-1], None, None, 0.0) == other, room
            assert SwapWatch({other: homes[other]}).shown(clips[own][-1], None, None, 0.0) is None, room
