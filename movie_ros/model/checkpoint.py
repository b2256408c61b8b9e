"""Reads the checkpoints of the original TD-MPC, MoDem, MoVie and TD-MPC2 code."""

import re
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from movie_ros.core.errors import ModelError
from movie_ros.model.config import ModelConfig
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.published import PUBLISHED, Sizes
from movie_ros.model.tensors import first_misfit

MAX_BYTES = 4 << 30
HEADS = {"dynamics": "_dynamics", "reward_head": "_reward", "policy_head": "_pi"}
STATE_NETWORKS = {"state_encoder": "_state_encoder.0", "fusion": "_state_encoder.1"}
STN_LAYERS = {"localiser.0": "localization.0", "localiser.3": "localization.3", "localiser.7": "fc_loc.0"}
STN_LAYERS["affine"] = "fc_loc.2"
STN_PLACES = {"image_stn": 1, "feature_stns.0": 4}
NORMED_PARTS = ("weight", "bias", "ln.weight", "ln.bias")
LOG_STD_RANGE = {"log_std_min": -10.0, "log_std_dif": 12.0}
# Copies that only training used, and tensordict's bookkeeping.
UNUSED = re.compile(r"_(target|detach)_Qs|_Qs\.module\.|.*__(batch_size|device)$")
UNSUPPORTED = {
    "_task_emb.weight": "a multi-task model",
    "_termination.0.weight": "an episodic model, whose planner predicts termination",
    "_encoder.state.0.weight": "a model that reads state, not pixels",
    "_encoder.0.weight": "a model that reads state, not pixels",
}
# By how a file begins.
OTHER_FORMATS = {
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": "an ONNX model",  # the IR version, then another field
    rb".{4}\x00{4}\{": "a safetensors file",
    rb"\x89HDF": "an HDF5 file",
    rb"PK\x03\x04.{26}[^/]{1,64}\.npy": "a NumPy archive",
    rb"version https://git-lfs": "a Git LFS pointer, which `git lfs pull` replaces with the file",
}


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tensors = _read_tensors(path)
        for name, what in UNSUPPORTED.items():
            if name in self._tensors:
                raise ModelError(f"{path} is {what} (it has {name}). Only single-task pixel models can be imported.")
        for name, needed in LOG_STD_RANGE.items():
            if (found := self._tensors.pop(name, torch.tensor(needed)).flatten().tolist()) != [needed]:
                raise ModelError(f"{path}: {name} is {found} where the published {needed} is needed.")
        self.kind = "tdmpc2" if self._has("_Qs.") else "modem" if self._has("_state_encoder.") else "tdmpc"
        self.has_stns = self._has("_encoder.1.localization.")

    @property
    def action_size(self) -> int:
        return self._shape("_pi.2.weight", 2)[0] // 2 if self.kind == "tdmpc2" else self._shape("_pi.4.weight", 2)[0]

    @property
    def state_size(self) -> int:
        return self._shape("_state_encoder.0.0.weight", 2)[1] if self.kind == "modem" else 0

    def sizes(self, side_px: int | None) -> Sizes:
        """Weights do not hold the image size, so it is the published one unless given."""
        sizes = PUBLISHED[self.kind]
        channels, planes, _, _ = self._shape(f"{self._encoder_layer(0)}.weight", 4)
        width, latent_size = self._shape("_pi.0.weight", 2)
        sizes = replace(sizes, frame_stack=planes // 3, channels=channels, width=width, latent_size=latent_size)
        if self.kind == "tdmpc2":
            sizes = replace(sizes, value_heads=self._shape("_Qs.params.0.weight", 3)[0])
        if self.kind == "modem":
            sizes = replace(sizes, state_width=self._shape("_state_encoder.0.0.weight", 2)[0])
        return replace(sizes, side_px=side_px or sizes.side_px)

    def load(self, config: ModelConfig) -> tuple[Model, Eyes | None]:
        """The model, and its eyes if MoVie had adapted it. Every tensor must find its place."""
        model = Model.untrained(config)
        eyes = Eyes(model, "affine2" if self.has_stns else "none")
        places: dict[str, list[Tensor]] = {}
        for name, tensor in eyes.state_dict().items():
            places[self._eyes_name(name)] = [tensor]
        for name, tensor in model.world.state_dict().items():
            places.setdefault(self._world_name(name), []).append(tensor)
        expected = {name: torch.stack(ours) if name.startswith("_Qs.") else ours[0] for name, ours in places.items()}
        if misfit := first_misfit(self._tensors, expected):
            side_px = config.observation.width_px
            raise ModelError(f"{self._path} is no {self.kind} model for images of {side_px} px: {misfit}.")
        for name, ours in places.items():
            theirs = self._tensors[name]
            for target, source in zip(ours, theirs if name.startswith("_Qs.") else [theirs], strict=True):
                target.copy_(source)
        model.encoder.load_state_dict(eyes.encoder.state_dict())
        return model, eyes if self.has_stns else None

    def _has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._tensors)

    def _shape(self, name: str, dimensions: int) -> tuple[int, ...]:
        if name not in self._tensors:
            raise ModelError(f"{self._path} is no {self.kind} model: tensor {name!r} is missing.")
        if len(shape := tuple(self._tensors[name].shape)) != dimensions:
            raise ModelError(f"{self._path}: tensor {name!r} has shape {shape} where {dimensions} axes are needed.")
        return shape

    def _encoder_layer(self, convolution: int, later: int = 0) -> str:
        if self.kind == "tdmpc2":
            return f"_encoder.rgb.{2 * convolution + 2}"
        return f"_encoder.{2 * convolution + 1 + later + self.has_stns * min(convolution + 1, 2)}"

    def _eyes_name(self, ours: str) -> str:
        layer, _, part = ours.rpartition(".")
        for stn, place in STN_PLACES.items():
            if layer.startswith(stn):
                return f"_encoder.{place}.{STN_LAYERS[layer.removeprefix(stn + '.')]}.{part}"
        if layer.startswith("encoder.head"):  # after a flattening layer
            return f"{self._encoder_layer(len(PUBLISHED[self.kind].convolutions), later=1)}.{part}"
        return f"{self._encoder_layer(int(layer.rpartition('.')[2]))}.{part}"

    def _world_name(self, ours: str) -> str:
        network, *indices, part = ours.split(".")
        if self.kind != "tdmpc2":
            theirs = f"_Q{int(indices[0]) + 1}" if network == "value_heads" else (HEADS | STATE_NETWORKS)[network]
            return f"{theirs}.{indices[-1]}.{part}"
        block, is_norm = divmod(int(indices[-1]), 3)
        return f"{HEADS.get(network, '_Qs.params')}.{block}.{'ln.' if is_norm else ''}{part}"


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB.")
        with path.open("rb") as file:
            beginning = file.read(128)
            file.seek(0)
            for pattern, kind in OTHER_FORMATS.items():
                if re.match(pattern, beginning, re.DOTALL):
                    raise ModelError(
                        f"{path} is {kind}. Import reads what TD-MPC, MoDem, MoVie or TD-MPC2 saved with torch.save."
                    )
            try:
                stored = torch.load(file, map_location="cpu", weights_only=True)
            except Exception as error:  # a damaged pickle can raise anything
                raise ModelError(
                    f"{path} is damaged, or holds more than tensors ({type(error).__name__}). "
                    "Save the model's state_dict with torch.save."
                ) from None
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}.") from None
    stored = stored.get("model", stored) if isinstance(stored, dict) else stored
    if not isinstance(stored, dict):
        raise ModelError(f"{path} holds a {type(stored).__name__}, not a state_dict.")
    tensors = {}
    for name, value in stored.items():
        if UNUSED.match(name := str(name)):
            continue
        if not (isinstance(value, Tensor) and value.layout == torch.strided and value.is_cpu):
            raise ModelError(f"{path}: {name!r} is not a plain tensor.")
        if old := re.fullmatch(r"_Qs\.params\.(\d+)", name):
            name = f"_Qs.params.{int(old[1]) // 4}.{NORMED_PARTS[int(old[1]) % 4]}"
        tensors[name] = value.detach().float()
    return tensors
