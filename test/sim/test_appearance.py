from contextlib import closing

import cv2
import imageio.v3 as iio
import numpy as np
import pytest

from movie_ros import ConfigError
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env

SKY, FLOOR, CART = (10, 10), (78, 10), (41, 42)


@pytest.fixture(scope="module")
def frame_of():
    def frame(shift, steps=0, seed=3):
        env.shift = parse_shift(shift)
        env.reset(seed)
        for _ in range(steps):
            env.move_camera_on()
        return env.frame().astype(int)

    with closing(make_env("cartpole-swingup")) as env:
        yield frame


@pytest.mark.parametrize(
    ("shift", "changed"),
    [
        ("background_color_hard", {SKY, FLOOR}),
        ("object_color_hard", {CART}),
        ("light_color_hard", {FLOOR, CART}),
        ("background_video_easy", {SKY}),
        ("background_video_hard", {SKY, FLOOR}),
        ("background_video_easy+object_color_hard", {SKY, CART}),
    ],
)
def test_a_shift_changes_its_own_parts_and_leaves_no_trace(frame_of, shift, changed):
    before, shifted = frame_of("none"), frame_of(shift)
    assert {place for place in (SKY, FLOOR, CART) if (shifted[place] != before[place]).any()} == changed
    np.testing.assert_array_equal(frame_of("none"), before)


@pytest.mark.parametrize("kind", ["background_color", "object_color", "light_color", "cam_pos"])
def test_hard_is_further_from_the_training_view_than_easy(frame_of, kind):
    easy, hard = (np.abs(frame_of(f"{kind}_{level}") - frame_of("none")).sum() for level in ("easy", "hard"))
    assert hard > 1.2 * easy > 0


def test_the_light_circles_in_200_steps_or_stays(frame_of):
    def change(shift, steps):
        return np.abs(frame_of(shift, steps) - frame_of(shift)).max()

    assert change("moving_light_hard", 200) <= 1 < change("moving_light_hard", 100)
    assert change("light_position_hard", 100) == 0


def test_videos_come_from_files_or_from_folders_of_pictures(frame_of, tmp_path):
    (stills := tmp_path / "my stills" / "bear").mkdir(parents=True)
    for index in range(3):
        cv2.imwrite(str(stills / f"{index}.PNG"), np.full((30, 50, 3), (0, 0, 100 + 50 * index), np.uint8))
    (stills / "._0.png").write_text("not a picture")
    reds = [frame_of(f"background_video_easy:folder={stills.parent}", steps)[SKY][0] for steps in range(6)]
    assert sorted(reds) == pytest.approx([100, 100, 150, 150, 200, 200], abs=10)

    (films := tmp_path / "films").mkdir()
    iio.imwrite(films / "green.mp4", np.full((4, 32, 32, 3), (0, 200, 0), np.uint8))
    assert frame_of(f"background_video_hard:folder={films}")[FLOOR] == pytest.approx([0, 200, 0], abs=15)
    (films / "green.mp4").write_text("not a video")
    with pytest.raises(ConfigError, match=r"green\.mp4 has no frame"):
        frame_of(f"background_video_hard:folder={films}")


def test_a_bad_folder_says_what_would_work(tmp_path):
    with pytest.raises(ConfigError, match=r"holds no \.avi"):
        parse_shift(f"background_video_easy:folder={tmp_path}")
    with pytest.raises(ConfigError, match="is not a folder"):
        parse_shift(f"background_video_easy:folder={tmp_path / 'gone'}")
    with pytest.raises(ConfigError, match="only at the start"):
        parse_shift(f"background_video_easy:folder={tmp_path}", plugins=False)
