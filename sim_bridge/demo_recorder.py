"""The demo's three phases, played on the real nodes and filmed from their topics."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sensor_msgs.msg import Image

from movie_ros.core.environment import Frame
from movie_ros.core.progress import Show
from movie_ros.core.reports import AdaptationReport, PolicyReport, StatusReport
from movie_ros.graph import Graph
from movie_ros.recording.results import EpisodeEvent
from movie_ros.recording.video import Video
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer

PANELS = {
    "the cell": messages.SIM_PORTRAIT,
    "what the camera sees": messages.SIM_CAMERA,
    "what the policy sees": messages.POLICY_IMAGE,
}
FILM_EVERY = 2  # frames


@dataclass(frozen=True)
class Phase:
    title: str
    episodes: range
    adapts: bool = False


class DemoRecorder:
    def __init__(self, graph: Graph, phases: list[Phase], period_ns: int) -> None:
        self._observer = Observer(graph)
        self._phases = phases
        self._period_ns = period_ns
        self._shots: dict[int, dict[str, Frame]] = defaultdict(dict)
        self._versions: dict[int, int] = {}
        self._events_seen = 0
        for label, topic in PANELS.items():
            self._observer.subscribe(topic, partial(self._keep, label))

    @property
    def status_url(self) -> str | None:
        report = self._observer.board.latest(StatusReport)
        return report.url if report else None

    def successes(self, phase: Phase) -> list[bool]:
        return [bool(end.success) for end in self._events("end") if end.episode in phase.episodes]

    def advance(self, show: Show) -> None:
        """Serve one message, switch adaptation on when its phase is next, and show any finished episode."""
        self._observer.spin_once()
        new_events = self._observer.events[self._events_seen :]
        self._events_seen += len(new_events)
        for event in new_events:
            if event.event == "end":
                phase = self._phase_of(event.episode)
                done = self.successes(phase)
                note = f"{sum(done)} of {len(done)} succeeded, weights version {self._applied_version()}"
                show(phase.title, len(done) / len(phase.episodes), note)
            elif self._phase_of(event.episode).adapts:
                # Asked again each episode while it is off, in case a request was lost.
                learner = self._observer.board.latest(AdaptationReport)
                if not learner or learner.state == "frozen":
                    self._observer.enable_adaptation()

    def save_video(self, path: Path) -> None:
        with closing(Video(path, FILM_EVERY * self._period_ns / 1e9)) as video:
            starts_ns = {start.episode: start.stamp_ns for start in self._events("start")}
            for end in self._events("end"):
                phase = self._phase_of(end.episode)
                number = end.episode - phase.episodes.start
                tally = (
                    f"episode {number + 1} of {len(phase.episodes)}, {sum(self.successes(phase)[:number])} succeeded"
                )
                for stamp_ns, shot in sorted(self._shots.items()):
                    if starts_ns[end.episode] <= stamp_ns <= end.stamp_ns and len(shot) == len(PANELS):
                        note = f"{tally} so far, weights version {self._versions[stamp_ns]}"
                        video.add(phase.title, note, [(label, shot[label]) for label in PANELS])

    def close(self) -> None:
        self._observer.close()

    def _keep(self, label: str, message: Image) -> None:
        stamp_ns = messages.stamp_ns(message)
        if stamp_ns // self._period_ns % FILM_EVERY == 0:
            self._shots[stamp_ns][label] = messages.frame_of(message)
            self._versions[stamp_ns] = self._applied_version()

    def _applied_version(self) -> int:
        policy = self._observer.board.latest(PolicyReport)
        return policy.applied_version if policy else 0

    def _events(self, kind: str) -> list[EpisodeEvent]:
        return [event for event in self._observer.events if event.event == kind]

    def _phase_of(self, episode: int) -> Phase:
        return next(phase for phase in self._phases if episode in phase.episodes)
