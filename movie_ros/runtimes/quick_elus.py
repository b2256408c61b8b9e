"""ELUs rewritten with operations that ONNX Runtime is quick at."""

import copy
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


class _EluPlusOne(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.relu() + inputs.clamp(max=0).exp()


@torch.no_grad()
def with_quick_elus(network: Network) -> Network:
    """An equal copy for ONNX Runtime on a CPU, whose Exp is vectorised and whose Elu is not."""
    network = copy.deepcopy(network)
    for layers in (one for one in list(network.modules()) if isinstance(one, nn.Sequential)):
        for index, (layer, following) in enumerate(pairwise(list(layers))):
            if isinstance(layer, nn.ELU) and isinstance(following, nn.Linear):
                layers[index] = _EluPlusOne()
                following.bias.sub_(following.weight.sum(1))
    return network
