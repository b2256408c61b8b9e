"""Imagined views of a drawn scene, whose geometry is known exactly."""

import pytest
import torch

from movie_ros import ConfigError
from movie_ros.core.settings import overridden
from movie_ros.model.layers import pixel_centres
from movie_ros.training.geometry import AZIMUTH, ELEVATION, ZOOM, WorkSurface
from movie_ros.training.planar import PlanarFootage
from movie_ros.training.recipe import FastRecipe

SIDE_PX = 84
FOV_DEG = 45.0
CAMERA_HEIGHT_M = 1.0
GREY = 100
LIMB_DEPTHS_M = (1.9, 2.1)  # of a red one and a green one


def limb_place(frame, limb):
    row = 10 + 5 * (frame // 5)
    column = 12 + 12 * (frame % 5) + 6 * limb * (-1) ** frame
    return slice(row + 8 * (limb == frame % 2), row + 8 * (limb == frame % 2) + 5), slice(column, column + 5)


def drawn_scene():
    """A level camera sees grey ground and sky, and two square limbs at different depths."""
    descents = WorkSurface(SIDE_PX, SIDE_PX, FOV_DEG).rays[:, 1].view(SIDE_PX, SIDE_PX)
    depths_m = (CAMERA_HEIGHT_M / descents.clamp(min=0.01)).repeat(30, 1, 1)
    frames = torch.full((30, SIDE_PX, SIDE_PX, 3), GREY, dtype=torch.uint8)
    for frame in range(30):
        for limb, depth_m in enumerate(LIMB_DEPTHS_M):
            depths_m[frame][limb_place(frame, limb)] = depth_m
            frames[frame][limb_place(frame, limb)][..., limb] = 255
    return frames, depths_m


@pytest.fixture(scope="module")
def footage():
    return PlanarFootage(*drawn_scene(), FOV_DEG)


def cameras_of(footage, count, moved):
    moves = torch.zeros(count, 7)
    moves[:, list(moved)] = torch.tensor(list(moved.values()))
    return footage.surface.cameras(moves, torch.ones(count))


@pytest.mark.parametrize("moved", [{AZIMUTH: 0.35}, {AZIMUTH: -0.3, ELEVATION: 0.2}])
def test_limbs_before_and_behind_the_plane_part_as_a_real_camera_would_see_them(footage, moved):
    frame = 17
    cameras = cameras_of(footage, 1, moved)
    (image,) = footage.seen_from(torch.tensor([frame]), cameras)
    for limb, depth_m in enumerate(LIMB_DEPTHS_M):
        centre_m = depth_m * footage.surface.rays.view(SIDE_PX, SIDE_PX, 3)[limb_place(frame, limb)].mean((0, 1))
        true = cameras.projection[0] @ (centre_m - cameras.position_m[0])
        colour = (image[limb] - image[2]).relu().flatten()
        drawn = colour @ pixel_centres(SIDE_PX, SIDE_PX) / colour.sum()
        assert SIDE_PX / 2 * (drawn - true[:2] / true[2]).norm() < 0.5


def test_what_lies_past_the_pictures_edge_is_sometimes_far_darker(footage):
    torch.manual_seed(0)
    corners = footage.seen_from(torch.zeros(64, dtype=torch.long), cameras_of(footage, 64, {ZOOM: -0.7}))[:, 2, 0, 0]
    assert corners.min() < 0.3 * GREY / 255
    assert corners.max() == pytest.approx(GREY / 255)


def test_shading_varies_across_a_view_only_when_it_is_set():
    torch.manual_seed(0)
    spreads = []
    for shading_std in (0.0, 0.3):
        footage = PlanarFootage(*drawn_scene(), FOV_DEG, shading_std=shading_std)
        blue = footage.seen_from(torch.zeros(8, dtype=torch.long), cameras_of(footage, 8, {ZOOM: 0.1}))[:, 2]
        spreads.append(blue.flatten(1).std(1).mean())
    assert spreads[0] < 0.005
    assert spreads[1] > 0.04


def test_shading_is_refused_where_it_would_do_nothing():
    with pytest.raises(ConfigError, match="only for planar scenes"):
        overridden(FastRecipe(), {"shading_std": 0.3}, "training setting")
