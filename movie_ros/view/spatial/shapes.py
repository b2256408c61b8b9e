"""The triangles of a URDF's shapes, and evenly spread points on them."""

import numpy as np

from movie_ros.view.geometry import Floats
from movie_ros.view.spatial.arm import SPACING_M, Shell
from movie_ros.view.spatial.pinhole import unit

Triangles = Floats  # (count, corner, xyz) in metres, anticlockwise from outside
SIDES = 24
DRAWS_PER_POINT = 6  # random draws that are thinned to one, so that no gap is left


def box(size_m: Floats) -> Triangles:
    square = np.array([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]], float)
    front = square[[[0, 1, 2], [0, 2, 3]]]
    halves = np.concatenate([np.roll(front, axis, -1) for axis in range(3)])
    return np.asarray(np.concatenate([halves, -halves[:, ::-1]]) * size_m / 2)


def cylinder(radius_m: float, length_m: float) -> Triangles:
    return _lathed(radius_m * np.array([0, 1, 1, 0]), length_m / 2 * np.array([-1, -1, 1, 1]))


def sphere(radius_m: float) -> Triangles:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, SIDES // 2 + 1)
    return _lathed(radius_m * np.cos(latitudes), radius_m * np.sin(latitudes))


def _lathed(radii_m: Floats, heights_m: Floats) -> Triangles:
    """A profile turned about z."""
    angles = np.linspace(0, 2 * np.pi, SIDES + 1)
    rings = np.stack(
        np.broadcast_arrays(np.outer(radii_m, np.cos(angles)), np.outer(radii_m, np.sin(angles)), heights_m[:, None]),
        -1,
    )
    lower = np.stack([rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:]], -2)
    upper = np.stack([rings[:-1, :-1], rings[1:, 1:], rings[1:, :-1]], -2)
    return np.concatenate([lower, upper]).reshape(-1, 3, 3)


def area_vectors(triangles: Triangles) -> Floats:
    """(count, 3): each as long as its triangle's area, and pointing out."""
    return np.asarray(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2)


def sampled_shell(triangles: Triangles) -> Shell:
    """One point in each cube of `SPACING_M` that the surface passes through."""
    rng = np.random.default_rng(0)
    outwards = area_vectors(triangles)
    areas_m2 = np.linalg.norm(outwards, axis=1)
    draws = int(DRAWS_PER_POINT * areas_m2.sum() / SPACING_M**2) + 1
    chosen = rng.choice(len(triangles), draws, p=areas_m2 / areas_m2.sum())
    points_m = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), draws), triangles[chosen])
    cells = points_m / SPACING_M
    central_first = np.argsort(np.linalg.norm(cells - cells.round(), axis=1))
    kept = central_first[np.unique(cells[central_first].round().astype(int), axis=0, return_index=True)[1]]
    return Shell(points_m[kept].T.astype(np.float32), unit(outwards[chosen[kept]].T).astype(np.float32))
