"""The REST routes. Those that read answer from the nodes' latest reports, and never wait for a node."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from fastapi import FastAPI, Query, Request, Response, status
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import generate_latest
from pydantic import BaseModel, Field

from movie_ros import __version__
from movie_ros.api.access import Access
from movie_ros.api.answers import AdaptationStatus, Nodes, Outcome, adaptation_status
from movie_ros.api.checkups import Health, health, verdict
from movie_ros.api.events import News
from movie_ros.api.history import Past
from movie_ros.api.metrics import Metrics
from movie_ros.api.route_list import route_list
from movie_ros.api.turns import NotSent, Turns
from movie_ros.api.watch import Watch
from movie_ros.core.reports import (
    AdaptationReport,
    CameraReport,
    CorrectorReport,
    PolicyReport,
    RobotReport,
    StatusReport,
)

PAGE = Path(__file__).with_name("page")
CONTROLS = {
    "freeze": "Stop learning, and keep the weights in use",
    "resume": "Learn again",
    "reset": "Forget all that was learned",
    "rollback": "Go back to the weights before these",
    "undo": "Take back the last rollback or reset",
    "save": "Keep a copy of the newest weights",
}
REFUSALS: dict[int | str, dict[str, Any]] = {code: {"model": Outcome} for code in (409, 422, 503, 504)}
BAD_REQUEST: dict[int | str, dict[str, Any]] = {422: {"model": Outcome}}
PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/png": {}}}, **BAD_REQUEST},
}
CONTROL_UNANSWERED = (
    "The adaptation node did not answer in time. Unless it had begun this, it never will: see /adaptation/history."
)
SHIFT_UNANSWERED = "The node did not answer in time. It may still do it: watch /adaptation/history."
PictureName = Literal["camera", "corrected", "training"]


class Link(Protocol):
    """To the other nodes. A request's outcome is `None` if no answer came in time."""

    def control(self, name: str) -> Outcome | None: ...

    def set_shift(self, shift: str) -> Outcome | None: ...

    def png(self, name: PictureName) -> bytes | None: ...

    def view_png(self, camera: str) -> bytes | None: ...


class ShiftRequest(BaseModel):
    shift: str = Field(max_length=300, description="By name, or as pose:azimuth_deg=30,...")


def create_app(watch: Watch, link: Link, token: str | None = None) -> FastAPI:
    summary = "Whether the robot still understands its camera."
    app = FastAPI(title="movie_ros", version=__version__, summary=summary, docs_url=None, redoc_url=None)
    app.add_middleware(Access, token=token)
    app.mount("/page", StaticFiles(directory=PAGE, follow_symlink=True))
    _add_readings(app, watch)
    _add_controls(app, watch, link)

    @app.get("/", summary="The dashboard", response_class=HTMLResponse)
    def get_page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/docs", include_in_schema=False)
    def get_docs() -> Response:
        return HTMLResponse(route_list(app.openapi()))

    @app.get("/pictures/{name}.png", summary="What the camera or the policy sees now, or saw in training", **PICTURE)
    def get_picture(name: PictureName) -> Response:
        if content := link.png(name):
            return Response(content, media_type="image/png")
        if name == "training":
            return _refusal(404, "The model's folder has no view.png.")
        return _refusal(503, "No picture is arriving.")

    @app.get(
        "/views/{camera}.png", summary="A corrector's picture now, corrected, and over the training view", **PICTURE
    )
    def get_view(camera: str) -> Response:
        if camera not in (cameras := watch.board.subjects(CorrectorReport)):
            return _refusal(404, f"No corrector has that camera. There are: {', '.join(cameras) or 'none'}.")
        if content := link.view_png(camera):
            return Response(content, media_type="image/png")
        return _refusal(503, "No picture is arriving.")

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> Response:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return _refusal(422, f"{faults}. A body must be JSON, with Content-Type: application/json. See /docs.")

    return app


def _add_readings(app: FastAPI, watch: Watch) -> None:
    @app.get("/adaptation/status", summary="What adaptation is doing, and which weights the policy uses")
    async def get_adaptation_status() -> AdaptationStatus:
        state = watch.state()
        answer = adaptation_status(state.board, state.now_s)
        answer.verdict = verdict(state.checkups, state.board, state.now_s)
        return answer

    @app.get(
        "/adaptation/history",
        summary="Ten minutes of figures, twice a second, and the latest events",
        responses=BAD_REQUEST,
    )
    async def get_history(after_s: Annotated[float, Query(description="Only later than this uptime.")] = -1) -> Past:
        return watch.history.since(after_s, watch.clock_s())

    @app.get("/nodes", summary="The verdict, a checkup of each node, and what they say of themselves")
    async def get_nodes() -> Nodes:
        state = watch.state()
        board = state.board
        now_s = state.now_s
        return Nodes(
            verdict=verdict(state.checkups, board, now_s),
            checkups=state.checkups,
            task=state.task,
            camera=board.fresh(CameraReport, now_s),
            policy=board.fresh(PolicyReport, now_s),
            robot=board.fresh(RobotReport, now_s),
            adaptation=board.fresh(AdaptationReport, now_s),
            status=board.latest(StatusReport),
            correctors=board.all_fresh(CorrectorReport, now_s),
        )

    @app.get(
        "/health",
        summary="200 only while frames become actions, or each corrected view is usable",
        responses={503: {"model": Health}},
    )
    async def get_health(response: Response) -> Health:
        overall = health(watch.checkups())
        if overall.status == "down":
            response.status_code = status.HTTP_503_SERVICE_UNAVAILABLE
        return overall

    @app.get("/metrics", summary="For Prometheus", response_class=PlainTextResponse)
    async def get_metrics() -> Response:
        state = watch.state()
        text = generate_latest(Metrics(state.board, state.checkups, state.now_s))
        return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


def _add_controls(app: FastAPI, watch: Watch, link: Link) -> None:
    control_turns = Turns()
    shift_turns = Turns()

    def control(name: str) -> Callable[[Request], Awaitable[Response]]:
        def unheard(code: int, message: str) -> Response:
            """The node itself reports only what reaches it."""
            watch.history.record(News("adaptation", "error", f"{name}: {message}"), watch.clock_s())
            return _refusal(code, message)

        async def post(request: Request) -> Response:
            if not watch.board.fresh(AdaptationReport, watch.clock_s()):
                return unheard(503, "The adaptation node is silent, so nothing was done.")
            try:
                outcome = await control_turns.take(request, partial(link.control, name))
            except NotSent as reason:
                return unheard(504, str(reason))
            return _passed_on(outcome) if outcome else unheard(504, CONTROL_UNANSWERED)

        return post

    for name, summary in CONTROLS.items():
        route = app.post(f"/adaptation/{name}", name=name, summary=summary, response_model=Outcome, responses=REFUSALS)
        route(control(name))

    @app.post("/sim/shift", summary="Move the simulated camera", response_model=Outcome, responses=REFUSALS)
    async def post_shift(wanted: ShiftRequest, request: Request) -> Response:
        if not (camera := watch.board.fresh(CameraReport, watch.clock_s())):
            return _refusal(503, "The camera node is silent, so nothing was done.")
        if not camera.simulated:
            return _refusal(409, "This camera is real. Only a simulated one can be moved from here.")
        try:
            outcome = await shift_turns.take(request, partial(link.set_shift, wanted.shift))
        except NotSent as reason:
            return _refusal(504, str(reason))
        return _passed_on(outcome) if outcome else _refusal(504, SHIFT_UNANSWERED)


def _passed_on(outcome: Outcome) -> Response:
    return JSONResponse(outcome.model_dump(), 200 if outcome.success else 409)


def _refusal(code: int, message: str) -> Response:
    return JSONResponse(Outcome(success=False, message=message).model_dump(), code)
