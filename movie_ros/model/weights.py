"""The weights packet: one safetensors blob that holds whole eyes, on the wire and on disk."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import safetensors
import safetensors.torch
from pydantic import Field, PositiveInt
from torch import Tensor

from movie_ros.core import formats
from movie_ros.core.errors import ConfigError, WeightsError, explained
from movie_ros.core.specs import Spec
from movie_ros.model.catalog import SHORT_HASH_DIGITS, retired_models
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.tensors import fingerprint, first_misfit, tensors_of

MAX_PACKET_BYTES = 32 << 20


class Header(Spec):
    run_id: str = Field(min_length=1, max_length=64)  # tells a restarted learner from a stale version
    version: PositiveInt
    base_hash: str = Field(max_length=64)
    stn_layout: str = Field(max_length=64)


@dataclass(frozen=True)
class Packet:
    header: Header
    tensors: dict[str, Tensor]

    @property
    def finite(self) -> bool:
        return all(tensor.isfinite().all() for tensor in self.tensors.values())

    def to_bytes(self) -> bytes:
        fields = {"format_version": str(formats.WEIGHTS.version), **{key: str(value) for key, value in self.header}}
        return safetensors.torch.save(self.tensors, {**fields, "checksum": fingerprint(self.tensors, fields)})

    @classmethod
    def of(cls, eyes: Eyes, base_hash: str, run_id: str, version: int) -> "Packet":
        header = Header(run_id=run_id, version=version, base_hash=base_hash, stn_layout=eyes.layout)
        return cls(header, tensors_of(eyes))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Packet":
        if len(content) > MAX_PACKET_BYTES:
            raise WeightsError(f"The packet is over the limit of {MAX_PACKET_BYTES >> 20} MiB.")
        try:
            tensors = safetensors.torch.load(content)
        except (safetensors.SafetensorError, KeyError, ValueError) as error:  # the last two: odd dtypes and sizes
            raise WeightsError(f"The packet is corrupt: {error}.") from None
        # The library reads metadata from files only. Its format is a 64-bit length, then JSON.
        fields = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}
        checksum = fields.pop("checksum", None)
        header = formats.WEIGHTS.migrated(_with_numeric_version(fields), "The packet", WeightsError)
        if checksum != fingerprint(tensors, fields):
            raise WeightsError("The packet is corrupt: its checksum does not match.")
        del header["format_version"]
        with explained("The packet's header", WeightsError):
            return cls(Header.model_validate(header), tensors)


def _with_numeric_version(metadata: dict[str, str]) -> dict[str, object]:
    """safetensors keeps only text."""
    version = metadata.get("format_version", "")
    return {**metadata, "format_version": int(version) if re.fullmatch("[0-9]{1,9}", version) else version}


def read_packet(path: Path) -> bytes:
    """Only enough of an oversized file to refuse it."""
    with path.open("rb") as file:
        return file.read(MAX_PACKET_BYTES + 1)


class EyesCache:
    """One set of eyes per STN layout for a model, refilled in place from packets."""

    def __init__(self, model: Model, device: str = "cpu") -> None:
        self._model = model
        self._device = device
        self._eyes: dict[str, Eyes] = {}
        self.base_hash = model.base_hash()

    def eyes(self, layout: str) -> Eyes:
        if layout not in self._eyes:
            self._eyes[layout] = Eyes(self._model, layout).requires_grad_(False).to(self._device)
        return self._eyes[layout]

    def filled(self, packet: Packet) -> Eyes:
        """The eyes of the packet's layout, holding all of its weights. If it raises, nothing changed."""
        if packet.header.base_hash != self.base_hash:
            theirs, ours = (digest[:SHORT_HASH_DIGITS] for digest in (packet.header.base_hash, self.base_hash))
            retired = retired_models().get(theirs)
            advice = f"That model is kept in {retired}: name it." if retired else "Use the same model on both sides."
            raise WeightsError(f"The weights are for model {theirs}, and this is {ours}. {advice}")
        try:
            eyes = self.eyes(packet.header.stn_layout)
        except ConfigError as error:
            raise WeightsError(str(error)) from None
        targets = eyes.state_dict()
        if misfit := first_misfit(packet.tensors, targets):
            raise WeightsError(f"The weights are unusable: {misfit}.")
        for name, target in targets.items():
            target.copy_(packet.tensors[name])
        return eyes
