"""A model in memory, and its folder: `model.json` beside safetensors files."""

import hashlib
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ModelError
from movie_ros.core.files import write_atomically, write_together
from movie_ros.core.paths import user_path
from movie_ros.model.backbones import BACKBONES
from movie_ros.model.catalog import (
    BACKBONE_FILE,
    CONFIG_FILE,
    PREPARATION_FILE,
    REFERENCE_FOLDER,
    VIEW_FILE,
    model_files,
    read_config,
)
from movie_ros.model.config import ModelConfig, PlannerConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.preparation import Preparation
from movie_ros.model.tensors import fingerprint, first_misfit, tensors_of
from movie_ros.model.world import WorldModel

BYTES_PER_WEIGHT = 4
HARMLESS_BYTES = 64 << 20


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    encoder: ImageEncoder
    world: WorldModel
    preparation: Preparation | None = None

    @classmethod
    def untrained(cls, config: ModelConfig, *, prepared: bool = False) -> "Model":
        encoder = ImageEncoder(config.backbone, config.observation)
        world = BACKBONES[config.backbone.kind](config)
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


def _contents(model: Model, folder: Path) -> dict[Path, bytes]:
    """Of the tensor files, and then of the description."""
    contents = {name: safetensors.torch.save(tensors_of(module)) for name, module in _files(model).items()}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    config = model.config.model_copy(update={"sha256": checksums})
    contents[CONFIG_FILE] = (config.model_dump_json(indent=2) + "\n").encode()
    return {folder / name: content for name, content in contents.items()}


def save_model(model: Model, folder: Path) -> None:
    """A view and a reference that are there stay."""
    write_together(_contents(model, folder))


def replace_model(model: Model, folder: Path, companions: Mapping[Path, bytes]) -> None:
    """Save it in one go with `companions`, such as its view. Nothing is left of an earlier model."""
    new = {**companions, **_contents(model, folder)}
    stale = [path for path in model_files(folder) if path not in new and path.exists()]
    write_together({**dict.fromkeys(stale), **new})
    with suppress(OSError):
        (folder / REFERENCE_FOLDER).rmdir()  # only if it is empty


def load_model(folder: str | Path) -> Model:
    """Load a model folder strictly. Its networks are frozen and on the CPU."""
    folder = user_path(folder)
    config = read_config(folder)
    _require_backed(config, folder / BACKBONE_FILE)
    with torch.random.fork_rng(devices=[]):
        model = Model.untrained(config, prepared=PREPARATION_FILE in config.sha256)
    for name, module in _files(model).items():
        _fill(module, folder / name, config.sha256.get(name))
    return model


def _require_backed(config: ModelConfig, path: Path) -> None:
    """Build nothing much larger than the file that is to fill it. A small misfit is better told by its tensor."""
    stored_bytes = path.stat().st_size if path.is_file() else 0
    if BYTES_PER_WEIGHT * config.least_weights > stored_bytes + HARMLESS_BYTES:
        raise ModelError(
            f"{path} has {stored_bytes:,} bytes, and the sizes in {CONFIG_FILE} need {config.least_weights:,} weights "
            "or more. Copy the whole model folder again."
        )


def _fill(module: nn.Module, path: Path, checksum: str | None) -> None:
    most_bytes = HARMLESS_BYTES + BYTES_PER_WEIGHT * sum(tensor.numel() for tensor in module.state_dict().values())
    try:
        if path.stat().st_size > most_bytes:
            raise ModelError(f"{path} is far larger than the sizes in {CONFIG_FILE} allow: it is from another model.")
        content = path.read_bytes()
        tensors = safetensors.torch.load(content)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Copy the whole model folder.") from None
    except (safetensors.SafetensorError, KeyError, ValueError) as error:  # the last two: odd dtypes and sizes
        raise ModelError(f"{path} is truncated or damaged ({error}). Copy it again.") from None
    if misfit := first_misfit(tensors, module.state_dict()):
        raise ModelError(f"{path} does not fit the sizes in {CONFIG_FILE}: {misfit}.")
    if hashlib.sha256(content).hexdigest() != checksum:
        raise ModelError(f"{path} does not match sha256 in {CONFIG_FILE}: it is damaged or from another model.")
    module.load_state_dict(tensors)
    module.requires_grad_(False).eval()
