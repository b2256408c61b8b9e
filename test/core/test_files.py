"""An output has one writer, is written whole or not at all, and is never an input."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from movie_ros import ConfigError
from movie_ros.core.files import claimed, partial_path, require_distinct, write_together
from support import disk_that_fills_at

HOLDER = """
import sys, pathlib
from movie_ros.core.files import claimed, partial_path
with claimed([out := pathlib.Path(sys.argv[1])]):
    partial_path(out).touch(), partial_path(out, ".mp4").touch()
    print(flush=True)
    sys.stdin.read()
"""


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_output_is_refused_while_its_writer_lives_and_free_once_it_is_killed(tmp_path):
    out = tmp_path / "results" / "run [1].json"
    (tmp_path / "link").symlink_to(out.parent)
    with subprocess.Popen([sys.executable, "-c", HOLDER, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for name in (out, tmp_path / "link" / out.name):
            with pytest.raises(ConfigError, match="Another run is writing"), claimed([name]):
                pass
        with claimed([out.with_name("other.json")]):
            assert len(list(out.parent.glob("*.partial*"))) == 2
        holder.kill()
    with claimed([out]):
        pass
    assert contents_of(out.parent) == {}


def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (file := tmp_path / "data" / "a").touch()
    Path("link").symlink_to("data")
    for name in ("data/a", "link/a", "data/../link/a"):
        for inputs in ([file], [Path("data")]):
            with pytest.raises(ConfigError, match="would destroy"):
                require_distinct([Path(name)], inputs)
    require_distinct([Path("data/new"), None], [file, Path("data"), None])
    for other in ("link/new", "data/new/deeper"):
        with pytest.raises(ConfigError, match="two outputs"):
            require_distinct([Path("data/new"), Path(other)], [])


def test_a_device_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ConfigError, match="a device or a pipe"), claimed([tmp_path / "pipe"]):
        pass


def test_a_full_disk_changes_none_of_the_files(tmp_path):
    write_together({tmp_path / "weights": b"old", tmp_path / "description": b"old"})
    with disk_that_fills_at(100), pytest.raises(ConfigError, match=r"Cannot write .*description"):
        write_together({tmp_path / "weights": b"new", tmp_path / "description": bytes(101)})
    assert contents_of(tmp_path) == {"weights": b"old", "description": b"old"}


def test_a_kill_at_any_step_leaves_no_description_beside_a_mixture(tmp_path, monkeypatch):
    names, replace = ["encoder", "planner", "description"], os.replace
    for survived in range(len(names)):
        write_together({tmp_path / name: b"old" for name in names})
        steps = count()

        def dying(*paths, steps=steps, survived=survived):
            if next(steps) == survived:
                raise KeyboardInterrupt
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            with pytest.raises(KeyboardInterrupt):
                write_together({tmp_path / name: b"new" for name in names})
        assert "description" not in contents_of(tmp_path)
    partial_path(tmp_path / "encoder", ".mp4").write_bytes(b"new")
    staged = {"encoder": partial_path(tmp_path / "encoder", ".mp4"), "planner": None, "description": b"new"}
    write_together({tmp_path / name: content for name, content in staged.items()})
    assert contents_of(tmp_path) == {"encoder": b"new", "description": b"new"}
