"""The recipe that follows coloured things, on a drawn table."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from drawn_table import ACTION, HAND_SPEEDS, OBSERVATION, SIDE_PX, STEP_M, demonstration, picture, pixel
from movie_ros import Controller, load_model, train
from movie_ros.model.tabletop import Tabletop
from movie_ros.recording.episodes import Description, Episode, begin_folder
from movie_ros.training import preparing
from movie_ros.training.from_episodes import usual_view
from movie_ros.training.recipe import model_config
from movie_ros.training.tabletop import world as heads
from movie_ros.training.tabletop.placing import table_homography
from movie_ros.training.tabletop.recipe import defaults, tabletop_config
from movie_ros.training.tabletop.steps import Steps
from movie_ros.training.tabletop.things import find_things


@pytest.fixture(scope="module")
def shown():
    return list(zip(*map(demonstration, range(40)), strict=True))


def test_the_mark_is_followed_even_under_the_tool_and_the_robot_the_fixture_and_the_litter_are_not(shown):
    episodes, marks_m = shown
    (thing,) = find_things(episodes)
    assert (np.argmax(thing.rgb), thing.moves) == (0, False)
    for track, mark_m in zip(thing.tracks, marks_m, strict=True):
        assert np.abs(track - pixel(mark_m)).max() * SIDE_PX / 2 < 1


def test_training_is_short_only_from_a_model_that_follows_the_same_things(shown, reach_model):
    things = find_things(shown[0][:10])

    def updates(*rgbs):
        config = reach_model.config.model_copy(update={"training": {"things": list(rgbs)}})
        return defaults(things, replace(reach_model, config=config))["encoder_updates"]

    assert updates([200, 26, 26]) == 500
    assert {updates([26, 200, 26]), updates([200, 26, 26], [26, 200, 26]), updates()} == {5000}
    assert defaults(things, reach_model) == defaults(things, None)


def test_the_view_that_a_model_keeps_is_in_the_usual_light(shown):
    frames = [picture((0, 0), (0.1, 0.1), light=light)[None] for light in (0.6, 1.0, 0.8, 0.9, 0.7)]
    assert np.array_equal(usual_view([replace(shown[0][0], images=one) for one in frames]), frames[2][0])


def test_a_grey_thing_is_not_found():
    assert find_things([demonstration(seed, mark_rgb=(90, 90, 90))[0] for seed in range(10)]) == []


def test_a_things_place_on_the_table_follows_from_where_the_tool_goes(shown):
    good = [(episode, mark_m) for episode, mark_m in zip(*shown, strict=True) if episode.success[-1]]
    there_and_back = [np.vstack([episode.robot_states, episode.robot_states[::-1]]) for episode, _ in good]
    found = table_homography(np.array([pixel(mark_m) for _, mark_m in good]), there_and_back)
    for place_m in np.random.default_rng(0).uniform(-0.15, 0.15, (10, 2)):
        x, y, w = found @ [*pixel(place_m), 1]
        assert (x / w, y / w) == pytest.approx(place_m, abs=0.005)


def fitted_world(episodes, marks_m):
    """On the true pixels, with no encoder."""
    config = tabletop_config(model_config("table", OBSERVATION, ACTION), things=1)
    features = torch.cat([torch.tensor(pixel(mark_m)).expand(46, 2) for mark_m in marks_m])
    steps = Steps.of(episodes, features, torch.tensor([bool(one.success[-1]) for one in episodes]))
    torch.manual_seed(0)
    world = Tabletop(config)
    heads.lay_out(world, steps, config, [False])
    heads.fit_head(world, steps, config, 400, lambda *_: None)
    return world, steps, config


def test_symmetry_is_used_only_if_the_episodes_bear_it_out(shown):
    assert not fitted_world(*shown)[0].placed

    def along_x_first(seed):
        episode, mark_m = demonstration(seed)
        places_m, actions = [episode.robot_states[0]], []
        for _ in range(45):
            wanted = ((mark_m - places_m[-1]) / 0.03).clip(-1, 1)
            actions.append(wanted * (1, abs(wanted[0]) < 0.3))
            places_m.append(places_m[-1] + STEP_M * actions[-1])
        return Episode(episode.images, np.float32(places_m), np.float32(actions), None, np.arange(45) == 44), mark_m

    assert fitted_world(*zip(*map(along_x_first, range(40)), strict=True))[0].placed


@pytest.fixture(scope="module")
def model_folder(shown, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    begin_folder(folder / "episodes", Description(task="table", observation=OBSERVATION, action=ACTION))
    for number, episode in enumerate(shown[0]):
        (folder / f"episodes/{number}.npz").write_bytes(episode.to_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparing, "PROBE_UPDATES", 20)
        settings = {"encoder_updates": 500, "world_updates": 1200, "localiser_updates": 2, "camera_range": 0.2}
        train(folder / "episodes", folder / "model", settings=settings)
    return folder / "model"


def paths_m(model, steps, zones_m=(), **planner):
    """From the left of the table to a mark on its right."""
    controller = Controller(model.with_planner(model.config.planner.model_copy(update=planner)), backend="torch")
    controller.keep_out(zones_m)
    places_m = [np.array([0.01, -0.13], np.float32)]
    for step in range(steps):
        action = controller.act(step * ACTION.period_ns, picture(places_m[-1], (0, 0.13)), places_m[-1])
        places_m.append(places_m[-1] + STEP_M * action)
    return np.array(places_m)


@pytest.mark.slow
@pytest.mark.xdist_group("tabletop")
def test_the_planner_and_the_head_both_get_there_sooner_than_the_hand_that_taught_them(model_folder):
    model = load_model(model_folder)
    assert json.loads((model_folder / "model.json").read_text())["backbone"]["kind"] == "tabletop"
    planned_m, copied_m = (np.linalg.norm(paths_m(model, 60, iterations=n) - (0, 0.13), axis=1) for n in (2, 0))
    assert max(planned_m[-1], copied_m[-1]) < 0.025
    hand_steps = (0.26 - 0.04) / (STEP_M * np.mean(HAND_SPEEDS))
    assert max(np.argmax(planned_m < 0.04), np.argmax(copied_m < 0.04)) < 0.8 * hand_steps


@pytest.mark.slow
@pytest.mark.xdist_group("tabletop")
def test_a_zone_that_training_never_saw_is_planned_round(model_folder):
    model = load_model(model_folder)
    free_m, round_m = (paths_m(model, 70, zones_m) for zones_m in ((), (0, 0, 0.04)))
    assert np.linalg.norm(free_m, axis=1).min() < 0.04 < np.linalg.norm(round_m, axis=1).min()
    assert np.linalg.norm(round_m[-1] - (0, 0.13)) < 0.025


@pytest.mark.slow
@pytest.mark.xdist_group("tabletop")
def test_training_goes_on_from_a_model_with_few_updates(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 20)
    settings = {"encoder_updates": 5, "world_updates": 200, "localiser_updates": 2, "camera_range": 0.2}
    train(model_folder.with_name("episodes"), tmp_path / "model", start_from=model_folder, settings=settings)
    model = load_model(tmp_path / "model")
    assert model.config.training["encoder_rate"] == 1e-3
    assert np.linalg.norm(paths_m(model, 60)[-1] - (0, 0.13)) < 0.025
