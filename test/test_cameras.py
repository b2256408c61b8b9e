"""The arguments of `corrector.launch.py`, and its file of cameras."""

import json
import shutil
from pathlib import Path

import pytest

from movie_ros import MovieRosError, graph
from movie_ros.model.catalog import shipped_models
from movie_ros.model.eyes import Eyes
from movie_ros.model.weights import Packet
from movie_ros.view.reference import save_reference
from scenes import reference


@pytest.fixture
def home(tmp_path):
    save_reference(reference(), tmp_path / "home")
    return tmp_path / "home"


def build(file="corrector.launch.py", **raw):
    return {node.name: node.parameters for node in graph.build(file, {"port": "0", **raw}).nodes}


def test_one_camera_needs_no_model(home):
    nodes = build(image="/cam/image_raw", reference=str(home))
    assert list(nodes) == ["corrector", "status"]
    assert json.loads(nodes["corrector"]["settings"])["reference"] == str(home)
    assert "model" not in nodes["status"]


def test_a_file_saved_on_windows_gives_a_node_to_each_camera_with_paths_from_its_own_folder(home):
    lines = ["cameras:", "  front: {source: /a/image, reference: home}", "  side: {source: 2, reference: home}"]
    (file := home.parent / "cameras.yaml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    nodes = build(cameras=str(file))
    assert list(nodes) == ["corrector_front", "corrector_side", "status"]
    assert json.loads(nodes["corrector_side"]["settings"])["reference"] == str(home)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({}, "image:=.*reference:="),
        ({"image": "/cam/image_raw", "reference": "nowhere"}, "nowhere.*movie-ros reference"),
        ({"image": "/cam/image_raw", "cameras": "cameras.yaml"}, "go in that file"),
        ({"cameras": "nowhere.yaml"}, r"nowhere\.yaml"),
    ],
)
def test_a_bad_argument_says_what_would_work(raw, message):
    with pytest.raises(MovieRosError, match=message):
        build(**raw)


def test_live_alone_takes_the_models_own_reference_unless_told_otherwise(home, tmp_path):
    model = shutil.copytree(shipped_models()["xarm-push"], tmp_path / "model")

    def used(**raw):
        return build("sim.launch.py", model=str(model), **raw)["camera"].get("reference")

    assert used() == str(model / "reference")
    assert used(method="movie") is used(reference="none") is None
    assert used(method="none", reference=str(home)) == str(home)


def test_frozen_eyes_that_undo_a_knock_are_not_given_a_corrected_picture(reach_model, tmp_path, capsys):
    knocked = Path(__file__).parent / "released/files/adaptation.safetensors"
    unwarped = tmp_path / "unwarped"
    unwarped.write_bytes(Packet.of(Eyes(reach_model, "homography"), reach_model.base_hash(), "run", 1).to_bytes())

    def corrects(memory, **raw):
        return "reference" in build("sim.launch.py", task="xarm-reach", memory=str(memory), **raw)["camera"]

    assert corrects(knocked)
    assert corrects(unwarped, adapt=False)
    assert corrects(tmp_path / "new", adapt=False)
    assert not capsys.readouterr().err
    assert not corrects(knocked, adapt=False)
    assert "corrector is off" in capsys.readouterr().err
