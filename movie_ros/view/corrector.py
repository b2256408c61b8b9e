"""Frame in, training view out."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.core.names import ViewState
from movie_ros.view.evidence import FEWEST_AGREEING
from movie_ros.view.geometry import (
    IDENTITY,
    Matrix,
    Picture,
    Size,
    inverse,
    mapped,
    mean_distance,
    middle_points,
    resizing,
    same_proportions,
    size_of,
)
from movie_ros.view.pyramid import Pyramid
from movie_ros.view.reference import MAX_SIDE_PX, Reference, load_reference
from movie_ros.view.rendering import warped
from movie_ros.view.search import Fix, Search
from movie_ros.view.spatial.outlook import Outlook
from movie_ros.view.spatial.pinhole import Pose
from movie_ros.view.spatial.reprojector import Reprojected, Reprojector
from movie_ros.view.stills import Continuation
from movie_ros.view.tracking import Tracker

SMALLEST_SIDE_PX = 32  # room for a few patches
# At the finest level. Still cameras measure up to 0.5, and a frame that is left alone stays right to a pixel.
HOME_WITHIN_PX = 0.75
HOME_WITHIN_DOUBTS = 2.5  # standard errors: a smaller shift may be the fit's own noise
LARGEST_KEPT_BYTES = 30 << 20
RETURN_RATIO = 0.8  # of either, to count as home again: a camera on the line must not flicker


@dataclass(frozen=True)
class Correction:
    frame: Picture  # of the size that came in. At `home` and when `lost`, it is the very array that came in.
    state: ViewState
    shift_px: float | None  # the mean displacement of the middle half of the picture, in the reference's pixels
    homography: Matrix | None  # from the frame's pixels to the reference's
    # (4, 4): the camera's optical frame in the training camera's, in metres. Pictures alone do not give it.
    pose: Pose | None = None
    unseen_share: float = 0.0  # of `frame` was filled from the reference
    # How far three quarters of the scene are from their places after the correction, in the reference's pixels.
    # `None` if the scene is too bare to tell.
    residual_px: float | None = None
    motion: Matrix | None = field(default=None, repr=False)  # in view coordinates, for the guide
    zoom: float | None = None  # with a pose: the focal length, as a multiple of the reference's
    outlook: Outlook | None = None  # with a pose: what the picture lacks, and what else has changed
    warning: str | None = None  # what was wrong with the depth or the joints, which were then done without


@dataclass(frozen=True)
class _Layout:
    """How frames of one size lie on the reference at home."""

    size: Size
    to_reference: Matrix
    view_to_frame: Matrix
    working_size: Size
    background: Picture
    window: tuple[slice, slice]  # the rows and columns that the reference shows


class Corrector:
    """Gives back the training view of one fixed camera. Call `correct` from one thread, with the frames in order.

    Args:
        reference_dir: a folder made by `movie-ros reference`.
        wait: whether a frame waits for the search that it sets off, so that results repeat. On a robot use False: the
            search then runs beside the frames, which are `lost` until it ends.
    """

    def __init__(self, reference_dir: str | os.PathLike[str] | Reference, *, wait: bool = True) -> None:
        self.reference = reference_dir if isinstance(reference_dir, Reference) else load_reference(reference_dir)
        self._search = Search(self.reference)
        if self._search.aligner.finest.count < FEWEST_AGREEING:
            raise ConfigError("The reference has too few steady edges to find the view by. Make it again.")
        self._tracker = Tracker(self._search, wait=wait)
        self._view_to_reference = self.reference.view_to(self.reference.size)
        self._middle_px = middle_points(self.reference.size)
        self._working_px = self.reference.size[0] / self._search.working_size[0]  # in the reference's pixels
        self._layout: _Layout | None = None
        self._at_home = True
        stills = self.reference.stills
        self._continuation = None if stills is None else Continuation(stills, self.reference.picture)
        workcell = self.reference.workcell
        self._reprojector = Reprojector(workcell, wait=wait) if workcell else None

    def correct(self, frame: Picture, depth: Any = None, joints: Any = None) -> Correction:
        """`frame` is uint8 RGB, (height, width, 3), of any size with the reference's proportions.

        `depth` is (height, width) in metres, aligned to the frame, and 0 or NaN where there is none. `joints` is a
        mapping by name, or a sequence in the URDF's order. Each is used if the reference was made with it.
        """
        layout = self._layout_of(frame)
        if not self._reprojector:
            return self._warped(frame, layout)
        window = layout.window
        sight, warning = self._reprojector.sight(frame, depth, joints, window)
        if sight is None:
            return replace(self._warped(frame, layout), warning=warning)
        found = self._reprojector.reprojected(frame[window], sight)
        if found is None:
            return Correction(frame, "lost", None, None, warning=warning)
        return replace(self._posed(frame, found, layout), outlook=found.outlook, warning=warning)

    def _posed(self, frame: Picture, found: Reprojected, layout: _Layout) -> Correction:
        if found.at_home:
            placement = layout.to_reference.copy()
            return Correction(frame, "home", 0.0, placement, np.eye(4), residual_px=0.0, motion=IDENTITY, zoom=1.0)
        picture = found.picture
        if picture.shape != frame.shape:
            picture = frame.copy()
            picture[layout.window] = found.picture
        to_reference = resizing(found.camera.size, self.reference.size)
        back = to_reference @ found.flat_warp @ inverse(to_reference)
        homography = back @ layout.to_reference
        return Correction(
            frame=picture,
            state="corrected" if found.exact else "approximate",
            shift_px=found.shift_px * float(to_reference[0, 0]),
            homography=homography / homography[2, 2],
            pose=found.pose,
            unseen_share=found.unseen_share,
            residual_px=0.0 if found.exact else None,
            motion=inverse(back @ self._view_to_reference) @ self._view_to_reference,
            zoom=found.zoom,
        )

    def _warped(self, frame: Picture, layout: _Layout) -> Correction:
        fix = self._tracker.locate(Pyramid(frame, layout.view_to_frame, layout.working_size))
        if fix is None:
            return Correction(frame, "lost", None, None)
        back = self._view_to_reference @ inverse(self._view_to_reference @ fix.motion)
        shift_px = mean_distance(back, IDENTITY, self._middle_px)
        self._at_home = fix.exact and shift_px < self._home_within_px(fix)
        residual_px = fix.residual_px and fix.residual_px * self._working_px
        if self._at_home:
            return Correction(frame, "home", 0.0, layout.to_reference.copy(), residual_px=residual_px, motion=IDENTITY)
        to_frame = layout.view_to_frame @ fix.motion @ inverse(layout.view_to_frame)
        picture, unseen = warped(frame, to_frame, layout.background)
        unseen_share = cv2.countNonZero(unseen) / unseen.size
        if self._continuation and unseen_share and picture[layout.window].shape == picture.shape:
            self._continuation.complete(picture, unseen)
        homography = back @ layout.to_reference
        state: ViewState = "corrected" if fix.exact else "approximate"
        return Correction(
            picture, state, shift_px, homography / homography[2, 2], None, unseen_share, residual_px, fix.motion
        )

    def close(self) -> None:
        """Ends the thread that searches, if there is one."""
        self._tracker.close()
        if self._reprojector:
            self._reprojector.close()

    def _home_within_px(self, fix: Fix) -> float:
        measurable_px = self._working_px * max(HOME_WITHIN_PX, HOME_WITHIN_DOUBTS * fix.doubt_px)
        return max(measurable_px, self.reference.wander_px) * (1.0 if self._at_home else RETURN_RATIO)

    def _layout_of(self, frame: Picture) -> _Layout:
        if not (isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,)):
            found = f"{frame.dtype} {frame.shape}" if isinstance(frame, np.ndarray) else f"a {type(frame).__name__}"
            raise FrameError(f"The frame is {found}. It must be a uint8 RGB array of (height, width, 3).")
        size = size_of(frame)
        if self._layout is None or self._layout.size != size:
            self._layout = self._laid_out(size)
        return self._layout

    def _laid_out(self, size: Size) -> _Layout:
        if min(size) < SMALLEST_SIDE_PX or max(size) > MAX_SIDE_PX:
            raise FrameError(
                f"The frame is {size[0]}x{size[1]}. Each side must be from {SMALLEST_SIDE_PX} to {MAX_SIDE_PX} pixels."
            )
        # glibc keeps freed memory only up to twice the largest block that it has had back. Without this block it hands
        # each frame's buffers to the kernel, and fetching them again takes longer than the warp.
        np.empty(min(3 * 3 * size[0] * size[1], LARGEST_KEPT_BYTES), np.uint8)
        reference = self.reference
        to_reference = self.placement(size)
        width, height = np.rint(size * to_reference.diagonal()[:2] / self._working_px).astype(int).tolist()
        # A frame may be wider than the reference, whose border then stands for the rest.
        to_picture = resizing(reference.size, size_of(reference.picture)) @ to_reference
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        background = cv2.warpAffine(reference.picture, to_picture[:2], size, None, flags, cv2.BORDER_REPLICATE)
        view_to_frame = inverse(to_reference) @ self._view_to_reference
        corners = mapped(inverse(to_reference), np.array([(0, 0), reference.size]) - 0.5)
        (left, top), (right, bottom) = (corners + 0.5).round().astype(int).clip(0).tolist()
        window = slice(top, bottom), slice(left, right)
        return _Layout(size, to_reference, view_to_frame, (width, height), np.asarray(background, np.uint8), window)

    def placement(self, size: Size) -> Matrix:
        """From the pixels of a frame of this size, at home, to the reference's."""
        width, height = self.reference.size
        if not same_proportions(size, self.reference.size):
            raise FrameError(
                f"The frame is {size[0]}x{size[1]} and the reference {width}x{height}, which has other proportions. "
                "Set the camera to the mode that the footage had, or make a reference in this one."
            )
        return resizing(size, self.reference.size)
