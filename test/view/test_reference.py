import json

import numpy as np
import pytest

from movie_lab.benchmark.view_cases import reference_of_frames
from movie_ros import ConfigError, Corrector
from movie_ros.view.reference import load_reference, save_reference
from scenes import LENS, reference, seen_after, takes


@pytest.fixture
def folder(tmp_path):
    save_reference(reference(), tmp_path / "home")
    return tmp_path / "home"


def test_it_is_read_back_as_it_was_made(folder):
    loaded = load_reference(folder)
    assert (loaded.size, loaded.lens, loaded.frames) == ((320, 240), LENS, 6)
    assert loaded.fingerprint() == reference().fingerprint()
    assert json.loads((folder / "reference.json").read_text())["format_version"] == 1


def test_a_description_saved_by_a_windows_editor_is_the_same(folder):
    path = folder / "reference.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_reference(folder).fingerprint() == reference().fingerprint()


def test_a_robot_that_moves_about_is_left_out_of_it():
    frames = takes(9)
    for number, frame in enumerate(frames):
        frame[80:160, 30 * number : 30 * number + 60] = 255
    assert np.abs(reference_of_frames(frames).picture.astype(int) - reference().picture).max() < 15


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 2}, "format_version is 2, and this release reads 1"),
        ({"width_px": 10**9}, "width_px is 1000000000"),
        ({"width_px": "320"}, "width_px is '320'"),
        ({"height_px": 100}, "320x100 is not the shape of picture.png"),
        ({"wander_px": float("nan")}, "wander_px is nan"),
        ({"lens": {"focal_x_px": 300}}, "'focal_y_px' is missing"),
        ({"sha256": {"picture.png": "0"}}, "picture.png does not match"),
    ],
)
def test_a_damaged_description_names_the_field(folder, change, words):
    path = folder / "reference.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ConfigError, match=words):
        Corrector(folder)


def test_a_missing_file_is_named(folder):
    (folder / "steadiness.png").unlink()
    with pytest.raises(ConfigError, match=r"steadiness\.png: No such file.*movie-ros reference"):
        Corrector(folder)


def test_only_a_reference_is_ever_overwritten_and_only_when_asked(folder):
    with pytest.raises(ConfigError, match="--overwrite"):
        save_reference(reference(1), folder)
    assert load_reference(folder).fingerprint() == reference().fingerprint()
    save_reference(reference(1), folder, overwrite=True)
    assert load_reference(folder).fingerprint() == reference(1).fingerprint()
    assert list(folder.parent.iterdir()) == [folder]
    (folder / "notes.txt").touch()
    with pytest.raises(ConfigError, match=r"other files, such as notes\.txt"):
        save_reference(reference(), folder, overwrite=True)


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        (list(np.random.default_rng(0).normal(90, 2, (5, 240, 320, 3)).astype(np.uint8)), "featureless"),
        (list(np.random.default_rng(0).integers(256, size=(9, 240, 320, 3), dtype=np.uint8)), "noise|featureless"),
        ([*takes(5), seen_after(takes(1)[0], 5)[0]], "The camera moves in the footage: frame 5"),
        ([seen_after(frame, 3 * number)[0] for number, frame in enumerate(takes(8))], "camera moves"),
        ([*takes(5), *takes(3, scene=1)], "Frame 5 .* does not show the view"),
        (takes(2, size=(24, 18)), "24x18, which is too small"),
    ],
    ids=["blank", "noise", "knocked", "panning", "two rooms", "tiny"],
)
def test_footage_that_gives_no_reference_is_told_why(frames, words):
    with pytest.raises(ConfigError, match=words):
        reference_of_frames(frames)
