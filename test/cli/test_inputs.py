"""What holds for the files and settings of every command. They run in this process, to be quick."""

import errno
import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from movie_ros import ConfigError, MovieRosError, graph, load_model
from movie_ros.cli.commands import app
from movie_ros.core.files import claimed, locked
from movie_ros.model.catalog import shipped_models
from movie_ros.model.folder import replace_model
from movie_ros.recording.video import Video
from movie_ros.ros.runner import Runner
from movie_ros.view.reference import load_reference, save_reference
from scenes import reference
from support import command, disk_that_fills_at

REACH = "eval --task xarm-reach --episodes 1 --backend torch"


def run(line):
    app(line.split(), standalone_mode=False)


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.parts[0] != ".cache"}


@pytest.fixture(autouse=True)
def _belongings(tmp_path, monkeypatch):
    """A model `m`, a reference `home`, and footage in `films`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(shipped_models()["xarm-reach"], "m")
    save_reference(home := reference(), Path("home"))
    Path("films").mkdir()
    cv2.imwrite("films/a.png", home.picture[..., ::-1])
    Path("films/b.mp4").write_bytes(b"a user's video")
    Path("a.mcap").write_bytes(b"a user's bag")


@pytest.mark.parametrize(
    "line",
    [
        f"{REACH} --model m --out m/model.json",
        f"{REACH} --model=~/m --memory m/backbone.safetensors",
        f"{REACH} --memory a --out ./a",
        f"{REACH} --reference home --out home/reference.json",
        f"{REACH} --shift background_video_easy:folder=films --video films/b.mp4",
        "launch sim.launch.py task:=xarm-reach model:=m out:=~/m/model.json",
        "launch sim.launch.py out:=a memory:=~/a",
        "launch sim.launch.py token_file:=a.mcap out:=a.mcap",
        "prepare --model m --data films --out m --overwrite",
        "train --task xarm-reach --start-from m --out m --overwrite",
        "import m/backbone.safetensors --task xarm-reach --out m --overwrite",
        "export --model m --memory e/export.json --out e",
        "replay a.mcap --model m --memory a.mcap",
        "reference home/picture.png --out home --overwrite",
        "correct films/a.png --reference home --out films/a.png",
        "guide films/a.png --reference home --overlay home/picture.png",
        "bench view films --out films/b.mp4",
        "bench speed --steps 0 --footage films --out films/a.png",
        "bench soak model:=m --out m/model.json",
        "bench faults cell:=a.mcap --out a.mcap",
        "rehearse model:=m --out m/model.json",
    ],
)
def test_no_command_writes_over_its_input(line):
    before = files_here()
    with pytest.raises(ConfigError, match="would destroy"):
        run(line)
    assert files_here() == before


@pytest.mark.parametrize(
    ("line", "held"),
    [
        ("collect --task xarm-reach --out o", "o/episodes.json"),
        ("train --task xarm-reach --out o", "o/model.json"),
        ("prepare --model m --data films --out o", "o/model.json"),
        ("export --model m --out o", "o/export.json"),
        (f"{REACH} --out o", "o"),
        (f"{REACH} --video o.mp4", "o.mp4"),
        (f"{REACH} --memory=~/o", "o"),
        ("replay a.mcap --model m --memory o", "o"),
        ("reference films/a.png --out o", "o"),
        ("correct films/a.png --reference home --out o", "o"),
        ("guide films/a.png --reference home --overlay o.png", "o.png"),
        ("bench grid --out o", "o/table.md"),
        ("bench paper movie-2 --out o", "o/movie-2.csv"),
        ("bench view films --out o", "o"),
        ("bench speed --out o", "o"),
    ],
)
def test_no_command_shares_its_output(line, held):
    with locked(Path(held)), pytest.raises(ConfigError, match="Another run is writing"):
        run(line)
    assert not Path("~").exists()


def test_a_launch_holds_its_memory_and_its_results():
    built = graph.build("sim.launch.py", {"memory": "~/a", "out": "b", "port": 0})
    with Runner(graph.Graph(built.arguments, [])):
        for name in "ab":
            with pytest.raises(ConfigError, match="Another run"), claimed([Path(name)]):
                pass
    with claimed([Path("a"), Path("b")]):
        pass


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{REACH} --set buffer={10**20}", "buffer.*1000000"),
        (f"{REACH} --set warp_rate=inf", "warp_rate"),
        (f"{REACH} --set eval.swap_delay_steps={10**20}", "swap_delay_steps"),
        (f"{REACH} --set planner.samples=16384 --set planner.horizon=64 --set planner.iterations=64", "over the limit"),
        (f"{REACH} --set planner.samples=16384 --set planner.horizon=16 --set planner.iterations=16", "1,000,000"),
        (f"launch sim.launch.py settings:=buffer={10**20}", "buffer"),
        ("train --task xarm-reach --out o --set frames=1000000000", "frames.*1000000"),
        (f"train --task xarm-reach --out o --recipe tdmpc --set replay_steps={10**20}", "replay_steps"),
        ("reference films --out o --vertical-fov-deg nan", "--vertical-fov-deg must be a number"),
        ("correct films/a.png --reference ~nobody-at-all/home --out o", "No such file"),
    ],
)
def test_an_implausible_setting_is_refused_by_name(line, message):
    with pytest.raises(ConfigError, match=message):
        run(line)


def test_a_training_that_the_memory_cannot_hold_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("os.sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 1 << 20}.get)
    with pytest.raises(ConfigError, match=r"frames=900000 needs 29\.6 GiB.* has 4\.0"):
        run("train --task xarm-reach --out o --set frames=900000")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"period_s": 0.04', '"period_s": 40', r"period_s.*25 Hz is 0\.04"),
        ('"period_s": 0.04', '"period_s": true', "period_s.*not true or false"),
        ('"period_s": 0.04', '"period_s": 0.04, "period_s": 0.4', "'period_s' is given twice"),
        ('"low": -', '"low": ', "low must be below high"),
        ('"name": "tcp_vy"', '"name": "tcp_vx"', "'tcp_vx' is named 2 times"),
        ('"name": "tcp_vy"', '"name": ""', r"axes\.1\.name"),
        ('"head": [', '"head": [3000000, ', r"head\.0.*4096"),
        ('"head": [', '"head": [4096, 4096, 4096, ', r"backbone\.safetensors has .* bytes"),
        ('"training": {', '"training": {"a": ' + "[" * 40 + "]" * 40 + ",", "deeper than"),
        ('"training": {', '"training": ' + "[" * 100_000, "deeper than"),
    ],
    ids=lambda text: text[:30],
)
def test_an_edited_model_is_refused_before_it_is_built(old, new, message):
    path = Path("m/model.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(MovieRosError, match=message):
        load_model("~/m")


def test_a_reference_and_a_file_of_cameras_are_as_strict():
    for cameras, message in {
        "a: {source: 0, reference: home, exposure_s: 15}": "exposure_s",
        "a: {source: 0, reference: home, width_px: 1280720}": "width_px",
        "a: {source: 7, reference: home}, b: {source: /dev/video7, reference: ~/home}": "a and b both name",
    }.items():
        Path("cameras.yaml").write_text(f"cameras: {{{cameras}}}")
        with pytest.raises(ConfigError, match=message):
            graph.build("corrector.launch.py", {"cameras": "~/cameras.yaml", "port": 0})
    path = Path("home/reference.json")
    path.write_text(path.read_text().replace('"frames"', '"lens": null, "frames"'))
    with pytest.raises(ConfigError, match="'lens' is given twice"):
        load_reference("home")


def test_an_export_is_whole_or_unchanged_and_import_knows_it_for_what_it_is(monkeypatch):
    run("export --model m --out e")
    before = files_here()
    monkeypatch.setattr("os.fsync", Mock(side_effect=[None, OSError(errno.ENOSPC, "No space left on device")]))
    with pytest.raises(ConfigError, match=r"Cannot write e/planner\.onnx: No space.*Free some"):
        run("export --task xarm-push --out e --overwrite")
    assert files_here() == before
    for file, kind in {"e/encoder.onnx": "an ONNX model", "m/backbone.safetensors": "a safetensors file"}.items():
        with pytest.raises(MovieRosError, match=f"is {kind}"):
            run(f"import {file} --task xarm-reach --out o")


def test_a_model_that_replaces_another_keeps_nothing_of_it_and_all_of_the_users():
    shutil.copytree("home", "m/reference", dirs_exist_ok=True)
    Path("m/notes.txt").touch()
    replace_model(replace(load_model("m"), preparation=None), Path("m"), {})
    assert sorted(path.name for path in Path("m").iterdir()) == ["backbone.safetensors", "model.json", "notes.txt"]
    assert load_model("m").preparation is None


def test_a_full_disk_leaves_the_earlier_video():
    def film():
        with Video(Path("films/b.mp4"), 0.04) as video:
            for frame in np.random.default_rng(0).integers(256, size=(9, 84, 84, 3), dtype=np.uint8):
                video.add("", "", [("", frame)])

    before = files_here()
    for work in (film, lambda: run("correct films/a.png --reference home --out o.json --video films/b.mp4")):
        with disk_that_fills_at(2000), pytest.raises(ConfigError, match=r"Cannot write films/b\.mp4"):
            work()
        assert files_here() == before
    run("correct films/a.png --reference home --out o.json --video films/b.mp4")
    assert json.loads(Path("o.json").read_text())["states"]
    assert cv2.VideoCapture("films/b.mp4").read()[0]


def test_what_a_folder_holds_besides_is_named(capsys):
    run("correct films --reference home --out o.json")
    assert "Leaving out b.mp4" in capsys.readouterr().err
    Path("films/c.heic").touch()
    with pytest.raises(ConfigError, match="two outputs"):
        run(f"{REACH} --shift background_video_easy:folder=~/films --out a --memory a")
    assert "c.heic" in capsys.readouterr().err


def test_ctrl_c_as_a_launch_starts_is_quiet():
    line = command("launch", "sim.launch.py", "port:=0")
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launch:
        launch.stdout.readline()  # the nodes are started next, and are stopped before they can catch a signal
        launch.send_signal(signal.SIGINT)
        assert (launch.stderr.read(), launch.wait()) == ("", 0)


def test_a_node_that_is_still_importing_stops_at_once():
    Path("slow_node.py").write_text("import time\nprint(flush=True)\ntime.sleep(30)")
    line = [sys.executable, "-c", "from movie_ros.ros.process import run_node; run_node('slow_node:Node')"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as node:
        node.stdout.readline()
        node.send_signal(signal.SIGINT)
        assert (node.stderr.read(), node.wait()) == ("", 0)
