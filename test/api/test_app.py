from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from movie_ros import ConfigError
from movie_ros.api.app import create_app
from movie_ros.api.server import Server
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import AdaptationReport, CameraReport, PolicyReport

CAMERA = CameraReport(frames=9, frame_age_s=0.01)
POLICY = PolicyReport(
    device="cpu",
    backend="onnx",
    precision="fp32",
    policy_warning=None,
    base_hash="abc",
    actions=9,
    action_age_s=0.01,
    stops=0,
    last_stop=None,
    applied_version=3,
    swaps=3,
    refused_weights=1,
    last_refusal="stale",
)
LEARNER = AdaptationReport(
    state="learning",
    reason=None,
    adapt_device="cpu",
    adapt_warning=None,
    rollbacks=0,
    method="live",
    transitions=8,
    updates=7,
    loss=1.5,
    published_version=4,
    view_shifted=True,
    view_shift_px=6.0,
    cpu_s=0.1,
)


@pytest.fixture
def service():
    board, clock = ReportBoard(), SimpleNamespace(now_s=100.0)
    with (
        closing(Server(create_app(board, lambda: clock.now_s), port=0)) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
    ):
        yield SimpleNamespace(board=board, clock=clock, get=client.get, url=server.url)


def test_status_joins_the_reports_and_tells_when_they_are_old(service):
    assert service.get("/adaptation/status").json().items() >= {"state": "offline", "age_s": None}.items()
    for report in (POLICY, LEARNER):
        service.board.post(report, 99.75)
    expected = {"state": "learning", "method": "live", "updates": 7, "loss": 1.5, "view_shifted": True, "age_s": 0.25}
    expected |= {"published_version": 4, "applied_version": 3, "refused_weights": 1}
    assert service.get("/adaptation/status").json().items() >= expected.items()
    service.clock.now_s += 2
    assert service.get("/adaptation/status").json().items() >= (expected | {"state": "offline", "age_s": 2.25}).items()


@pytest.mark.parametrize(
    ("reports", "code", "verdict", "problem"),
    [
        ([CAMERA, POLICY, LEARNER], 200, "ok", ""),
        ([CAMERA, POLICY], 200, "degraded", "adaptation node is silent"),
        ([POLICY, LEARNER], 503, "down", "camera node is silent"),
        ([CAMERA, LEARNER], 503, "down", "policy node is silent"),
        ([CAMERA.model_copy(update={"frame_age_s": 3}), POLICY], 503, "down", "no frames"),
        ([CAMERA, POLICY.model_copy(update={"action_age_s": None, "last_stop": "NaN."})], 503, "down", "actions. NaN."),
    ],
)
def test_health_is_200_only_while_the_loop_runs(service, reports, code, verdict, problem):
    for report in (CAMERA, POLICY, LEARNER):
        service.board.post(report, 90.0)
    for report in reports:
        service.board.post(report, 100.0)
    response = service.get("/health")
    assert (response.status_code, response.json()["status"]) == (code, verdict)
    assert problem in " ".join(response.json()["problems"])


def test_the_routes_are_documented_with_types(service):
    schemas = service.get("/openapi.json").json()["components"]["schemas"]
    assert {"type": "integer"} in schemas["AdaptationStatus"]["properties"]["applied_version"]["anyOf"]
    assert service.get("/docs").status_code == 200


def test_a_busy_port_says_so(service):
    port = httpx.URL(service.url).port
    with pytest.raises(ConfigError, match=f"Port {port} .* is busy"):
        Server(create_app(ReportBoard()), port)
