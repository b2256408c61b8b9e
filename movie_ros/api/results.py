"""How the latest episodes ended, where something says so on the `episode` topic."""

from collections import deque
from typing import Literal

from pydantic import BaseModel, Field

from movie_ros.recording.results import EpisodeEvent

KEPT_EPISODES = 10
# Where a task has returns and no successes, an episode fails below this part of the model's return in training.
FAILS_BELOW = 0.5
Metric = Literal["success", "return"]


class Episode(BaseModel):
    episode: int = Field(description="Its number, from 0.")
    success: bool | None = Field(
        description="For a task with only a return, whether that was half of the model's own. Null if not known."
    )
    total_reward: float | None = Field(description="Its return.")


class Task(BaseModel):
    name: str | None = Field(description="What the model was trained to do.")
    metric: Metric = Field(description="What an episode is judged by: `success` or `return`.")
    episodes: list[Episode] = Field(description="The last ten, oldest first. Empty if nothing publishes their ends.")


class Results:
    """One thread may note while others read. `trained_return` is the model's score, if that is a return."""

    def __init__(self, task: str | None = None, trained_return: float | None = None) -> None:
        self._task = task
        self._trained_return = trained_return
        self._ends: deque[EpisodeEvent] = deque(maxlen=KEPT_EPISODES)

    def note(self, event: EpisodeEvent) -> None:
        if self._ends and event.episode < self._ends[-1].episode:  # another run has begun
            self._ends.clear()
        if event.event == "end" and event not in self._ends:  # DDS repeats latched messages after a break
            self._ends.append(event)

    def task(self, simulated_metric: Metric | None) -> Task:
        metric = simulated_metric or ("success" if self._trained_return is None else "return")
        episodes = [
            Episode(episode=end.episode, success=self._succeeded(end, metric), total_reward=end.total_reward)
            for end in tuple(self._ends)
        ]
        return Task(name=self._task, metric=metric, episodes=episodes)

    def _succeeded(self, end: EpisodeEvent, metric: Metric) -> bool | None:
        if metric == "success":
            return end.success
        if end.total_reward is None or self._trained_return is None or self._trained_return <= 0:
            return None
        return end.total_reward >= FAILS_BELOW * self._trained_return
