"""How the arm looks from home in any pose: each point's own colour, times the light on the side that it faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.arm import SPACING_M, Arm, Shell
from movie_ros.view.spatial.masks import grown
from movie_ros.view.spatial.pinhole import Camera, read_at
from movie_ros.view.spatial.splatting import drawn

SEEN_WITHIN_M = 0.015  # behind the arm's nearest point in that pixel
LEAST_FACING = 0.15  # the cosine to the camera. A point that is seen more from the side shares its pixel.
EVEN_LIGHT = np.eye(9, dtype=np.float32)[0]
REWEIGHTINGS = 4
USUAL_ERROR_LEVELS = 8.0  # a point that errs by much more is of another colour than its link
DIMMEST_PERCENTILE = 2
MOST_DONORS = 600  # of a link's points, to colour those that were never seen
GREY = 128


@dataclass(frozen=True, eq=False)
class Shading:
    point_rgb: Picture  # (points, 3): of the arm's shell, where the light is dimmest
    light: Floats  # (9,): the weights of `_harmonics`, which give 1 there

    def colours(self, normals: Floats) -> Picture:
        """(points, 3), for the shell's normals in some pose."""
        brightness = np.maximum(self.light @ _harmonics(normals), 1)
        return np.asarray(np.minimum(self.point_rgb * brightness[:, None], 255), np.uint8)


def _harmonics(normals: Floats) -> Floats:
    """(9, count). Any distant light on a matt surface is nearly a sum of these (Ramamoorthi and Hanrahan, 2001)."""
    x, y, z = normals
    return np.array([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, z * z], np.float32)


def shading_of(pictures: Picture, shells: Sequence[Shell], home: Camera, arm: Arm) -> Shading:
    """From the footage, with the arm's shell in each of its pictures."""
    sightings = [_seen(picture, shell, home) for picture, shell in zip(pictures, shells, strict=True)]
    points, colours, harmonics = (np.concatenate(parts) for parts in zip(*sightings, strict=True))
    if not len(points):
        return Shading(np.full((len(arm.links), 3), GREY, np.uint8), EVEN_LIGHT)
    light = _light(colours.mean(1), harmonics, arm.links[points])
    own_colours = colours / np.maximum(harmonics @ light, 1)[:, None]

    point_rgb = np.full((len(arm.links), 3), np.median(own_colours, axis=0))
    order = np.argsort(points)
    known, starts = np.unique(points[order], return_index=True)
    point_rgb[known] = [np.median(readings, axis=0) for readings in np.split(own_colours[order], starts[1:])]
    _colour_unseen(point_rgb, known, arm)
    return Shading(point_rgb.round().astype(np.uint8), light)


def _seen(picture: Picture, shell: Shell, home: Camera) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The numbers of the points that show, their colours, and their normals' harmonics."""
    pixels, depths_m = home.project(shell.points_m)
    nearness = drawn(home, shell.points_m, SPACING_M)
    front = read_at(np.where(grown(nearness == 0, 1), 0, nearness), pixels)
    to_camera_m = home.position_m[:, None] - shell.points_m
    facing = (to_camera_m * shell.normals).sum(0) / np.linalg.norm(to_camera_m, axis=0)
    seen = np.flatnonzero((front > 0) & (front * (depths_m - SEEN_WITHIN_M) < 1) & (facing > LEAST_FACING))
    return seen, read_at(picture, pixels[:, seen]).astype(np.float32), _harmonics(shell.normals[:, seen]).T


def _light(brightness: Floats, harmonics: Floats, links: NDArray[np.int32]) -> Floats:
    """By robust least squares, as if each link had one colour."""
    link_brightness = np.bincount(links, brightness) / np.maximum(np.bincount(links), 1)
    expected = harmonics * link_brightness[links, None]
    weights = np.ones(len(links))
    for _ in range(REWEIGHTINGS):
        light = np.linalg.lstsq(expected * weights[:, None], brightness * weights, rcond=None)[0]
        weights = 1 / (1 + np.abs(expected @ light - brightness) / USUAL_ERROR_LEVELS)
    dimmest = np.percentile(harmonics @ light, DIMMEST_PERCENTILE)
    return np.asarray(light / dimmest, np.float32) if dimmest > 0 else EVEN_LIGHT


def _colour_unseen(point_rgb: Floats, known: NDArray[np.intp], arm: Arm) -> None:
    """Each takes the colour of a near point of its link that was seen."""
    points_m = arm.shell.points_m
    for link in np.unique(arm.links[known]):
        donors = known[arm.links[known] == link]
        donors = donors[:: len(donors) // MOST_DONORS + 1]
        unseen = np.setdiff1d(np.flatnonzero(arm.links == link), known)
        # The squared distance, less the part that is the same for every donor.
        distances = np.square(points_m[:, donors]).sum(0) - 2 * points_m[:, unseen].T @ points_m[:, donors]
        point_rgb[unseen] = point_rgb[donors[distances.argmin(1)]]
