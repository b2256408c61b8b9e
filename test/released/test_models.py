"""An adaptation belongs to one model, so each that 6db9132 shipped must stay. models.txt has their hashes."""

from pathlib import Path

import pytest

from movie_ros import Controller, load_model
from movie_ros.model.catalog import model_folder, retired_models, shipped_models
from support import packet_of

RELEASED = dict(line.split() for line in Path(__file__).with_name("models.txt").read_text().splitlines())


@pytest.mark.parametrize("task", RELEASED)
def test_an_adaptation_of_a_released_model_opens_by_its_tasks_name(task, tmp_path):
    folders = [shipped_models()[task], *(one for one in retired_models().values() if one.stem == task)]
    (released,) = (model for model in map(load_model, folders) if model.base_hash() == RELEASED[task])
    memory = tmp_path / "memory.safetensors"
    memory.write_bytes(packet_of(released, layout="homography").to_bytes())
    opened = load_model(model_folder(task, None, memory))
    Controller(opened, device="cpu", backend="torch").swap(memory.read_bytes())
    assert opened.base_hash() == RELEASED[task]
