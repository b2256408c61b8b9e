"""The gradient loop that every training stage shares."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

Progress = Callable[[float, Mapping[str, float]], None]  # the fraction of the stage done, and measures by name


@contextmanager
def without_denormals() -> Iterator[None]:
    """Sharp softmaxes and the moments of idle weights make many, and each is slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@without_denormals()
def minimise(
    loss_of_new_batch: Callable[[], Tensor],
    parameters: Iterable[nn.Parameter],
    updates: int,
    peak_rate: float,
    progress: Progress,
) -> None:
    """Adam, with the rate rising for a twentieth of the updates and then falling to zero."""
    parameters = list(parameters)
    optimiser = torch.optim.Adam(parameters, peak_rate, betas=(0.9, 0.99), fused=True)
    smoothed_loss = 0.0
    for update in range(1, updates + 1):
        done = update / (updates + 1)
        optimiser.param_groups[0]["lr"] = peak_rate * min(20 * done, 1, 1.6 * (1 - done))
        loss = loss_of_new_batch()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(parameters, 10.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
        smoothed_loss += (loss.item() - smoothed_loss) / min(update, 100)
        progress(update / updates, {"loss": smoothed_loss})


def has_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, the convolutions take nine times as long as in float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()
