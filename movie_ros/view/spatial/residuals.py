"""How far the frame's edges and surfaces are from where a camera would see the cell's, and what would close the gap.

A camera has seven *freedoms*: the scene turns about it (3), slides (3), and the logarithm of its focal length.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats
from movie_ros.view.spatial.arm import Shell
from movie_ros.view.spatial.pinhole import Camera, Mask, crosses, dots, read_at, transformed, unit

FREEDOMS = 7
REACH_STEPS = 6  # an edge is looked for this far to each side
_STEPS = np.arange(-REACH_STEPS - 2, REACH_STEPS + 3, dtype=np.float32)
_NEARER_FIRST = np.exp(-((_STEPS[2:-2] / REACH_STEPS) ** 2))
FOUND_FROM_CONTRAST = 0.3  # of the contrast that the edge is expected to have
EDGE_STD_STEPS = 0.5
# A stereo camera's error grows with the square of the depth. The rest is for the shapes and the calibration.
DEPTH_STD_M = 0.004
DEPTH_STD_AT_1_M = 0.004
AGREES_WITHIN_STDS = 2.0


@dataclass(frozen=True)
class Residuals:
    """Of the features that are in sight. Errors are in standard deviations."""

    errors: Floats
    slopes: Floats  # (freedoms, count): how much of each error a unit of each freedom takes away
    found: Mask
    pixels: Floats
    features: int  # in sight or not

    @property
    def agreeing(self) -> Mask:
        return np.asarray(self.found & (np.abs(self.errors) < AGREES_WITHIN_STDS))


NO_RESIDUALS = Residuals(np.zeros(0), np.zeros((FREEDOMS, 0)), np.zeros(0, bool), np.zeros((2, 0)), 0)


@dataclass(frozen=True)
class Edges:
    """Points of the world at which the picture changes."""

    points_m: Floats
    tangents: Floats  # seen along its tangent, an edge has its inside on the right
    contrasts: Floats  # (count, channels): the outside less the inside

    def only(self, chosen: Mask | slice) -> "Edges":
        return Edges(self.points_m[:, chosen], self.tangents[:, chosen], self.contrasts[chosen])


def profiles(image: Floats, pixels: Floats, normals: Floats, step_px: float) -> Floats:
    """(count, places, channels): the image's change over two steps, at places along a line across each edge."""
    columns, rows = pixels[..., None] + normals[..., None] * (step_px * _STEPS)
    lines = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(*rows.shape, -1)
    return np.asarray(lines[:, 2:] - lines[:, :-2])


def edge_offsets(changes: Floats, contrasts: Floats) -> tuple[Floats, Mask]:
    """How many steps outwards each edge is found on its profile, and whether it is."""
    squares = np.einsum("ec,ec->e", contrasts, contrasts)[:, None] + 1e-6
    strengths = np.einsum("epc,ec->ep", changes, contrasts) / squares
    # The cosine, squared, between the change of colour that is seen and the one that is expected.
    alike = strengths**2 * squares / (np.einsum("epc,epc->ep", changes, changes) + 1e-6)
    middle = strengths[:, 1:-1]
    peaks = (middle >= strengths[:, :-2]) & (middle > strengths[:, 2:])
    scores = peaks * np.minimum(middle, 2 / np.maximum(middle, 1)) * alike[:, 1:-1] ** 2
    best = (np.minimum(scores, 1) * _NEARER_FIRST).argmax(1)
    rows = np.arange(len(best))
    before, at, after = (strengths[rows, best + shift] for shift in range(3))
    between = (after - before) / (2 * (2 * at - before - after) + 1e-6)
    return best - REACH_STEPS + between.clip(-0.5, 0.5), scores[rows, best] > FOUND_FROM_CONTRAST


def edge_residuals(camera: Camera, edges: Edges, image: Floats, step_px: int, features: int) -> Residuals:
    own_m = transformed(camera.from_world, edges.points_m)
    pixels = camera.pixels(own_m)
    inside = camera.inside(pixels, 2)
    if not inside.any():
        return NO_RESIDUALS
    own_m = own_m[:, inside]
    pixels = pixels[:, inside]
    # An edge and the camera's centre lie in one plane, whose normal gives the edge's in the picture.
    facing = crosses(camera.from_world[:3, :3].astype(np.float32) @ edges.tangents[:, inside], own_m)
    focals_px = np.array([[camera.lens.focal_x_px], [camera.lens.focal_y_px]], np.float32)
    normals = unit(facing[:2] / focals_px)
    offsets, found = edge_offsets(profiles(image, pixels, normals, step_px), edges.contrasts[inside])

    sideways = normals * focals_px / own_m[2]
    outwards_px = dots(sideways, own_m[:2])
    per_metre = np.array([*sideways, -outwards_px / own_m[2]])
    slopes = np.concatenate([crosses(own_m, per_metre), per_metre, outwards_px[None]])
    return Residuals(offsets / EDGE_STD_STEPS, slopes / (EDGE_STD_STEPS * step_px), found, pixels, features)


def depth_residuals(camera: Camera, shell: Shell, nearness: Floats, coarseness: float, features: int) -> Residuals:
    """Point to plane, against what the depth camera measures along each point's ray."""
    own_m = transformed(camera.from_world, shell.points_m)
    normals = camera.from_world[:3, :3].astype(np.float32) @ shell.normals
    pixels = camera.pixels(own_m)
    measured = read_at(nearness, pixels)
    seen = (measured > 0) & (dots(normals, own_m) < 0)
    own_m = own_m[:, seen]
    normals = normals[:, seen]
    measured_m = camera.rays(pixels[:, seen].round()) / measured[seen]
    stds_m = coarseness * (DEPTH_STD_M + DEPTH_STD_AT_1_M * own_m[2] ** 2)
    errors = dots(normals, measured_m - own_m) / stds_m
    slopes = np.concatenate([crosses(measured_m, normals), normals, dots(normals[:2], measured_m[:2])[None]])
    # A surface that is seen at a slant is near its plane even where the ray has gone on to something far behind.
    found = np.abs(measured_m[2] - own_m[2]) < 12 * stds_m
    return Residuals(errors, slopes / stds_m, found, pixels[:, seen], features)
