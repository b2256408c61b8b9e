"""Finds, in recent frames alone, the cues that tell where a moving camera is."""

import torch
from torch import Tensor

from movie_ros.model.stn import CUES, SteadyingStn, sketches

EDGE_QUANTILE, STILLEST_QUANTILE = 0.75, 0.15
STILL_BELOW = 0.025  # spread of brightness, out of 1


def camera_moves(small_images: Tensor) -> bool:
    """While a camera stands still, so do some of the picture's edges, whatever the robot does."""
    grey = small_images.mean(1)
    grey = grey / grey.mean((1, 2), keepdim=True) * grey.mean()  # light may drift
    edges = torch.stack(torch.gradient(grey.median(0).values)).norm(dim=0)
    return bool(grey.std(0)[edges >= edges.quantile(EDGE_QUANTILE)].quantile(STILLEST_QUANTILE) > STILL_BELOW)


@torch.no_grad()
def refresh_cues(stn: SteadyingStn, images: Tensor) -> None:
    """The cues are the main ways in which `images` differ. The warp that each of them gets stays about the same.

    With a still camera those are the arm's own movements, and a warp that followed them would only flatter the loss.
    """
    small_images = sketches(images)
    seen = small_images.flatten(1)
    amounts = stn.amounts(seen)
    stn.usual_sketch.copy_(seen.mean(0))
    stn.offsets.copy_(amounts.mean(0))
    if len(images) > 2 * CUES and camera_moves(small_images):
        cues, strengths, patterns = torch.linalg.svd(seen - stn.usual_sketch, full_matrices=False)
        unit = len(seen) ** 0.5
        stn.cue_patterns.copy_(patterns[:CUES].T * unit / strengths[:CUES].clamp(min=0.1 * strengths[0]))
        stn.gains.copy_(cues[:, :CUES].T @ amounts / unit)
    else:
        stn.cue_patterns.zero_()
        stn.gains.zero_()
