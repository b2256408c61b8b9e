"""What the pose is found by: the backdrop's edges and surfaces, and the arm's outline and surface."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, shrunk
from movie_ros.view.spatial.arm import SPACING_M, Shell
from movie_ros.view.spatial.pinhole import Camera, Mask, crosses, dots, pixel_grid, read_at, unit
from movie_ros.view.spatial.residuals import REACH_STEPS, Edges, edge_offsets, profiles
from movie_ros.view.spatial.sight import Blurs
from movie_ros.view.spatial.splatting import drawn
from movie_ros.view.spatial.workcell import Workcell

STEPS_PX = 4, 2, 1  # from coarse to fine
MOST_EDGES = 400
MOST_SURFACE_POINTS = 500
MOST_ARM_POINTS = 200  # of its outline, and again of its surface
SOBEL_ORDERS = (1, 0), (0, 1)
CANNY_LEVELS = 40, 80  # a step of 20 levels in 255 has a gradient of 80
SMOOTH_WITHIN_SHARE = 0.02  # of the nearness, from a plane through its neighbours
GRAZING_COSINE = 0.2  # on a link of 5 cm radius, such points are within 1 mm of the outline
FACING_COSINE = 0.4  # depth is poor on steeper surfaces
OUTLINE_CLEAR_PX = 1.6
OUTLINE_CONTRAST = 0.7
HIDDEN_BEHIND_M = 0.03


def spread(count: int, most: int) -> slice:
    """Up to `most` of `count`, evenly apart."""
    return slice(None, None, count // most + 1)


class Landmarks:
    """Of the backdrop."""

    def __init__(self, cell: Workcell) -> None:
        self.picture = shrunk(cell.backdrop, cell.home.size)
        self.edges = _edges(cell, Blurs(self.picture.astype(np.float32)))  # for each step
        usable = cell.steady & _is_smooth(cell.nearness) & (cell.nearness > 0)
        pixels = pixel_grid(cell.home.size)[:, usable]
        pixels = pixels[:, np.random.default_rng(0).permutation(pixels.shape[1])[:MOST_SURFACE_POINTS]]
        self.surface = _surface(cell, pixels)
        self.colours = read_at(cv2.blur(self.picture, (3, 3)), pixels).astype(np.float32)  # of that surface's points


def _is_smooth(nearness: Floats) -> Mask:
    rough = np.abs(nearness - cv2.blur(nearness, (5, 5))) > SMOOTH_WITHIN_SHARE * nearness
    return np.asarray(cv2.dilate(rough.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)


def _surface(cell: Workcell, pixels: Floats) -> Shell:
    camera = cell.home
    across, down = (
        read_at(cv2.Sobel(cell.nearness, cv2.CV_32F, *order, ksize=5), pixels) / 128 for order in SOBEL_ORDERS
    )
    nearness = read_at(cell.nearness, pixels)
    plane = np.array([across, down, nearness - across * pixels[0] - down * pixels[1]])
    normals = -unit(camera.pose[:3, :3] @ camera.lens.matrix.T @ plane)
    return Shell(camera.lift(pixels, nearness), normals.astype(np.float32))


def _edges(cell: Workcell, colours: Blurs) -> dict[int, Edges]:
    pixels, normals = _edge_pixels(cell, colours.at(1))
    tangents = np.array([-normals[1], normals[0]])
    nearness, sound = _edge_nearness(cell.nearness, pixels, normals)
    ahead, behind = (pixels + way * 3 * tangents for way in (1, -1))
    ends_m = [
        cell.home.lift(end, np.maximum(_edge_nearness(cell.nearness, end, normals)[0], 1e-3)) for end in (ahead, behind)
    ]
    points_m = cell.home.lift(pixels, np.maximum(nearness, 1e-3))
    contrasts = {step: profiles(colours.at(step), pixels, normals, step)[:, REACH_STEPS + 1] for step in STEPS_PX}
    # Those that stand out at every step reach furthest.
    strengths = np.prod([np.linalg.norm(contrast, axis=1) for contrast in contrasts.values()], axis=0) * sound
    kept = np.zeros(len(strengths), bool)
    strongest = np.sort(np.argsort(-strengths)[: min(4 * MOST_EDGES, np.count_nonzero(strengths))])
    kept[strongest[spread(len(strongest), MOST_EDGES)]] = True
    directions = unit(ends_m[0] - ends_m[1])
    return {step: Edges(points_m, directions, contrast).only(kept) for step, contrast in contrasts.items()}


def _edge_pixels(cell: Workcell, picture: Floats) -> tuple[Floats, Floats]:
    """Each where a frame at home would be measured to have it, and its normal."""
    slopes = np.array([cv2.Sobel(picture, cv2.CV_32F, *order) for order in SOBEL_ORDERS])
    canny = cv2.Canny(*slopes.astype(np.int16), *CANNY_LEVELS, L2gradient=True)  # type: ignore[call-overload]
    on_edge = (canny > 0) & cell.steady & cell.home.inside(pixel_grid(cell.home.size), 3)
    if not on_edge.any():
        return np.zeros((2, 1), np.float32), np.zeros((2, 1), np.float32)
    by_channel = cv2.blur(slopes[0], (3, 3))[on_edge], cv2.blur(slopes[1], (3, 3))[on_edge]
    channel = np.hypot(*by_channel).argmax(1)[:, None]
    normals = unit(np.array([np.take_along_axis(slope, channel, 1)[:, 0] for slope in by_channel]))
    pixels = pixel_grid(cell.home.size)[:, on_edge]
    most = spread(pixels.shape[1], 30_000)  # `remap`'s limit
    pixels = pixels[:, most]
    normals = normals[:, most]
    changes = profiles(picture, pixels, normals, 1)
    offsets_px, _ = edge_offsets(changes, changes[:, REACH_STEPS + 1])
    return (pixels + offsets_px.clip(-1, 1) * normals).astype(np.float32), normals


def _edge_nearness(nearness: Floats, pixels: Floats, normals: Floats) -> tuple[Floats, Mask]:
    """An edge belongs to the nearer of its sides. Depth is poor on the edge, so that side is carried on to it."""

    def side(way: int) -> Floats:
        near, far = (read_at(nearness, pixels + way * by_px * normals, cv2.INTER_LINEAR) for by_px in (2, 4))
        return np.array([near, far])

    first = side(1)
    second = side(-1)
    near, far = np.where(first[0] > second[0], first, second)
    sound = np.abs(near - far) < 2 * SMOOTH_WITHIN_SHARE * near
    return np.where(sound, 2 * near - far, near), sound


@dataclass(frozen=True)
class ArmView:
    """The arm as one camera sees it."""

    nearness: Floats
    outline: Edges
    surface: Shell

    @classmethod
    def of(cls, camera: Camera, arm: Shell) -> "ArmView":
        nearness = drawn(camera, arm.points_m, SPACING_M)
        rays = arm.points_m - camera.position_m.astype(np.float32)[:, None]
        cosines = -dots(arm.normals, rays) / np.sqrt(dots(rays, rays))

        grazing = np.flatnonzero(np.abs(cosines) < GRAZING_COSINE)
        pixels, depths_m = camera.project(arm.points_m[:, grazing])
        clear_m = arm.normals[:, grazing] * (OUTLINE_CLEAR_PX * depths_m / camera.lens.focal_x_px)
        beyond, _ = camera.project(arm.points_m[:, grazing] + clear_m)
        outline = grazing[read_at(nearness, beyond) == 0]
        outline = outline[spread(len(outline), MOST_ARM_POINTS)]
        tangents = crosses(rays[:, outline], arm.normals[:, outline])
        contrasts = np.full((len(outline), 1), -OUTLINE_CONTRAST, np.float32)

        facing = np.flatnonzero(cosines > FACING_COSINE)
        facing = facing[spread(len(facing), 2 * MOST_ARM_POINTS)]
        pixels, depths_m = camera.project(arm.points_m[:, facing])
        facing = facing[read_at(nearness, pixels) * (depths_m - HIDDEN_BEHIND_M / 2) < 1]
        return cls(
            nearness,
            Edges(arm.points_m[:, outline], tangents, contrasts),
            Shell(arm.points_m[:, facing], arm.normals[:, facing]),
        )

    def hides(self, camera: Camera, points_m: Floats) -> Mask:
        """Or comes so near to them in the picture that it spoils their reading."""
        pixels, depths_m = camera.project(points_m)
        widened = cv2.dilate(self.nearness, np.ones((5, 5), np.uint8))
        return np.asarray(read_at(widened, pixels) * depths_m > 1)
