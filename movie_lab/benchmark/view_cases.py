"""Real footage with a known answer: still clips, and the same clips turned, dimmed and partly covered.

Turning a camera about its own centre is exactly a homography, so a warped still clip is a real picture of a real turn.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.recording.calibration import read_calibration
from movie_ros.recording.clips import Request
from movie_ros.recording.footage import open_footage
from movie_ros.view.building import SAMPLES, Sample, build_reference
from movie_ros.view.geometry import IDENTITY, Lens, Matrix, inverse, size_of
from movie_ros.view.reference import Reference
from movie_ros.view.turning import Turn

TUNING_ROOMS = (0, 1, 2)
REPORTED_ROOMS = (3, 4, 5, 6)
ROOM_FOV_DEG = 60.0  # DROID's clips come without a lens
MOST_SWING_DEG = 15.0
ZOOMS = (0.7, 1.4)
LEAST_FRAMES = 42  # a short clip is played forwards and backwards until it has as many
OCCLUDED_SHARE = 0.25


@dataclass(frozen=True)
class StillClip:
    name: str
    reference: Reference  # of its first third, without the lens
    frames: list[Frame]  # the rest
    lens: Lens


@dataclass(frozen=True)
class Trial:
    frame: Frame
    truth: Matrix  # from the frame's pixels to the reference's
    settling: bool = False  # one of the first two frames after a knock


def frames_of(*paths: Path) -> list[Frame]:
    return [shot.picture for clip in open_footage(paths, Request(None, lambda _: None)) for shot in clip.shots(None)]


def reference_of_frames(frames: list[Frame], lens: Lens | None = None) -> Reference:
    numbers = np.unique(np.linspace(0, len(frames) - 1, SAMPLES).astype(int))
    return build_reference([Sample.of(frames[number], "the clip", number) for number in numbers], lens)


def still_clip(name: str, frames: list[Frame], lens_file: Path | None = None) -> StillClip:
    size = size_of(frames[0])
    third = len(frames) // 3
    lens = read_calibration(lens_file, size)[1] if lens_file else Lens.of_fov(size, ROOM_FOV_DEG)
    rest = frames[third:]
    while len(rest) < LEAST_FRAMES:
        rest += rest[-2::-1]
    return StillClip(name, reference_of_frames(frames[:third]), rest[: max(len(frames) - third, LEAST_FRAMES)], lens)


def still_clips(footage: Path, rooms: tuple[int, ...]) -> Iterator[StillClip]:
    if not (footage / "rooms").is_dir():
        raise ConfigError(f"{footage} has no folder `rooms`. results/view.md says what the footage folder holds.")
    for name in (f"rooms/{room}/{side}" for room in rooms for side in ("left", "right")):
        yield still_clip(name, frames_of(footage / f"{name}.mp4"))
    if rooms != TUNING_ROOMS:
        xarm = footage / "xarm7_realsense"
        franka = footage / "franka_easyhec"
        yield still_clip(xarm.name, frames_of(xarm), xarm / "camera_info.yaml")
        yield still_clip(franka.name, frames_of(franka / "color"), franka / "K.txt")


def turned(frame: Frame, turn: Turn, lens: Lens, *, settling: bool = False) -> Trial:
    """What the clip never showed is black."""
    to_frame = lens.matrix @ turn.motion(1.0) @ inverse(lens.matrix)
    return Trial(
        np.asarray(cv2.warpPerspective(frame, to_frame, size_of(frame)), np.uint8), inverse(to_frame), settling
    )


def drawn_turn(rng: np.random.Generator) -> Turn:
    pan_deg, tilt_deg = rng.uniform(-MOST_SWING_DEG, MOST_SWING_DEG, 2)
    return Turn(pan_deg, tilt_deg, rng.uniform(-180, 180), float(np.exp(rng.uniform(*np.log(ZOOMS)))))


def still(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    return (Trial(frame, IDENTITY) for frame in clip.frames)


def half_the_light(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    return (Trial(frame // 2, IDENTITY) for frame in clip.frames)


def occluded(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    """A textured board that hides a quarter of the picture crosses it."""
    height, width, _ = clip.frames[0].shape
    size = round(width * OCCLUDED_SHARE**0.5), round(height * OCCLUDED_SHARE**0.5)
    board = cv2.resize(rng.integers(256, size=(6, 8, 3), dtype=np.uint8), size, interpolation=cv2.INTER_NEAREST)
    ends = rng.uniform(0, (width - size[0], height - size[1]), (2, 2))
    for frame, (left, top) in zip(clip.frames, np.linspace(ends[0], ends[1], len(clip.frames), dtype=int), strict=True):
        covered = frame.copy()
        covered[top : top + size[1], left : left + size[0]] = board
        yield Trial(covered, IDENTITY)


def knocked(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    """In mid-clip. Only the frames from then on, and the one before, are given."""
    middle = len(clip.frames) // 2
    turn = drawn_turn(rng)
    yield Trial(clip.frames[middle - 1], IDENTITY)
    for number, frame in enumerate(clip.frames[middle:]):
        yield turned(frame, turn, clip.lens, settling=number < 2)


def drifting(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    """From home to a turn of up to 15 degrees about each axis, and any of the zooms."""
    end = drawn_turn(rng)
    for frame, part in zip(clip.frames, np.linspace(0, 1, len(clip.frames)), strict=True):
        roll_deg = part * end.roll_deg * MOST_SWING_DEG / 180
        yield turned(frame, Turn(part * end.pan_deg, part * end.tilt_deg, roll_deg, end.zoom**part), clip.lens)


def shaking(clip: StillClip, rng: np.random.Generator) -> Iterator[Trial]:
    """Each frame anew, by 1.5 degrees about each axis as a standard deviation."""
    for frame in clip.frames:
        pan_deg, tilt_deg, roll_deg = rng.normal(0, 1.5, 3)
        yield turned(frame, Turn(pan_deg, tilt_deg, roll_deg, 1.0), clip.lens)


# Each case, and how many times it is drawn for a clip.
CASES: dict[str, tuple[Callable[[StillClip, np.random.Generator], Iterator[Trial]], int]] = {
    "still": (still, 1),
    "half the light": (half_the_light, 1),
    "occluder": (occluded, 2),
    "knocked": (knocked, 6),
    "drifting": (drifting, 2),
    "shaking": (shaking, 1),
}


def strangers(clip: StillClip, others: list[StillClip], rng: np.random.Generator) -> dict[str, list[Frame]]:
    """Frames in which the clip's view is not."""
    shape = clip.frames[0].shape
    room = clip.name.rpartition("/")[0] or clip.name
    elsewhere = [other.frames[number] for other in others if not other.name.startswith(room) for number in (0, -1)]
    return {
        "another room": [np.asarray(cv2.resize(frame, size_of(clip.frames[0])), np.uint8) for frame in elsewhere],
        "covered lens": [rng.normal(level, 3, shape).clip(0, 255).astype(np.uint8) for level in (0, 8, 30, 128, 255)],
        "noise": [rng.integers(256, size=shape, dtype=np.uint8) for _ in range(5)],
    }
