"""A model in memory, and its folder: `model.json` beside safetensors files."""

import hashlib
import io
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ModelError
from movie_ros.core.files import write_atomically
from movie_ros.model.backbones import BACKBONES, WorldModel
from movie_ros.model.catalog import CONFIG_FILE, VIEW_FILE, read_config
from movie_ros.model.config import ModelConfig, PlannerConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.preparation import Preparation
from movie_ros.model.tensors import fingerprint, first_misfit, tensors_of

BACKBONE_FILE, PREPARATION_FILE = "backbone.safetensors", "preparation.safetensors"


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    encoder: ImageEncoder
    world: WorldModel
    preparation: Preparation | None = None

    @classmethod
    def untrained(cls, config: ModelConfig, *, prepared: bool = False) -> "Model":
        encoder, world = ImageEncoder(config.backbone, config.observation), BACKBONES[config.backbone.kind](config)
        return cls(config, encoder, world, Preparation(config) if prepared else None)

    def with_planner(self, planner: PlannerConfig) -> "Model":
        return replace(self, config=self.config.model_copy(update={"planner": planner}))

    def base_hash(self) -> str:
        """Of the backbone's tensors and specs. Defaults are left out so that new optional fields keep it."""
        specs = self.config.model_dump(
            mode="json", include={"backbone", "observation", "action"}, exclude_defaults=True
        )
        return fingerprint(tensors_of(_files(self)[BACKBONE_FILE]), specs)


def _files(model: Model) -> dict[str, nn.Module]:
    files: dict[str, nn.Module] = {BACKBONE_FILE: nn.ModuleDict({"encoder": model.encoder, "world": model.world})}
    if model.preparation:
        files[PREPARATION_FILE] = model.preparation
    return files


def save_view(frame: Frame, folder: Path) -> None:
    Image.fromarray(frame).save(file := io.BytesIO(), "png")
    write_atomically(folder / VIEW_FILE, file.getvalue())


def save_model(model: Model, folder: Path) -> None:
    checksums = {}
    for name, module in _files(model).items():
        content = safetensors.torch.save(tensors_of(module))
        checksums[name] = hashlib.sha256(content).hexdigest()
        write_atomically(folder / name, content)
    config = model.config.model_copy(update={"sha256": checksums})
    write_atomically(folder / CONFIG_FILE, (config.model_dump_json(indent=2) + "\n").encode())


def load_model(folder: str | Path) -> Model:
    """Load a model folder strictly. Its networks are frozen and on the CPU."""
    folder = Path(folder)
    config = read_config(folder)
    with torch.random.fork_rng(devices=[]):
        model = Model.untrained(config, prepared=PREPARATION_FILE in config.sha256)
    for name, module in _files(model).items():
        _fill(module, folder / name, config.sha256.get(name))
    return model


def _fill(module: nn.Module, path: Path, checksum: str | None) -> None:
    try:
        content = path.read_bytes()
        tensors = safetensors.torch.load(content)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Copy the whole model folder.") from None
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is truncated or damaged ({error}). Copy it again.") from None
    if misfit := first_misfit(tensors, module.state_dict()):
        raise ModelError(f"{path} does not fit the sizes in {CONFIG_FILE}: {misfit}.")
    if hashlib.sha256(content).hexdigest() != checksum:
        raise ModelError(f"{path} does not match sha256 in {CONFIG_FILE}: it is damaged or from another model.")
    module.load_state_dict(tensors)
    module.requires_grad_(False).eval()
