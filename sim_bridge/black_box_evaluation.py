"""A run of someone else's policy, with or without a corrector before it. Nothing learns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from movie_ros.camera.correcting import CropCorrector
from movie_ros.camera.resize import fitted
from movie_ros.control.black_box import BlackBox, BlackBoxSettings
from movie_ros.core.environment import Frame, Sensed, Vector, episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.rollout import play_episode
from movie_ros.core.settings import overridden
from movie_ros.model.catalog import named_reference
from movie_ros.recording.results import EpisodeResult, RunResult
from movie_ros.view.corrector import Correction
from movie_ros.view.reference import Reference, load_reference
from sim_bridge.filming import Film, FrameSink
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import Simulation, make_env

FROZEN_IMAGE = "eval.frozen_image"


class Correcting(Protocol):
    def correct(self, frame: Frame, depth: object, joints: object, /) -> Correction: ...


class _Settings(BlackBoxSettings):
    frozen_image: bool = False


def evaluate_black_box(
    task: str,
    policy: str,
    *,
    shift: str = "none",
    episodes: int = 20,
    seed: int = 0,
    shift_at: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    reference: str | Path | None = None,
    on_episode: Callable[[RunResult], None] | None = None,
    on_frame: FrameSink | None = None,
    make_corrector: Callable[[Reference, Simulation], Correcting] = lambda home, _: CropCorrector(home),
) -> RunResult:
    if episodes < 1:
        raise ConfigError(f"episodes must be at least 1, got {episodes}.")
    schedule = Schedule(shift, shift_at, episodes)
    given = {key.removeprefix("eval."): value for key, value in (settings or {}).items()}
    options = overridden(_Settings(), given, "setting of a policy")
    folder = named_reference(reference)
    home = load_reference(folder) if folder else None
    with closing(make_env(task)) as env:
        for named in schedule:  # a task may refuse one
            env.shift = named
        black_box = BlackBox(policy, env.observation_spec, env.action_spec, options)
        result = RunResult(
            task=task,
            shift=shift,
            method="none",
            seed=seed,
            model_hash=black_box.sha256,
            settings={
                "policy": Path(policy).name,
                "chunk_steps": options.chunk_steps,
                FROZEN_IMAGE: options.frozen_image,
                "shift_at": list(shift_at),
                **({"reference_sha256": home.fingerprint()} if home else {}),
            },
            metric="success" if env.reports_success else "return",
        )
        corrector = make_corrector(home, env) if home else None
        loop = _Loop(env, black_box, Film.for_reference(env, home), corrector, result, on_frame)
        for episode in range(episodes):
            env.shift = schedule.at(episode)
            loop.run_episode(episode_seed(seed, episode), frozen_image=options.frozen_image)
            result.complete = episode == episodes - 1
            if on_episode:
                on_episode(result)
    return result


class _Loop:
    def __init__(
        self,
        env: Simulation,
        black_box: BlackBox,
        film: Film,
        corrector: Correcting | None,
        result: RunResult,
        on_frame: FrameSink | None,
    ) -> None:
        self._env = env
        self._black_box = black_box
        self._film = film
        self._corrector = corrector
        self._result = result
        self._on_frame = on_frame

    def run_episode(self, seed: int, *, frozen_image: bool) -> None:
        env = self._env
        episode = EpisodeResult(shift=env.shift.name)
        frozen = None
        if frozen_image:
            env.reset(seed + 1)
            frozen = self._film.shot()

        def act(step: int) -> Vector | None:
            return self._black_box.act(self._seen(frozen or self._film.shot(), episode), env.robot_state())

        self._black_box.reset()
        for step_result in play_episode(env, seed, act, env.delay_range_steps):
            episode.add(step_result)
        self._result.episodes.append(episode)

    def _seen(self, shot: Sensed, episode: EpisodeResult) -> Frame:
        picture = shot.picture
        if self._corrector:
            correction = self._corrector.correct(picture, shot.depth_m, shot.joints)
            episode.add_view(correction.state)
            picture = correction.frame
        frame = fitted(picture, self._env.observation_spec)
        if self._on_frame:
            self._on_frame(self._result, fitted(shot.picture, self._env.observation_spec), frame)
        return frame
