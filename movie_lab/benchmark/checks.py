"""Whether the recorded graphs give what eager torch on the CPU gives, on a trained model."""

import numpy as np
import torch

from movie_lab.benchmark.paper_size import random_transitions
from movie_ros.adaptation.movie import Movie
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.control.controller import Controller
from movie_ros.core.errors import ConfigError
from movie_ros.core.frames import RESET_GAP_PERIODS
from movie_ros.model.folder import Model
from movie_ros.model.weights import Packet

ACTION_TOLERANCE = 0.02
LOSS_TOLERANCE = 0.02
PASSED = "ok"


def run_checks(model: Model, device: str) -> dict[str, str]:
    """Each is `PASSED`, or says what went wrong."""
    return {"planning and a swap": _planning(model, device), "learning": _learning(model, device)}


def _planning(model: Model, device: str) -> str:
    try:
        recorded = Controller(model, device=device, backend="graph")
    except ConfigError as error:
        return str(error)
    eager, unswapped = (Controller(model, device="cpu", backend="torch") for _ in range(2))
    seen = random_transitions(model.config, 1)[0].after
    eyes = warm_eyes(model).requires_grad_(False)
    for version, sign in enumerate((1, -1), 1):  # the same layout twice: only the weights differ
        packet = Packet.of(eyes, model.base_hash(), "check", version)
        for name in packet.tensors:
            if name.startswith("encoder.head"):
                packet.tensors[name] *= sign
        for controller in (recorded, eager):
            controller.swap(packet.to_bytes())
        if version == 1:
            unswapped.swap(packet.to_bytes())
        stamp_ns = version * RESET_GAP_PERIODS * model.config.action.period_ns
        found, expected, before = (
            np.asarray(one.act(stamp_ns, seen.stack[-1], seen.state), np.float32)
            for one in (recorded, eager, unswapped)
        )
        if not (distance := np.abs(found - expected).max()) <= ACTION_TOLERANCE:
            return f"With weights {version} the action is {distance:.2g} from that of eager torch on the CPU."
    if np.abs(found - before).max() <= ACTION_TOLERANCE:
        return "A swap after recording did not change the action."
    return recorded.warning or PASSED


class _RecordedMovie(Movie):
    recorded_on = ("cpu", "cuda")


def _learning(model: Model, device: str) -> str:
    transitions = random_transitions(model.config, 8)
    losses = []
    warning = None
    for kind, place in ((Movie, "cpu"), (_RecordedMovie, device)):
        torch.manual_seed(0)
        method = kind(model, MovieSettings(batch=4, encoder_rate=1e-4), np.random.default_rng(0), place)
        for transition in transitions:
            method.observe(transition)
        for _ in range(4):  # the later ones must see the weights that the earlier ones changed
            method.update()
        losses.append(method.loss or 0.0)
        warning = method.warning
    if not np.isclose(losses[1], losses[0], rtol=LOSS_TOLERANCE, atol=0):
        return f"The fourth update's loss is {losses[1]:.4g}, and {losses[0]:.4g} with eager torch on the CPU."
    return warning or PASSED
