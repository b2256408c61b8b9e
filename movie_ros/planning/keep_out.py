"""What a plan pays for taking the tool into a keep-out zone. The action's first two axes are the tool's x and y."""

import torch.nn.functional as F
from torch import Tensor

from movie_ros.core.specs import ActionSpec

# The safety layer brakes for a zone, so a plan that keeps this far off is not slowed.
MARGIN_M = 0.02
COST_PER_M = 100.0  # for each step: a centimetre inside outweighs any gain in value


def _travel_m(actions: Tensor, action: ActionSpec) -> Tensor:
    return actions[..., :2] * (action.axes[0].high * action.period_s)


def zones_m_after(zones_m: Tensor, in_flight: Tensor, action: ActionSpec) -> Tensor:
    """As they will lie from the tool, once the (steps, axes) commands that are on their way have taken effect."""
    return zones_m - F.pad(_travel_m(in_flight, action).sum(0), (0, 1))


def trespassing(sequences: Tensor, zones_m: Tensor, action: ActionSpec) -> Tensor:
    """(candidates,), for (horizon, candidates, axes) actions. A zone with no radius costs nothing."""
    offsets_m = _travel_m(sequences, action).cumsum(0)[:, :, None] - zones_m[:, :2]
    radii_m = zones_m[:, 2] + MARGIN_M * zones_m[:, 2].sign()
    depths_m = (radii_m - (offsets_m * offsets_m).sum(-1).sqrt()).clamp(min=0)
    return COST_PER_M * depths_m.sum((0, 2))
