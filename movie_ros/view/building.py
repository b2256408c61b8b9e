"""Makes a reference from a few frames of footage, and refuses footage that cannot give one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import median
from typing import Any

import cv2
import numpy as np

from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.view.corrector import SMALLEST_SIDE_PX
from movie_ros.view.evidence import FEWEST_AGREEING
from movie_ros.view.geometry import Floats, Lens, Picture, Size, at_most, inverse, resized, size_of, view_to_pixels
from movie_ros.view.patches import Patches
from movie_ros.view.pyramid import WORKING_PX, Pyramid
from movie_ros.view.reference import Reference
from movie_ros.view.search import Fix, Search
from movie_ros.view.spatial.inputs import nearness_of
from movie_ros.view.spatial.workcell import MEASURED_PX
from movie_ros.view.stills import stills_of

SAMPLES = 40  # frames, spread over the footage: enough for a median that the robot has left
PICTURE_PX = 1280  # the stored picture's longer side, at most
FEWEST_PATCHES = 2 * FEWEST_AGREEING  # so that enough are left when the robot hides half
# At the finest level. A camera on the robot's own cart rocks by up to 4.
MOST_WANDER_PX = 2.5
MOST_WANDER_SHARE = 0.015
ALIGNED_FROM_PX = 0.5  # a frame that is nearer is not worth blurring by a warp
MOST_UNRECOGNISED_SHARE = 0.25  # someone may walk through the picture
WINDOW_PX = 11
STEADY_CORRELATION = 0.8
NOISE_VARIANCE = 2.0
EDGE_FROM_VARIANCE = 25.0
WANDERS_BELOW_SHARE = 0.35  # real wrist cameras keep 0.1 to 0.3 of their edges, and fixed ones 0.4 to 0.9


@dataclass(frozen=True)
class Sample:
    picture: Picture  # no larger than `PICTURE_PX`
    size: Size  # as it was filmed
    file: str
    number: int  # of the frame in that file, from 0
    nearness: Floats | None = None  # 1 / depth, at the size that pictures are measured at
    joints: Any = None

    @classmethod
    def of(cls, picture: Picture, file: str, number: int, depth_m: Any = None, joints: Any = None) -> "Sample":
        size = size_of(picture)
        try:
            nearness = None if depth_m is None else nearness_of(depth_m, size, at_most(size, MEASURED_PX))
        except FrameError as error:
            raise ConfigError(f"Frame {number} of {file}: {error}") from None
        return cls(resized(picture, at_most(size, PICTURE_PX)), size, file, number, nearness, joints)


def build_reference(samples: Sequence[Sample], lens: Lens | None = None, *, at_work: bool = False) -> Reference:
    """The samples have the same proportions. The reference takes the first one's size, which is the lens's too.

    If they show the robot `at_work`, they are kept as stills.
    """
    size = samples[0].size
    if min(at_most(size, WORKING_PX)) < SMALLEST_SIDE_PX:
        raise ConfigError(
            f"{samples[0].file} is {size[0]}x{size[1]}, which is too small or too narrow to find the view in. Its "
            f"shorter side needs {SMALLEST_SIDE_PX} pixels, and a tenth of the longer one."
        )
    samples = [replace(one, picture=resized(one.picture, size_of(samples[0].picture))) for one in samples]
    rough = _median_of([sample.picture for sample in samples], size, lens)
    search = Search(rough)
    if search.aligner.finest.count < FEWEST_PATCHES:
        raise _unusable(samples)

    to_picture = rough.view_to(size_of(rough.picture))
    fixes = [search.find(Pyramid(sample.picture, to_picture), search.home) for sample in samples]
    shifts_px = [search.aligner.distance_px(fix.motion) if fix else 0.0 for fix in fixes]
    to_footage_px = size[0] / search.working_size[0]
    if max(shifts_px) > max(MOST_WANDER_PX, MOST_WANDER_SHARE * max(search.working_size)):
        moved = samples[int(np.argmax(shifts_px))]
        raise ConfigError(
            f"The camera moves in the footage: frame {moved.number} of {moved.file} is "
            f"{max(shifts_px) * to_footage_px:.0f} pixels from the usual view. Use footage from one camera position."
        )
    _require_recognised(samples, fixes)

    aligned = []
    wanders_px = []
    for sample, fix, shift_px in zip(samples, fixes, shifts_px, strict=True):
        if fix is None:
            continue
        wanders_px.append(shift_px * to_footage_px)
        picture = sample.picture
        if shift_px > max(ALIGNED_FROM_PX, 2 * fix.doubt_px):
            to_sample = to_picture @ fix.motion @ inverse(to_picture)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            warp = cv2.warpPerspective(picture, to_sample, size_of(picture), None, flags, cv2.BORDER_REPLICATE)
            picture = np.asarray(warp, np.uint8)
        aligned.append(picture)
    wander_px = float(np.quantile(wanders_px, 0.9))
    return replace(_median_of(aligned, size, lens), wander_px=wander_px, stills=stills_of(aligned) if at_work else None)


def view_wanders(pictures: Sequence[Picture]) -> bool:
    """Whether most of the edges in a clip's frames have left their places, as they do for a camera on the robot."""
    return kept_share(pictures) < WANDERS_BELOW_SHARE


def kept_share(pictures: Sequence[Picture]) -> float:
    """Of a frame's edges that another frame has in the same place: the median over all pairs."""
    greys = [Pyramid(picture, np.eye(3)).level(1) for picture in pictures]
    shares = []
    for first, second in combinations(greys, 2):
        edges = _covariance(first, first) > EDGE_FROM_VARIANCE
        if edges.any():
            shares.append(float(_looks_alike(first, second)[edges].mean()))
    return median(shares or [1.0])


def _require_recognised(samples: Sequence[Sample], fixes: Sequence[Fix | None]) -> None:
    """Most of the footage, and something of each clip, must show the usual view."""
    strangers = [sample for sample, fix in zip(samples, fixes, strict=True) if fix is None]
    tried = Counter(sample.file for sample in samples)
    failed = Counter(sample.file for sample in strangers)
    strange_files = [sample for sample in strangers if failed[sample.file] == tried[sample.file] > 1]
    if len(strangers) == len(samples):
        raise _unusable(samples)
    if strange_files or len(strangers) > MOST_UNRECOGNISED_SHARE * len(samples):
        stranger = (strange_files or strangers)[0]
        raise ConfigError(
            f"Frame {stranger.number} of {stranger.file} does not show the view that most of the footage does, nor do "
            f"{len(strangers) - 1} more of the {len(samples)} frames tried. The camera moves, is covered, or is "
            "another one. Use footage from one fixed camera."
        )


def _unusable(samples: Sequence[Sample]) -> ConfigError:
    """For footage whose median shows nothing. Its single frames tell why."""
    files = list(dict.fromkeys(sample.file for sample in samples))
    named = files[0] + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    frame = samples[len(samples) // 2].picture
    patches = Patches(Pyramid(frame, view_to_pixels(size_of(frame), None)), 0, np.ones((1, 1), np.float32))
    if patches.count < FEWEST_PATCHES or len(samples) == 1:
        return ConfigError(
            f"{named}: the footage is featureless, with too few edges to find the view by. Check the lens cap, the "
            "light and the focus."
        )
    return ConfigError(
        f"{named}: too little stays in place from frame to frame. The camera moves, or films only noise. A reference "
        "needs a fixed camera; one on the wrist needs no correcting, and is `wrist: true` in a cameras file."
    )


def _median_of(pictures: Sequence[Picture], size: Size, lens: Lens | None) -> Reference:
    middle = np.empty_like(pictures[0])
    for top in range(0, len(middle), 32):  # in strips, or the copy would double the memory
        strips = np.stack([picture[top : top + 32] for picture in pictures], -1)
        middle[top : top + 32] = np.sort(strips, kind="stable")[..., len(pictures) // 2]
    usual = Pyramid(middle, np.eye(3)).level(0)
    alike = [_looks_alike(usual, Pyramid(picture, np.eye(3)).level(0)) for picture in pictures]
    steadiness = np.asarray(np.mean(alike, axis=0), np.float32)
    # As it will be read back, so that a reference works the same before and after it is saved.
    return Reference(size, middle, (255 * steadiness).round() / 255, lens, frames=len(pictures))


def _looks_alike(first: Floats, second: Floats) -> np.typing.NDArray[np.bool_]:
    """Where two grey pictures correlate, or are both flat."""
    spreads = np.sqrt(_covariance(first, first) * _covariance(second, second))
    return np.asarray(_covariance(first, second) > STEADY_CORRELATION * spreads)


def _covariance(one: Floats, other: Floats) -> Floats:
    window = WINDOW_PX, WINDOW_PX
    return np.asarray(cv2.blur(one * other, window) - cv2.blur(one, window) * cv2.blur(other, window) + NOISE_VARIANCE)
