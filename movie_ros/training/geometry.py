"""The work surface as the training camera's depth shows it, and imagined cameras around it.

Points are in the training camera's frame: x right, y down, z forward, in metres.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from movie_ros.model.homography import normalised
from movie_ros.model.layers import pixel_centres

FLAT_M = 0.008
NEAR_SURFACE_M = 0.1
MIN_WORK_AREA = 0.06  # of the picture
ASSUMED_FOV_DEG = 50.0
# The columns of a camera move. Angles are in radians; the last two are logarithms of ratios.
AZIMUTH, ELEVATION, ROLL, PAN, TILT, DISTANCE, ZOOM = range(7)


def _rotations(axis: Tensor, angles_rad: Tensor) -> Tensor:
    cross = torch.linalg.cross(torch.eye(3), axis.expand(3, 3))
    sin = angles_rad.sin()[:, None, None]
    cos = angles_rad.cos()[:, None, None]
    return torch.as_tensor(torch.eye(3) + sin * cross + (1 - cos) * cross @ cross)


@dataclass(frozen=True)
class Cameras:
    projection: Tensor  # (batch, 3, 3): a direction to homogeneous image coordinates
    position_m: Tensor  # (batch, 3)
    homography: Tensor  # (batch, 3, 3): the surface, from the training image to this camera's

    def __getitem__(self, index: Tensor) -> "Cameras":
        return Cameras(self.projection[index], self.position_m[index], self.homography[index])


class WorkSurface:
    """The plane that things move on."""

    up: Tensor
    camera_height_m: float
    work_area: Tensor  # (points, 2), in image coordinates
    _orbit_axis: Tensor | None = None  # where it is not `up`

    def __init__(self, height_px: int, width_px: int, fov_deg: float) -> None:
        focal = 1 / math.tan(math.radians(fov_deg) / 2)
        self.lens = torch.diag(torch.tensor([focal * height_px / width_px, focal, 1.0]))
        self._centres = pixel_centres(height_px, width_px)
        self.rays = torch.cat([self._centres, torch.ones(len(self._centres), 1)], 1) / self.lens.diag()

    @classmethod
    def measured(cls, depths_m: Tensor, fov_deg: float) -> "WorkSurface":
        """From (frames, height, width) depths and the lens's vertical field of view."""
        surface = cls(depths_m.shape[1], depths_m.shape[2], fov_deg)
        depths_m = depths_m.flatten(1).float()
        behind_m = depths_m.amax(0)
        clearance_m = behind_m - depths_m
        visited = ((clearance_m > FLAT_M) & (clearance_m < NEAR_SURFACE_M)).any(0)
        if visited.float().mean() < MIN_WORK_AREA:  # the work is done in mid-air
            visited = (clearance_m > FLAT_M).any(0)
        surface.up, surface.camera_height_m = dominant_plane((surface.rays * behind_m[:, None])[visited])
        surface.work_area = surface._centres[visited & (surface.heights_m(behind_m).abs() < FLAT_M)]
        return surface

    @classmethod
    def assumed(cls, frames: Tensor) -> "WorkSurface":
        """For a camera without depth: an ordinary lens that looks down at 45° on where the picture changes."""
        surface = cls(frames.shape[1], frames.shape[2], ASSUMED_FOV_DEG)
        surface.up = torch.tensor([0.0, -1, -1]) / math.sqrt(2)
        surface.camera_height_m = 1.0
        change = frames.float().std(0).amax(-1).flatten()
        surface.work_area = surface._centres[change >= change.quantile(0.8)]
        return surface

    def lay_through(self, points_m: Tensor, visited: Tensor) -> None:
        """Be the plane of these points. It faces the camera, which therefore orbits about a line within it."""
        centre_m = points_m.mean(0)
        normal = torch.linalg.eigh((points_m - centre_m).T.cov()).eigenvectors[:, 0]
        self.up = -normal * (normal @ centre_m).sign()
        self.camera_height_m = abs(float(normal @ centre_m))
        self._orbit_axis = torch.nn.functional.normalize(self.up[1] * self.up - torch.eye(3)[1], dim=0)
        self.work_area = self._centres[visited]

    def heights_m(self, depths_m: Tensor) -> Tensor:
        """(..., pixels) depths to heights above the surface."""
        return self.camera_height_m + depths_m * (self.rays @ self.up)

    def cameras(self, moves: Tensor, pivot_fractions: Tensor) -> Cameras:
        """Orbit about a point that lies the given part of the way from the lens to the surface."""
        right, down, forward = torch.eye(3)
        pivot_m = pivot_fractions[:, None] * self.camera_height_m / -self.up[2]
        axis = self.up if self._orbit_axis is None else self._orbit_axis
        orbit = _rotations(axis, moves[:, AZIMUTH]) @ _rotations(-right, moves[:, ELEVATION])
        position_m = pivot_m * (forward - moves[:, DISTANCE, None].exp() * orbit[:, :, 2])
        aim = _rotations(down, moves[:, PAN]) @ _rotations(right, moves[:, TILT]) @ _rotations(forward, moves[:, ROLL])
        zoom = torch.diag_embed((moves[:, ZOOM, None] * (right + down)).exp())
        projection = zoom @ self.lens @ (orbit @ aim).transpose(1, 2)
        through_surface = torch.eye(3) + position_m[:, :, None] * self.up / self.camera_height_m
        return Cameras(projection, position_m, normalised(projection @ through_surface @ self.lens.inverse()))


def dominant_plane(points_m: Tensor) -> tuple[Tensor, float]:
    """RANSAC on planes `points @ w = 1`, then least squares: the normal towards the lens, and the distance."""
    generator = torch.Generator().manual_seed(0)
    triples = points_m[torch.randint(len(points_m), (200, 3), generator=generator)].double()
    planes = torch.linalg.pinv(triples).sum(-1)
    inliers = (points_m.double() @ planes.T - 1).abs() / planes.norm(dim=1) < FLAT_M
    plane = torch.linalg.pinv(points_m[inliers[:, inliers.sum(0).argmax()]].double()).sum(-1).float()
    return -plane / plane.norm(), float(1 / plane.norm())
