"""The warps are checked against OpenCV and against finite differences."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.model.eyes import AFFINE_LAYOUTS, SHARED_WARPS, Eyes
from movie_ros.model.homography import from_offsets, warp
from movie_ros.model.published import PUBLISHED
from movie_ros.model.stn import IMAGE_LOCALISERS, AffineStn
from support import random_frame, random_model

HEIGHT, WIDTH = 72, 96
PICTURE = cv2.resize(np.random.default_rng(0).random((9, 12, 3), np.float32), (WIDTH, HEIGHT))
IMAGES = torch.from_numpy(PICTURE).permute(2, 0, 1)[None]
offsets = st.lists(st.floats(-0.25, 0.25, width=32), min_size=8, max_size=8).map(torch.tensor)


def opencv_warp(matrix, outside):
    to_pixels = np.array([[WIDTH / 2, 0, WIDTH / 2 - 0.5], [0, HEIGHT / 2, HEIGHT / 2 - 0.5], [0, 0, 1]])
    in_pixels = to_pixels @ matrix.numpy() @ np.linalg.inv(to_pixels)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(PICTURE, in_pixels, (WIDTH, HEIGHT), flags=flags, borderValue=(outside,) * 3)


@given(offsets)
def test_a_homography_matches_opencv(entries):
    ours = warp(IMAGES, from_offsets(entries)[None])[0].permute(1, 2, 0)
    np.testing.assert_allclose(ours, opencv_warp(from_offsets(entries), 0.5), atol=0.03)


@given(offsets)
def test_an_affine_stn_matches_opencv(entries):
    matrix = from_offsets(entries * torch.tensor([1, 1, 1, 1, 1, 1, 0, 0]))
    stn = AffineStn((3, HEIGHT, WIDTH), IMAGE_LOCALISERS).requires_grad_(False)
    stn.affine.bias.copy_(matrix[:2].flatten())
    np.testing.assert_allclose(stn(IMAGES)[0].permute(1, 2, 0), opencv_warp(matrix, 0.0), atol=0.03)


def test_the_warps_gradient_matches_finite_differences():
    def brightness(entries):
        return warp(IMAGES, from_offsets(entries)[None])[..., 20:50, 30:60].square().mean()

    entries = (0.05 * torch.randn(8)).requires_grad_()
    (gradient,) = torch.autograd.grad(brightness(entries), entries)
    steps = 2e-3 * torch.eye(8)
    differences = [(brightness(entries + step) - brightness(entries - step)).item() / 4e-3 for step in steps]
    assert gradient.abs().max() > 0.01
    np.testing.assert_allclose(gradient, differences, rtol=0.05)  # bilinear sampling has a kink at each pixel


def test_movies_stns_have_their_published_size():
    eyes = Eyes(random_model("tdmpc"), "affine2")
    sizes = [sum(parameter.numel() for parameter in stn.parameters()) for stn in (eyes.image_stn, *eyes.feature_stns)]
    assert sizes == [6_304, 17_672]


@pytest.mark.parametrize("kind", PUBLISHED)
@pytest.mark.parametrize("layout", [*AFFINE_LAYOUTS[1:], *SHARED_WARPS])
def test_fresh_stns_change_nothing(kind, layout):
    model = random_model(kind)
    frames = [random_frame(model, seed) for seed in range(model.config.observation.frame_stack)]
    stacks = torch.from_numpy(np.stack(frames))[None]
    torch.testing.assert_close(Eyes(model, layout)(stacks), Eyes(model)(stacks), atol=1e-4, rtol=0)
