"""`/health`, the verdict, the plots and the events tell one story."""

import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from movie_ros.api.checkups import health, verdict
from movie_ros.api.results import Results
from movie_ros.core.reports import AdaptationState, ControlRecord, RobotReport
from movie_ros.core.share_alarm import ShareAlarm
from movie_ros.recording.results import EpisodeEvent
from serving import AT_HOME, CAMERA, LEARNER, POLICY, SIMULATOR, STEADY, TURNED, Service, serving

ROBOT = RobotReport.model_validate(
    dict.fromkeys(["fault", "fault_stamp_ns", "hazard", "warning", "caution", "command", "state_hz", "action_age_s"])
    | {"mode": "enabled", "dry_run": False, "state_age_s": 0.01}
)
MIRRORED = "The picture is mirrored. Set camera.mirror."
ALL_CLEARS = "understands its camera", "has adapted"
# A node's report, what is wrong in it, and the words that must then reach the operator.
FAULTS = [
    (CAMERA, {"problem": MIRRORED}, MIRRORED),
    (CAMERA, {"warning": MIRRORED}, MIRRORED),
    (CAMERA, {"problem": "The picture is blank.", "frame_age_s": 2.0}, "The picture is blank."),
    (SIMULATOR, {"late_share": 1.0}, "100% of the latest control periods got no action in time"),
    (POLICY, {"late_share": 0.3}, "30% of the latest control periods got no action in time"),
    (POLICY, {"stop_share": 0.9, "last_stop": "Not finite."}, "Not finite."),
    (ROBOT, {"warning": "The arm is commanded but not moving."}, "commanded but not moving"),
]
LEARNERS = st.fixed_dictionaries(
    {
        "state": st.sampled_from(get_args(AdaptationState)),
        "view_shifted": st.sampled_from([None, False, True]),
        "view_untried": st.booleans(),
        "unfamiliar_scene": st.just(False),
        "save_problem": st.sampled_from([None, "The disk is full."]),
    }
)


def told(service):
    state = service.watch.state()
    return health(state.checkups), verdict(state.checkups, state.board, state.now_s)


@pytest.mark.parametrize(("report", "changes", "words"), FAULTS)
@given(LEARNERS)
def test_nothing_says_that_all_is_well_unless_frames_are_good_and_actions_on_time(report, changes, words, learner):
    service = Service()
    service.hear(CAMERA, POLICY, ROBOT, LEARNER.model_copy(update=learner), report, **changes)
    overall, said = told(service)
    assert "ok" not in (overall.status, said.level)
    assert service.watch.history.since(-1, service.now_s).samples[-1].level == said.level
    for text in (" ".join(overall.problems), said.reason, " ".join(event.message for event in service.events())):
        assert words in text
    assert not any(clear in said.headline for clear in ALL_CLEARS)


@settings(max_examples=300)
@given(LEARNERS, st.booleans())
def test_the_headline_agrees_with_its_reason_and_with_health(learner, unfamiliar):
    service = Service()
    service.hear(CAMERA, POLICY, LEARNER, **learner | {"unfamiliar_scene": unfamiliar})
    overall, said = told(service)
    text = f"{said.headline}. {said.reason}"
    if said.level == "ok":
        assert (overall.status, unfamiliar) == ("ok", False)
    else:
        assert not any(clear in said.headline for clear in ALL_CLEARS)
    if learner["view_shifted"] is False:
        assert not any(words in text for words in ("has changed", "has moved", "put the camera back"))
    elif learner["view_shifted"]:
        assert "The view is the one from training" not in text


def test_late_actions_reach_every_route_and_a_simulator_in_lockstep_has_none():
    with serving() as service:
        service.hear(CAMERA, STEADY, POLICY, late_share=1.0)
        assert service.http.get("/health").json()["status"] == "degraded"
        for route in ("/nodes", "/adaptation/status"):
            assert service.http.get(route).json()["verdict"]["headline"] == "Actions are late"
        assert 'movie_ros_health{status="degraded"} 1' in service.http.get("/metrics").text
        assert not any(clear in event.message for clear in ALL_CLEARS for event in service.events())
        service.hear(SIMULATOR, STEADY, POLICY, late_share=1.0)
        assert service.http.get("/health").json()["status"] == "ok"


def test_an_alarm_needs_more_than_a_late_step_and_does_not_flicker_at_its_limit():
    alarm, raised = ShareAlarm(), []
    for faulty in [True, *[False] * 49, *[True, False, False, False] * 50, True, True, *[True, *[False] * 4] * 40]:
        alarm.add(faulty=faulty)
        raised.append(alarm.share is not None)
    assert (raised[-1], raised == sorted(raised), any(raised[:90])) == (True, True, False)
    for _ in range(50):
        alarm.add(faulty=False)
    assert alarm.share is None


@pytest.mark.parametrize(
    ("successes", "level", "status"),
    [
        ([False], "ok", "ok"),
        ([True, False, False], "warn", "ok"),
        ([True] * 5 + [False] * 5, "warn", "degraded"),
        ([False] * 5 + [True] * 2, "ok", "ok"),
    ],
)
def test_failing_episodes_are_a_warning_whatever_adaptation_thinks(successes, level, status):
    service = Service()
    service.end_episodes(*successes)
    service.hear(SIMULATOR, POLICY, STEADY)
    overall, said = told(service)
    assert (said.level, overall.status) == (level, status)


def test_a_return_is_judged_against_training_and_a_new_run_starts_a_new_list():
    results = Results("reacher-hard", trained_return=900)
    for number, earned in [(7, 900), (0, 100), (0, 100), (1, 800)]:
        results.note(EpisodeEvent(episode=number, event="end", stamp_ns=0, shift="none", total_reward=earned))
    assert [episode.success for episode in results.task("return").episodes] == [False, True]


def test_figures_that_nothing_measures_are_gaps():
    service = Service()
    service.hear(STEADY, POLICY.model_copy(update={"action_age_s": 5.0, "step_p50_ms": 7.0}), CAMERA, frame_age_s=5.0)
    (sample,) = service.watch.history.since(-1, service.now_s).samples
    assert (sample.level, sample.loss, sample.view_shift_px, sample.step_p50_ms) == ("error", None, None, None)


def test_what_passes_between_two_samples_is_logged_with_its_own_time_and_level(tmp_path):
    service = Service(tmp_path / "events.jsonl")
    service.watch.history.dashboard = "http://127.0.0.1:8001"
    service.hear(SIMULATOR, POLICY, STEADY)
    before = len(service.events())
    failure = ControlRecord(number=1, success=False, clock_s=10.0, message="save: The disk is full.")
    saved = STEADY.model_copy(update={"controls": {1: failure.message}, "control_records": [failure], "clock_s": 40.0})
    for report in (*(SIMULATOR.model_copy(update={"shift": shift}) for shift in ("novel", "none")), saved):
        service.board.post(report, service.now_s)
        service.watch.note_events()
    service.hear(SIMULATOR, POLICY, saved)
    novel, none, save = service.events()[before:]
    assert ("novel" in novel.message, "none" in none.message, save.level) == (True, True, "error")
    assert none.unix_s - save.unix_s == pytest.approx(30, abs=5)
    logged = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[before])
    assert (logged["message"], logged["dashboard"]) == (novel.message, "http://127.0.0.1:8001")


def test_a_warning_that_wavers_or_flickers_does_not_flood_the_events():
    service = Service()
    for step in range(40):
        service.hear(CAMERA, STEADY, POLICY, late_share=[0.3, 0.4, None][step % 3], refused_weights=0)
    assert [event.level for event in service.events() if event.node == "policy"] == ["warn", "ok", "warn"]


@pytest.mark.parametrize(
    ("changes", "level", "status"),
    [
        ({}, "ok", "ok"),
        ({"state": "approximate"}, "warn", "degraded"),
        ({"state": "approximate", "usable": False}, "error", "down"),
        ({"state": "lost", "usable": False}, "error", "down"),
        ({"state": None, "usable": False, "problem": "Unplugged."}, "error", "down"),
        ({"problem": "The picture has another size."}, "warn", "degraded"),
        ({"warning": "The picture is grey."}, "warn", "degraded"),
        ({"state": "lost", "usable": False, "warning": "The picture is mirrored."}, "error", "down"),
    ],
)
def test_each_corrector_has_a_checkup_that_decides_health(changes, level, status):
    service = Service(expected=["corrector:front", "corrector:side"])
    service.hear(AT_HOME, TURNED, **changes)
    checkups, (overall, said) = service.watch.checkups(), told(service)
    assert [(one.node, one.level) for one in checkups] == [("corrector:front", "ok"), ("corrector:side", level)]
    assert (said.level, overall.status) == (level, status)
    assert (changes.get("problem") or changes.get("warning", "side: ")) in said.reason


def test_correctors_are_in_the_nodes_the_metrics_and_the_views_until_they_fall_silent():
    def scraped():
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        samples = [one for family in families for one in family.samples if "corrector" in one.name]
        return {(one.name.removeprefix("movie_ros_corrector_"), *one.labels.values()): one.value for one in samples}

    with serving(expected=["corrector:front", "corrector:side"]) as service:
        service.hear(AT_HOME, TURNED)
        service.views["side"] = b"picture"
        views = service.http.get("/nodes").json()["correctors"]
        assert [(view["camera"], view["pan_deg"]) for view in views] == [("front", None), ("side", 5)]
        expected = {("state", "side", "corrected"): 1, ("state", "side", "home"): 0, ("usable", "front"): 1}
        expected |= {("shift_pixels", "side"): 31, ("unseen_ratio", "side"): 0.12, ("frame_p99_seconds", "side"): 0.004}
        assert scraped().items() >= expected.items()
        side, front, top = (service.http.get(f"/views/{camera}.png") for camera in ("side", "front", "top"))
        assert (side.content, side.headers["content-type"]) == (b"picture", "image/png")
        assert (front.status_code, top.status_code) == (503, 404)
        assert "front, side" in top.json()["message"]

        service.now_s += 2
        service.hear(AT_HOME)
        assert {key[1] for key in scraped()} == {"front"}
        assert service.http.get("/health").json()["problems"] == ["The corrector:side node is silent."]
