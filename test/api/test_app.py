import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from movie_ros import ConfigError
from movie_ros.api import history
from movie_ros.api.answers import Outcome
from movie_ros.api.port import listen
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import PolicyReport, RecorderReport
from serving import CAMERA, LEARNER, POLICY, Service, serving

TOKEN = "0123456789abcdef"


@pytest.fixture
def service():
    with serving() as service:
        yield service


def test_status_joins_the_reports_and_tells_when_they_are_old(service):
    assert service.http.get("/adaptation/status").json().items() >= {"state": "offline", "age_s": None}.items()
    service.hear(POLICY, LEARNER)
    service.now_s += 0.25
    expected = {"state": "learning", "method": "live", "updates": 7, "loss": 1.5, "view_shifted": True, "age_s": 0.25}
    expected |= {"published_version": 4, "applied_version": 3, "refused_weights": 1}
    assert service.http.get("/adaptation/status").json().items() >= expected.items()
    service.now_s += 2
    expected |= {"state": "offline", "age_s": 2.25}
    assert service.http.get("/adaptation/status").json().items() >= expected.items()


@pytest.mark.parametrize(
    ("reports", "changes", "verdict", "problem"),
    [
        ([CAMERA, POLICY, LEARNER], {}, "ok", ""),
        ([CAMERA, POLICY, LEARNER], {"state": "frozen"}, "ok", ""),
        ([CAMERA, POLICY], {}, "degraded", "adaptation node is silent"),
        ([CAMERA, POLICY, LEARNER], {"state": "unrecoverable", "reason": "Remount."}, "degraded", "Remount."),
        ([CAMERA, POLICY, LEARNER], {"save_problem": "Full."}, "degraded", "not being saved. Full."),
        ([CAMERA, LEARNER, POLICY], {"refusing": True}, "degraded", "refuses the new weights"),
        ([CAMERA, POLICY, LEARNER, RecorderReport(recorded_mb=1, problem="Quota.")], {}, "degraded", "Quota."),
        ([POLICY, LEARNER], {}, "down", "camera node is silent"),
        ([CAMERA, LEARNER], {}, "down", "policy node is silent"),
        ([CAMERA, LEARNER, POLICY], {"active": False}, "down", "policy node is inactive"),
        ([POLICY, CAMERA], {"frame_age_s": 3}, "down", "no frames"),
        ([CAMERA, POLICY], {"action_age_s": None, "last_stop": "NaN."}, "down", "actions. NaN."),
    ],
)
def test_health_is_200_only_while_the_loop_runs(service, reports, changes, verdict, problem):
    service.hear(CAMERA, POLICY, LEARNER)
    service.now_s += 10
    service.hear(*reports, **changes)
    response = service.http.get("/health")
    assert (response.status_code, response.json()["status"]) == (503 if verdict == "down" else 200, verdict)
    assert problem in " ".join(response.json()["problems"])
    assert verdict == "ok" or service.http.get("/nodes").json()["verdict"]["level"] != "ok"


def test_metrics_parse_and_leave_out_a_silent_nodes_figures(service):
    def scraped():
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    service.hear(CAMERA, LEARNER, POLICY, step_p99_ms=8.0)
    expected = {("movie_ros_policy_step_p99_seconds",): 0.008, ("movie_ros_adaptation_updates_total",): 7}
    assert scraped().items() >= (expected | {("movie_ros_health", "ok"): 1}).items()
    service.now_s += 2
    service.hear(CAMERA, POLICY)
    assert ("movie_ros_adaptation_loss",) not in scraped()
    assert scraped()["movie_ros_node_level", "adaptation"] == 3


def test_a_control_answers_with_what_happened(service):
    assert (service.http.post("/adaptation/freeze").status_code, service.asked) == (503, [])
    service.hear(LEARNER, CAMERA)
    for outcome, code in [(service.outcome, 200), (Outcome(success=False, message="No."), 409), (None, 504)]:
        service.outcome = outcome
        response = service.http.post("/adaptation/rollback")
        assert (response.status_code, response.json()["success"]) == (code, code == 200)
    assert "is real" in service.http.post("/sim/shift", json={"shift": "novel"}).json()["message"]
    assert "body.shift" in service.http.post("/sim/shift", json={"shfit": "novel"}).json()["message"]
    assert service.asked == ["rollback"] * 3


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"headers": {"origin": "http://127.0.0.1:1"}}, 403),
        ({"headers": {"origin": "null"}}, 403),
        ({"headers": {"sec-fetch-site": "same-site"}}, 403),
        ({"headers": {"host": "rebound.invalid", "origin": "http://rebound.invalid"}}, 403),
        ({"content": bytes(4097)}, 413),
        ({"content": iter([b"{}"])}, 411),
        ({"content": bytes(4096), "headers": {"host": "[::1]:80", "origin": "http://[::1]:80"}}, 200),
    ],
)
def test_foreign_and_oversized_requests_never_reach_a_node(service, options, code):
    service.hear(LEARNER)
    assert service.http.post("/adaptation/reset", **options).status_code == code
    assert service.asked == ["reset"] * (code == 200)


def test_with_a_token_every_route_but_the_empty_page_needs_it():
    with serving(TOKEN) as service:
        proof = {"authorization": f"Bearer {TOKEN}", "host": "cell-pc:8000"}
        paths = service.http.get("/openapi.json", headers=proof).json()["paths"]
        for path, (method,) in paths.items():
            for headers in ({}, {"authorization": f"Bearer {TOKEN}0"}, {"authorization": "Bearer é".encode()}):
                assert service.http.request(method, path, headers=headers).status_code == (200 if path == "/" else 401)
        assert service.http.get("/nodes", headers=proof).status_code == 200


def test_the_routes_are_documented_with_types(service):
    schemas = service.http.get("/openapi.json").json()["components"]["schemas"]
    assert {"type": "integer"} in schemas["AdaptationStatus"]["properties"]["applied_version"]["anyOf"]
    assert "POST /adaptation/rollback" in service.http.get("/docs").text
    fields = {(name, field): about for name, shape in schemas.items() for field, about in shape["properties"].items()}
    assert [field for field, about in fields.items() if not about.get("description")] == []


def test_a_busy_port_says_so(service):
    port = httpx.URL(service.url).port
    with pytest.raises(ConfigError, match=f"Port {port} .* is busy"):
        listen("127.0.0.1", port)


def test_history_is_bounded_and_gives_what_came_after_a_time(service):
    for step in range(history.KEPT_SAMPLES + 5):
        service.hear(CAMERA, POLICY, LEARNER, loss=float(step), rollbacks=int(step > 1202))
    assert len(service.http.get("/adaptation/history").json()["samples"]) == history.KEPT_SAMPLES
    news = service.http.get("/adaptation/history", params={"after_s": 601.5}).json()
    assert [sample["loss"] for sample in news["samples"]] == [1203, 1204]
    assert [event["message"] for event in news["events"]] == ["Went back to earlier weights."]


def test_each_control_is_one_event_however_many_come_between_two_samples(tmp_path):
    service = Service(tmp_path / "events.jsonl")
    for last in (2, 2, 15, 30):
        service.hear(LEARNER, controls={number: f"save: {number}" for number in range(max(1, last - 15), last + 1)})
    messages = [event.message for event in service.watch.history.since(-1, 0).events]
    assert [one for one in messages if one.startswith("save")] == [f"save: {number}" for number in range(1, 31)]


def test_the_event_log_outlasts_an_unwritable_folder_and_is_rotated(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    folder.touch()
    service = Service(folder / "events.jsonl")
    service.hear(LEARNER, controls={1: "save: two\nlines"})
    assert "Cannot write" in service.watch.history.problem
    folder.unlink()
    service.hear(LEARNER, controls={1: "save: two\nlines"})
    events = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    assert (events[-1]["message"], events[-1]["format_version"]) == ("save: two\nlines", 1)
    assert service.watch.history.problem is None
    monkeypatch.setattr(history, "LOG_BYTES", 100)
    service.hear(LEARNER, state="frozen")
    assert [len(file.read_text().splitlines()) for file in sorted(folder.iterdir())] == [1, len(events)]


def test_a_killed_policy_is_not_counted_as_a_rival_but_one_that_wakes_is():
    board, old, new = ReportBoard(), *(POLICY.model_copy(update={"instance": name}) for name in "ab")
    board.post(old, 0)
    board.post(new, 5)
    assert [board.living(PolicyReport, listed, 5) for listed in (1, 2, 3)] == [1, 1, 2]
    board.post(old, 5)
    assert board.living(PolicyReport, 2, 5) == 2
