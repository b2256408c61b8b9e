import json
import shutil

import pytest
import safetensors.torch
import torch

from movie_ros import Controller, ModelError, load_model
from movie_ros.model.catalog import shipped_clones, shipped_models
from movie_ros.model.folder import save_model
from movie_ros.model.published import PUBLISHED
from sim_bridge.tasks import TASKS
from support import random_frame, random_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped_models()["xarm-reach"], tmp_path / "model")


def edit(folder, change, encoding="utf-8"):
    fields = json.loads((folder / "model.json").read_text())
    change(fields)
    (folder / "model.json").write_text(json.dumps(fields), encoding)


@pytest.mark.parametrize("kind", PUBLISHED)
def test_every_backbone_acts_the_same_after_saving(kind, tmp_path):
    model = random_model(kind)
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    state = torch.rand(len(model.config.observation.state)).numpy()
    first, second = (Controller(one, backend="torch").act(1, random_frame(model), state) for one in (model, loaded))
    assert first.shape == (model.config.action.size,)
    assert first.tolist() == second.tolist()
    assert loaded.base_hash() == model.base_hash()


@pytest.mark.parametrize(("kind", "count"), [("tdmpc", 72_722), ("modem", 78_514)])
def test_published_encoders_have_their_published_size(kind, count):
    assert sum(parameter.numel() for parameter in random_model(kind).encoder.parameters()) == count


@pytest.mark.parametrize("task", [task for task in TASKS if task not in shipped_clones()])
def test_each_task_ships_a_small_model(task):
    folder = shipped_models()[task]
    assert load_model(folder).config.task == task
    assert sum(file.stat().st_size for file in folder.iterdir()) < 3e6


def test_the_hash_covers_specs_but_not_the_planner(folder, reach_model):
    edit(folder, lambda fields: fields["planner"].update(samples=64), encoding="utf-8-sig")
    assert load_model(folder).base_hash() == reach_model.base_hash()
    edit(
        folder := shutil.copytree(shipped_models()["xarm-reach"], folder / "b"),
        lambda f: f["action"].update(period_s=1),
    )
    assert load_model(folder).base_hash() != reach_model.base_hash()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields: fields.pop("action"), r"model\.json: action: Field required"),
        (lambda fields: fields.update(format_version=9), r"model\.json: format_version is 9"),
        (lambda fields: fields["planner"].update(horizon=0), r"model\.json: planner\.horizon"),
        (lambda fields: fields["planner"].update(horizn=3), r"planner\.horizn"),
        (
            lambda fields: fields["backbone"].update(kind="dreamer"),
            r"backbone\.kind.*'tdmpc', 'modem', 'tdmpc2' or 'tabletop'",
        ),
        (lambda fields: fields["backbone"].update(width=64), r"backbone\.safetensors.*'world\.dynamics\.0\.weight'"),
    ],
)
def test_a_bad_description_names_the_file_and_field(folder, change, message):
    edit(folder, change)
    with pytest.raises(ModelError, match=message):
        load_model(folder)


@pytest.mark.parametrize("name", ["model.json", "backbone.safetensors", "preparation.safetensors"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_missing_or_truncated_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ModelError, match=name):
        load_model(folder)


def test_a_file_from_another_model_is_refused(folder):
    shutil.copy(shipped_models()["xarm-push"] / "preparation.safetensors", folder)
    with pytest.raises(ModelError, match=r"preparation\.safetensors does not match sha256"):
        load_model(folder)


def test_a_non_finite_tensor_is_named(folder):
    tensors = safetensors.torch.load((folder / "backbone.safetensors").read_bytes())
    tensors["world.dynamics.0.bias"][3] = torch.nan
    safetensors.torch.save_file(tensors, folder / "backbone.safetensors")
    with pytest.raises(ModelError, match=r"'world\.dynamics\.0\.bias' is not finite"):
        load_model(folder)
