"""The recipes of what we ship, and what becomes of a model that is replaced."""

import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch

from movie_lab.figures.runs import ROOT
from movie_lab.remaking import making
from movie_lab.remaking.__main__ import remake
from movie_lab.remaking.products import MODELS, TEACHERS, Product, Trained
from movie_lab.remaking.shipped import PRODUCTS
from movie_ros import ConfigError, Controller, WeightsError, graph, load_model
from movie_ros.cli.export import export
from movie_ros.model import catalog
from movie_ros.model.catalog import SHORT_HASH_DIGITS, model_folder, read_config, retired_models
from movie_ros.model.folder import save_model
from movie_ros.training.online.recipe import online_recipe
from movie_ros.training.recipe import EpisodesRecipe, FastRecipe
from movie_ros.training.tabletop.recipe import DEFAULTS as TABLETOP_DEFAULTS
from sim_bridge import evaluate
from support import packet_of

TRAINED = [name for name, product in PRODUCTS.items() if isinstance(product, Trained)]


def short_hash(folder):
    return load_model(folder).base_hash()[:SHORT_HASH_DIGITS]


def hash_as_parent(task, child):
    """The door's weights began the hammer when its description still had the forearm's control values as its limits."""
    model = load_model(ROOT / MODELS / task)
    if child == "adroit-hammer":
        action = model.config.action
        controls = {"ARTz": (-0.3, 0.5), "ARRx": (-0.75, 0.75), "ARRy": (-0.75, 0.75), "ARRz": (-1.0, 2.0)}
        axes = [
            axis.model_copy(update=dict(zip(("low", "high"), controls.get(axis.name, ()), strict=False)))
            for axis in action.axes
        ]
        action = action.model_copy(update={"axes": tuple(axes)})
        model = replace(model, config=model.config.model_copy(update={"action": action}))
    return model.base_hash()[:SHORT_HASH_DIGITS]


@pytest.mark.parametrize("name", TRAINED)
def test_a_shipped_model_records_its_recipe_and_its_shipped_parent(name):
    product = PRODUCTS[name]
    training = read_config(ROOT / product.shipped).training
    if product.recipe == "fast":
        recipe = FastRecipe(**product.all_settings())
    else:
        recipe = online_recipe(product.recipe, product.size, 1000, product.settings)
    recorded = type(recipe)(**{key: value for key, value in training.items() if key in type(recipe).model_fields})
    parent = product.parent and f"{product.parent} {hash_as_parent(product.parent, name)}"
    assert recorded == recipe
    assert (training["recipe"], training["seed"], training.get("started_from", "")) == (product.recipe, 0, parent)


def test_the_model_that_is_made_from_episodes_has_the_recipes_defaults():
    product = PRODUCTS["xarm-pick-place"]
    training = read_config(ROOT / product.shipped).training
    recorded = EpisodesRecipe(**{key: value for key, value in training.items() if key in EpisodesRecipe.model_fields})
    assert recorded == EpisodesRecipe(**TABLETOP_DEFAULTS)
    assert (training["data_episodes"], training["seed"], "started_from" in training) == (product.episodes, 0, False)


def test_a_missing_policy_of_dapgs_is_named_before_anything_is_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=r"adroit-door is made from out/dapg/door\.npz"):
        remake(["xarm-reach", "adroit-door"])
    assert not making.WORK.exists()


def test_a_missing_environment_for_robosuite_is_named_before_anything_is_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="scripts/setup_robosuite"):
        remake(["xarm-reach", "robosuite-lift"])
    assert not making.WORK.exists()


def test_each_shipped_model_and_teacher_has_a_recipe():
    patterns = "models/*-*", "models/plain/*", "models/any_light/*", "models/clones/*.onnx", f"{TEACHERS}/*.npz"
    shipped = {path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern)}
    assert shipped == {product.shipped for product in PRODUCTS.values()}


def test_each_product_is_shipped_and_comes_after_what_it_is_made_from():
    earlier = []
    for product in PRODUCTS.values():
        assert (ROOT / product.shipped).exists()
        assert all(file in earlier or file.parent in earlier for file in product.inputs())
        earlier.append(product.shipped)


@dataclass(frozen=True)
class Appended(Product):
    """Its first command leaves a line each time that it runs, and its second fails until `allowed` is there."""

    shipped = MODELS / "notes.txt"

    def inputs(self):
        return [Path("input")]

    def commands(self, out):
        once = ("timeit", "-n1", "-r1")
        return [(*once, f"print({self.task!r}, file=open({str(out)!r}, 'a'))"), (*once, "open('allowed')")]


def test_work_is_resumed_only_for_the_same_recipe_and_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("input").write_text("one")
    with pytest.raises(subprocess.CalledProcessError):
        making.make(Appended("a"))
    Path("allowed").touch()
    made = [making.make(Appended("a")), making.make(Appended("b"))]
    Path("input").write_text("two")
    made.append(making.make(Appended("a")))
    assert [file.read_text() for file in made] == ["a\n", "b\n", "a\n"]
    assert len(set(made)) == 3


class Collected(Appended):
    def leftovers(self, out):
        return [out.with_name("episodes")]


def test_half_collected_episodes_are_dropped_and_whole_ones_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("input").touch()
    Path("allowed").touch()
    episodes = making.work_folder(Collected("a")) / "episodes"
    kept = []
    for _ in range(2):
        episodes.mkdir(parents=True)
        making.make(Collected("a"))
        kept.append(episodes.exists())
    assert kept == [False, True]


@pytest.fixture
def memory_of_replaced_model(tmp_path, monkeypatch):
    """In a copy of the shipped reach, which is then replaced by another model."""
    shipped = MODELS / "xarm-reach"
    shutil.copytree(ROOT / shipped, tmp_path / shipped)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catalog, "_shipped", lambda pattern: sorted(tmp_path.glob(pattern)))
    model = load_model(shipped)
    memory = tmp_path / "memory.safetensors"
    memory.write_bytes(packet_of(model, layout="homography").to_bytes())
    with torch.no_grad():
        next(model.encoder.parameters()).mul_(1.01)
    save_model(model, Path("new"))
    for _ in range(2):  # as when the command is repeated
        making.ship(Path("new"), shipped)
    return memory


def test_a_replaced_model_is_kept_whole(memory_of_replaced_model):
    original = ROOT / MODELS / "xarm-reach"
    (kept,) = retired_models().values()
    files = [file.relative_to(original) for file in original.rglob("*.*")]
    assert [(kept / file).read_bytes() for file in files] == [(original / file).read_bytes() for file in files]
    assert short_hash(model_folder("xarm-reach", None)) == short_hash("new") != short_hash(kept)


@pytest.mark.parametrize("with_reference", [True, False])
def test_a_model_ships_with_its_reference_or_without(tmp_path, with_reference):
    making.ship(ROOT / MODELS / "xarm-reach", tmp_path / "shipped", with_reference=with_reference)
    assert any((tmp_path / "shipped").glob("reference/*")) == with_reference


def test_an_adaptation_of_a_replaced_model_opens_with_that_model(memory_of_replaced_model, tmp_path):
    memory = memory_of_replaced_model
    (kept,) = retired_models().values()
    assert model_folder("", MODELS / "xarm-reach", memory) == kept
    assert model_folder("", "new", memory) == Path("new")  # a user's own is never swapped
    launched = graph.build("sim.launch.py", {"task": "xarm-reach", "memory": str(memory), "port": "0"})
    assert {node.parameters["model"] for node in launched.nodes} == {str(kept)}
    export(tmp_path / "exported", task="xarm-reach", memory=memory)
    assert load_model(kept).base_hash() in (tmp_path / "exported/export.json").read_text()
    result = evaluate("xarm-reach", episodes=1, memory=memory, reference="none")
    assert result.model_hash == load_model(kept).base_hash()


def test_a_program_that_loads_the_new_model_is_told_where_the_old_one_is(memory_of_replaced_model):
    controller = Controller(load_model(model_folder("xarm-reach", None)), device="cpu", backend="torch")
    with pytest.raises(WeightsError, match=r"kept in .*retired/xarm-reach\."):
        controller.swap(memory_of_replaced_model.read_bytes())
