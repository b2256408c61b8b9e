"""Checkpoints are written here key by key from the original layouts, and read back by plain functions."""

import os

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from movie_ros import Eyes, ModelError, load_model
from movie_ros.cli.importing import import_checkpoint
from movie_ros.model.weights import EyesCache, Packet
from movie_ros.recording.episodes import Description, begin_folder
from sim_bridge import evaluate
from support import robot

WIDTH, ACTIONS, STATES = 24, 2, 7


def layers(**shapes):
    tensors = {}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = torch.randn(shape) / np.sqrt(np.prod(shape[1:]))
        tensors[f"{name}.bias"] = 0.1 * torch.randn(shape[0])
    return tensors


def tdmpc(places=(1, 3, 5, 7), projection=10, planes=9, flat=288):
    kernels = [(planes, 7), (32, 5), *[(32, 3)] * 4]
    shapes = {f"_encoder.{place}": (32, inputs, k, k) for place, (inputs, k) in zip(places, kernels, strict=False)}
    shapes[f"_encoder.{projection}"] = 50, flat
    for head, inputs, outputs in (("_dynamics", 50 + ACTIONS, 50), ("_reward", 50 + ACTIONS, 1), ("_pi", 50, ACTIONS)):
        shapes |= {f"{head}.0": (WIDTH, inputs), f"{head}.2": (WIDTH, WIDTH), f"{head}.4": (outputs, WIDTH)}
    for q in ("_Q1", "_Q2"):
        shapes |= {f"{q}.0": (WIDTH, 50 + ACTIONS), f"{q}.1": (WIDTH,), f"{q}.3": (WIDTH, WIDTH), f"{q}.5": (1, WIDTH)}
    return layers(**shapes)


def modem():
    state = {"0.0": (16, STATES), "0.2": (50, 16), "1.0": (16, 50), "1.2": (50, 16)}
    return tdmpc(range(1, 12, 2), 14, 6, 128) | layers(**{f"_state_encoder.{k}": shape for k, shape in state.items()})


def movie():
    shapes = {}
    for place, inputs in ((1, 3), (4, 32)):
        parts = {"localization.0": (8, inputs, 7, 7), "localization.3": (10, 8, 5, 5)}
        parts |= {"fc_loc.0": (32, 90), "fc_loc.2": (6, 32)}
        shapes |= {f"_encoder.{place}.{part}": shape for part, shape in parts.items()}
    return tdmpc((2, 5, 7, 9), 12) | layers(**shapes)


def tdmpc2(old=False):
    def head(name, inputs, outputs, normed):
        shapes = {f"{name}.0": (WIDTH, inputs), f"{name}.1": (WIDTH, WIDTH), f"{name}.2": (outputs, WIDTH)}
        return layers(**shapes, **{f"{layer}.ln": shapes[layer][:1] for layer in list(shapes)[:normed]})

    kernels = {2: (9, 7), 4: (32, 5), 6: (32, 3), 8: (32, 3)}
    tensors = layers(**{f"_encoder.rgb.{place}": (32, inputs, k, k) for place, (inputs, k) in kernels.items()})
    tensors |= head("_dynamics", 512 + ACTIONS, 512, 3) | head("_reward", 512 + ACTIONS, 101, 2)
    members = [head("_Qs.params", 512 + ACTIONS, 101, 2) for _ in range(3)]
    values = {name: torch.stack([member[name] for member in members]) for name in members[0]}
    if old:
        order = [f"_Qs.params.{layer}.{part}" for layer in "012" for part in ("weight", "bias", "ln.weight", "ln.bias")]
        values = {f"_Qs.params.{number}": values[name] for number, name in enumerate(order[:10])}
    extras = {"_Qs.params.__batch_size": torch.Size([3]), "_Qs.params.__device": None, "_target_Qs.x": torch.ones(1)}
    return tensors | head("_pi", 512, 2 * ACTIONS, 2) | values | extras | {"log_std_min": torch.tensor(-10)}


def imported(tensors, folder, **options):
    observation, action = robot(ACTIONS, STATES)
    begin_folder(folder, Description(task="mine", observation=observation, action=action))
    torch.save({"model": tensors, "model_target": tensors}, folder / "model.pt")
    import_checkpoint(folder / "model.pt", folder / "out", **(options or {"data": folder}))
    return load_model(folder / "out")


def apply(tensors, name, x, function=F.linear, **options):
    return function(x, weight=tensors[f"{name}.weight"], bias=tensors[f"{name}.bias"], **options)


@pytest.mark.parametrize(("make", "side", "stack", "last"), [(tdmpc, 84, 3, 10), (modem, 224, 2, 14)])
def test_tdmpc_and_modem_give_the_originals_latents_and_values(make, side, stack, last, tmp_path):
    tensors = make()
    model = imported(tensors, tmp_path)
    frames, state = torch.randint(256, (2, stack, side, side, 3), dtype=torch.uint8), torch.randn(2, STATES)
    x = frames.movedim(-1, 2).flatten(1, 2) / 255
    for place in range(1, last - 1, 2):
        x = apply(tensors, f"_encoder.{place}", x, F.conv2d, stride=2).relu()
    z = apply(tensors, f"_encoder.{last}", x.flatten(1))
    if make is modem:
        z = z + apply(tensors, "_state_encoder.0.2", F.elu(apply(tensors, "_state_encoder.0.0", state)))
        z = apply(tensors, "_state_encoder.1.2", F.elu(apply(tensors, "_state_encoder.1.0", z)))
    torch.testing.assert_close(model.world.latent(Eyes(model)(frames), state), z, atol=1e-4, rtol=0)
    action = torch.rand(2, ACTIONS)
    hidden = apply(tensors, "_Q2.0", torch.cat([z, action], 1))
    hidden = apply(tensors, "_Q2.1", hidden, F.layer_norm, normalized_shape=[WIDTH]).tanh()
    value = apply(tensors, "_Q2.5", F.elu(apply(tensors, "_Q2.3", hidden)))
    torch.testing.assert_close(model.world.values(z, action)[1], value[:, 0], atol=1e-4, rtol=0)


def test_both_tdmpc2_layouts_give_the_originals_values(tmp_path):
    tensors, z, action = tdmpc2(), torch.rand(2, 512), torch.rand(2, ACTIONS)
    third = {name: value[2] for name, value in tensors.items() if name.startswith("_Qs") and "__" not in name}
    x = torch.cat([z, action], 1)
    for layer in ("_Qs.params.0", "_Qs.params.1"):
        x = F.mish(apply(third, f"{layer}.ln", apply(third, layer, x), F.layer_norm, normalized_shape=[WIDTH]))
    symlog = apply(third, "_Qs.params.2", x).softmax(1) @ torch.linspace(-10, 10, 101)
    model = imported(tensors, tmp_path / "new")
    torch.testing.assert_close(model.world.values(z, action)[2], symlog.sign() * symlog.abs().expm1())
    torch.manual_seed(0)
    assert imported(tdmpc2(old=True), tmp_path / "old").base_hash() == model.base_hash()


def test_an_adapted_checkpoint_carries_on_with_movie(tmp_path):
    tensors, memory = movie(), tmp_path / "out/adaptation.safetensors"
    model = imported(tensors, tmp_path, task="xarm-reach")
    eyes = EyesCache(model).filled(Packet.from_bytes(memory.read_bytes()))
    assert torch.equal(eyes.feature_stns[0].affine.weight, tensors["_encoder.4.fc_loc.2.weight"])
    assert torch.equal(eyes.encoder.convolutions[1].weight, tensors["_encoder.5.weight"])
    small = {"updates_per_step": 1, "batch": 1, "planner.iterations": 0}
    options = {"model": tmp_path / "out", "memory": memory, "settings": small, "backend": "torch"}
    assert evaluate("xarm-reach", method="movie", episodes=1, **options).swaps > 40


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"_reward.2.bias": None}, r"'_reward\.2\.bias' is missing"),
        ({"_pi.4.weight": None}, r"'_pi\.4\.weight' is missing"),
        ({"_Q3.0.bias": torch.zeros(1)}, r"'_Q3\.0\.bias' is not part"),
        ({"_encoder.10.weight": torch.zeros(50, 128)}, r"84 px: tensor '_encoder\.10\.weight' has shape \(50, 128\)"),
        ({"_Q1.5.bias": torch.tensor([np.inf])}, r"'_Q1\.5\.bias' is not finite"),
        ({"_pi.4.weight": torch.zeros(6, WIDTH)}, "gives 6 actions; mine has 2"),
        ({"_encoder.0.weight": torch.zeros(256, 17)}, "reads state, not pixels"),
        ({"step": 5}, "'step' is not a plain tensor"),
    ],
)
def test_a_misfit_names_the_file_and_the_key_and_writes_nothing(change, message, tmp_path):
    with pytest.raises(ModelError, match=rf"model\.pt.*{message}"):
        imported({name: value for name, value in (tdmpc() | change).items() if value is not None}, tmp_path)
    assert not list((tmp_path / "out").iterdir())


def test_code_in_a_checkpoint_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ModelError, match="more than tensors"):
        imported(tdmpc() | {"note": Trap()}, tmp_path)
    assert not (tmp_path / "ran").exists()
