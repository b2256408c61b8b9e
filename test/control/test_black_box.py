"""Someone else's policy: its ONNX layouts, its chunks, and what is refused."""

import numpy as np
import pytest
import torch

from movie_ros import ConfigError
from movie_ros.control.black_box import BlackBox, BlackBoxSettings
from sim_bridge import evaluate
from support import robot

OBSERVATION, ACTION = robot(3, 2)
STATE = np.array([0.1, 0.2], np.float32)
FRAME = np.full((32, 32, 3), (51, 102, 204), np.uint8)


class MeanColour(torch.nn.Module):
    def __init__(self, axes, top):
        super().__init__()
        self.axes, self.top = axes, top

    def forward(self, image, state=None):
        return image.float().mean(self.axes) / self.top + (0 if state is None else state[:, :1])


class Counting:
    """Each chunk is of three steps, and tells its number and theirs."""

    def reset(self):
        self.calls = 0

    def act(self, image, state):
        self.calls += 1
        return [[self.calls / 10, step / 10, np.nan if state[0] < 0 else 5] for step in range(3)]


class Resting:
    def act(self, image, state):
        return np.zeros(4)


def exported(path, image, *others):
    network = MeanColour((2, 3) if image.shape[1] == 3 else (1, 2), 255 if image.dtype == torch.uint8 else 1)
    torch.onnx.export(network, (image, *others), path, dynamo=False)
    return str(path)


def black_box(name, **settings):
    box = BlackBox(name, OBSERVATION, ACTION, BlackBoxSettings(**settings))
    box.reset()
    return box


@pytest.fixture(autouse=True)
def _importable(monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize("shape", [(1, 3, 20, 24), (1, 20, 24, 3)])
def test_a_file_gets_rgb_in_its_own_layout_and_scale(shape, dtype, tmp_path):
    image = torch.zeros(shape, dtype=dtype)
    assert black_box(exported(tmp_path / "a.onnx", image)).act(FRAME, STATE) == pytest.approx([0.2, 0.4, 0.8], abs=1e-4)
    with_state = black_box(exported(tmp_path / "b.onnx", image, torch.zeros(1, 2)))
    assert with_state.act(FRAME, STATE) == pytest.approx([0.3, 0.5, 0.9], abs=1e-4)


@pytest.mark.parametrize(("chunk_steps", "expected"), [(None, "10 11 12 20"), (2, "10 11 20 21"), (9, "10 11 12 20")])
def test_a_chunk_is_played_out_and_dropped_at_a_reset(chunk_steps, expected):
    box = black_box("test_black_box:Counting", chunk_steps=chunk_steps)
    for _ in range(2):
        actions = [box.act(FRAME, STATE) for _ in range(4)]
        assert " ".join(f"{10 * call:.0f}{10 * step:.0f}" for call, step, _ in actions) == expected
        assert actions[0][2] == 1
        box.reset()
    assert box.act(FRAME, -STATE) is None


def test_a_policy_that_does_not_fit_is_refused_with_what_would(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"PK")
    for name, words in (
        (exported(tmp_path / "grey.onnx", torch.zeros(1, 1, 8, 8)), r"must take one uint8 or float32 picture"),
        (exported(tmp_path / "long.onnx", torch.zeros(1, 3, 8, 8), torch.zeros(1, 5)), "5 numbers.* q0, q1"),
        (str(tmp_path / "weights.pt"), "not an ONNX file"),
        (str(tmp_path / "absent.onnx"), "no policy at"),
        ("pathlib:Path", r"needs a method act\(image, state\)"),
        ("test_black_box:Resting", r"shape \(4,\). It must give \(3,\) or \(steps, 3\)"),
    ):
        with pytest.raises(ConfigError, match=words):
            black_box(name).act(FRAME, STATE)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "movie"}, "frozen"),
        ({"model": "models/xarm-push"}, "not both"),
        ({"settings": {"a": 1}}, "chunk_steps"),
    ],
)
def test_what_only_our_models_take_is_refused(options, words):
    with pytest.raises(ConfigError, match=words):
        evaluate("xarm-push", policy="test_black_box:Resting", **options)
