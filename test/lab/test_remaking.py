"""The recipes of what we ship, and what becomes of a model that is replaced."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from movie_lab.figures.runs import ROOT
from movie_lab.remaking import making
from movie_lab.remaking.products import MODELS, Product, Trained
from movie_lab.remaking.shipped import PRODUCTS
from movie_ros import Controller, WeightsError, graph, load_model
from movie_ros.cli.export import export
from movie_ros.model import catalog
from movie_ros.model.catalog import SHORT_HASH_DIGITS, model_folder, read_config, retired_models
from movie_ros.model.folder import save_model
from movie_ros.training.online.recipe import online_recipe
from movie_ros.training.recipe import FastRecipe
from sim_bridge import evaluate
from support import packet_of

TRAINED = [name for name, product in PRODUCTS.items() if isinstance(product, Trained)]


def short_hash(folder):
    return load_model(folder).base_hash()[:SHORT_HASH_DIGITS]


@pytest.mark.parametrize("name", TRAINED)
def test_a_shipped_model_records_its_recipe_and_its_shipped_parent(name):
    product = PRODUCTS[name]
    training = read_config(ROOT / product.shipped).training
    if product.recipe == "fast":
        recipe = FastRecipe(**product.all_settings())
    else:
        recipe = online_recipe(product.recipe, product.size, 1000, product.settings)
    recorded = type(recipe)(**{key: value for key, value in training.items() if key in type(recipe).model_fields})
    parent = product.parent and f"{product.parent} {short_hash(ROOT / MODELS / product.parent)}"
    assert recorded == recipe
    assert (training["recipe"], training["seed"], training.get("started_from", "")) == (product.recipe, 0, parent)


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
