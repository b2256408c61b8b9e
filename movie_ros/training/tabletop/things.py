"""Finds the things that a job is about, by their colour, and follows them through the episodes.

A thing is a patch of one colour that nearly every episode has, that is not always in one spot, and that lies still
while the robot sets off. *Chroma* is the shares of red and green in a pixel, which light and shadow leave alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from movie_ros.model.config import MAX_THINGS
from movie_ros.recording.episodes import Episode

Floats = NDArray[np.float32]
DARKNESS_LEVELS = 10  # added to each colour, or noise would give black a chroma
GREY = np.float32(1 / 3)
# Distances in chroma.
COLOURED_FROM = 0.08
SAME_COLOUR_WITHIN = 0.06
OTHER_COLOUR_FROM = 0.15
SAMPLED_EPISODES = 80
FRAMES_PER_EPISODE = 5
USUAL_SHARE = 0.8  # of the episodes
MIN_AREA_PX = 4
# As shares of the picture's height.
MAX_JUMP = 0.1
STILL_WITHIN = 0.02
# As shares of a thing's largest area in an episode.
SEEN_WHOLE_FROM = 0.8
SEEN_FROM = 0.25


@dataclass(frozen=True)
class Thing:
    rgb: tuple[int, ...]
    moves: bool  # within an episode
    side: float  # of a square as large as it looks, in half picture heights
    tracks: list[Floats]  # (frames, 2) for each episode, with the picture's edges at -1 and 1; NaN if it is absent


@dataclass(frozen=True)
class _Patch:
    centre_px: Floats
    foot_px: float  # how far below that the middle of its lower half is
    area_px: int
    chroma: Floats
    rgb: Floats


def find_things(episodes: Sequence[Episode]) -> list[Thing]:
    sampled = episodes[:: len(episodes) // SAMPLED_EPISODES + 1]
    background = np.median(_chroma(np.concatenate([_some_frames(one.images) for one in sampled])), 0)
    starts = [_patches(one.images[0], _coloured(_chroma(one.images[0]), background)) for one in sampled]
    # In an order that more episodes do not change.
    usual = sorted(_usual_patches(starts), key=lambda patch: float(patch.chroma[0]))
    things = (_followed(patch, episodes, background) for patch in usual)
    return [thing for thing in things if thing][:MAX_THINGS]


def have_colours(things: Sequence[Thing], rgbs: Sequence[object]) -> bool:
    """In that order, under any brightness."""
    ours = np.array([thing.rgb for thing in things], np.uint8)
    theirs = np.array(rgbs, np.uint8)
    return ours.shape == theirs.shape and bool((_distance(_chroma(ours), _chroma(theirs)) < SAME_COLOUR_WITHIN).all())


def _some_frames(frames: Frame) -> Frame:
    return frames.take(np.linspace(0, len(frames) - 1, FRAMES_PER_EPISODE).astype(int), 0)


def _chroma(frames: Frame) -> Floats:
    levels = frames.astype(np.float32) + DARKNESS_LEVELS
    return np.asarray(levels[..., :2] / (levels @ np.ones((3, 1), np.float32)))


def _distance(first: Floats, second: Floats | np.float32) -> Floats:
    difference = first - second
    return np.asarray(np.hypot(difference[..., 0], difference[..., 1]))


def _coloured(chroma: Floats, background: Floats) -> NDArray[np.bool_]:
    return np.minimum(_distance(chroma, background), _distance(chroma, GREY)) > COLOURED_FROM


def _patches(frame: Frame, mask: NDArray[np.bool_]) -> list[_Patch]:
    """A patch that a finger cuts in two stays one. Its colour is that of its purest part."""
    grown = cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8))
    count, labels = cv2.connectedComponents(grown)
    rows, columns = np.nonzero(mask)
    owners = labels[rows, columns]
    patches = []
    for label in range(1, count):
        own = owners == label
        if (area_px := int(own.sum())) >= MIN_AREA_PX:
            pixels = frame[rows[own], columns[own]]
            chromas = _chroma(pixels)
            pure = np.argsort(_distance(chromas, GREY))[area_px // 2 :]
            centre_px = np.array([columns[own].mean(), rows[own].mean()], np.float32)
            foot_px = float(np.abs(rows[own] - centre_px[1]).mean())
            patches.append(_Patch(centre_px, foot_px, area_px, chromas[pure].mean(0), pixels[pure].mean(0)))
    return patches


def _usual_patches(starts: list[list[_Patch]]) -> list[_Patch]:
    """One for each colour that nearly every episode begins with."""
    owners = np.array([number for number, patches in enumerate(starts) for _ in patches])
    patches = [patch for found in starts for patch in found]
    if not patches:
        return []
    chromas = np.array([patch.chroma for patch in patches])
    distances = _distance(chromas[:, None], chromas)
    alike = distances < SAME_COLOUR_WITHIN
    shares = np.array([len(set(owners[row])) / len(starts) for row in alike])
    usual = []
    while shares[best := int(shares.argmax())] >= USUAL_SHARE:
        members = [patch for patch, member in zip(patches, alike[best], strict=True) if member]
        area_px = int(np.median([one.area_px for one in members]))
        foot_px = float(np.median([one.foot_px for one in members]))
        usual.append(
            replace(patches[best], foot_px=foot_px, area_px=area_px, chroma=np.median(chromas[alike[best]], 0))
        )
        shares[distances[best] < OTHER_COLOUR_FROM] = 0
    return usual


def _followed(usual: _Patch, episodes: Sequence[Episode], background: Floats) -> Thing | None:
    """`None` for a part of the robot, or of the scenery."""
    height_px, width_px, _ = episodes[0].images[0].shape
    sightings = [_sightings(usual, episode.images, background) for episode in episodes]
    found = [(one, seen) for one, seen in zip(episodes, sightings, strict=True) if seen[:, 2].any()]
    wholes = [seen[seen[:, 2] >= SEEN_WHOLE_FROM * seen[:, 2].max(), :2] for _, seen in found]
    still_px = STILL_WITHIN * height_px
    if len(found) < USUAL_SHARE * len(episodes) or np.concatenate(wholes).std(0).max() < still_px:
        return None
    if np.median([_early_travel_px(_filled(seen), episode) for episode, seen in found]) > still_px:
        return None
    moves = bool(np.median([np.ptp(_filled(seen), axis=0).max() for _, seen in found]) > 3 * still_px)
    tracks = []
    for seen in sightings:
        track_px = np.full((len(seen), 2), np.nan, np.float32)
        if seen[:, 2].any():
            whole = seen[:, 2] >= SEEN_WHOLE_FROM * seen[:, 2].max()
            # A mark that the tool covers is still where it was. What can be moved stands on the table, and is
            # followed by its foot, which stays put when a moved camera makes it lean.
            track_px[:] = _filled(seen) + np.array([0, usual.foot_px]) if moves else np.median(seen[whole, :2], 0)
        tracks.append(((2 * track_px + 1) / (width_px, height_px) - 1).astype(np.float32))
    return Thing(tuple(np.round(usual.rgb).astype(int).tolist()), moves, 2 * usual.area_px**0.5 / height_px, tracks)


def _sightings(usual: _Patch, frames: Frame, background: Floats) -> Floats:
    """(frames, 3): the centre and the area, which is 0 where it is not seen.

    The likest patch of a few frames is followed both ways, so that something of a like colour does not draw it off.
    """
    within = np.minimum(_distance(background, usual.chroma) / 2, OTHER_COLOUR_FROM)
    masks = _distance(_chroma(frames), usual.chroma) < within
    patches = [_patches(frame, mask) for frame, mask in zip(frames, masks, strict=True)]
    sightings = np.zeros((len(frames), 3), np.float32)

    def unlikeness(patch: _Patch) -> float:
        colour = float(_distance(patch.chroma, usual.chroma)) / SAME_COLOUR_WITHIN
        return colour + abs(float(np.log(patch.area_px / usual.area_px)))

    steps = np.linspace(0, len(frames) - 1, FRAMES_PER_EPISODE).astype(int).tolist()
    candidates = [(step, patch) for step in steps for patch in patches[step]]
    if not candidates:
        return sightings
    first, anchor = min(candidates, key=lambda candidate: unlikeness(candidate[1]))
    for onward in (range(first, len(frames)), range(first, -1, -1)):
        centre_px = anchor.centre_px
        unseen_steps = 0
        for step in onward:
            gaps_px = [float(_distance(patch.centre_px, centre_px)) for patch in patches[step]]
            unseen_steps += 1
            if gaps_px and min(gaps_px) < MAX_JUMP * len(frames[0]) * unseen_steps**0.5:
                nearest = patches[step][int(np.argmin(gaps_px))]
                centre_px = nearest.centre_px
                sightings[step] = *centre_px, nearest.area_px
                unseen_steps = 0
    return sightings


def _filled(sightings: Floats) -> Floats:
    """The centres, straight across the frames that show too little of it."""
    steps = np.arange(len(sightings))
    seen = sightings[:, 2] >= SEEN_FROM * sightings[:, 2].max()
    return np.stack([np.interp(steps, steps[seen], column[seen]) for column in sightings.T[:2]], 1).astype(np.float32)


def _early_travel_px(track_px: Floats, episode: Episode) -> float:
    """Until the tool has gone a third of its furthest."""
    gone_m = np.linalg.norm(episode.robot_states[:, :2] - episode.robot_states[0, :2], axis=1)
    return float(_distance(track_px[np.argmax(gone_m >= gone_m.max() / 3)], track_px[0]))
