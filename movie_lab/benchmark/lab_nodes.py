"""A real cell's video and tool poses, played as the camera and the robot to the real nodes."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from sensor_msgs.msg import Image

from movie_lab.benchmark.lab_episodes import LATER_EPISODES, TRAINING_EPISODES, lab_episode
from movie_lab.benchmark.view_accuracy import colour_distance
from movie_ros import graph
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.core.frames import RESET_GAP_PERIODS
from movie_ros.core.reports import MODEL_CAMERA, AdaptationReport, CameraReport, CorrectorReport, PolicyReport
from movie_ros.model.catalog import read_config
from movie_ros.model.config import ModelConfig
from movie_ros.recording.episodes import Episode
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner

SOURCE = messages.Topic("driver/image_raw", Image)
CELL = {
    "camera": {"source": SOURCE.name, "reliable": True, "skip_frames": 0},
    "arm": {"driver": "servo", "low_m": [0.2, -0.3, 0.05], "high_m": [0.6, 0.3, 0.5], "home_m": [0.4, 0.0, 0.3]},
}
START_PATIENCE_S = 120.0


class Player:
    """Stands for the camera's driver and for the robot node. The policy's actions go nowhere."""

    def __init__(self, observer: Observer, config: ModelConfig) -> None:
        self._observer = observer
        self._config = config
        topics = SOURCE, messages.ROBOT_STATE, messages.APPLIED_ACTION
        self._camera, self._states, self._applied = (
            observer.node.create_publisher(topic.message_type, topic.name, topic.qos()) for topic in topics
        )
        self._seen: list[Frame] = []
        observer.subscribe(messages.POLICY_IMAGE, lambda message: self._seen.append(messages.frame_of(message)))
        self._await_nodes()
        self._first_ns = time.time_ns()
        self._first_s = time.monotonic()
        self._steps = 0

    def play(self, episode: Episode) -> dict[str, Any]:
        """Returns what the nodes said, and under `seen` the pictures that the policy's encoder was given."""
        board = self._observer.board
        action = self._config.action
        names = self._config.observation.state_names
        self._seen = []
        states = []
        self._steps += RESET_GAP_PERIODS
        actions = np.vstack([episode.actions, np.zeros_like(episode.actions[:1])])
        for picture, state, applied in zip(episode.images, episode.robot_states, actions, strict=True):
            self._observer.spin_until(self._first_s + self._steps * action.period_s)
            stamped = messages.header(self._first_ns + self._steps * action.period_ns)
            self._states.publish(messages.state_message(names, state, stamped))
            self._applied.publish(messages.action_message(applied, stamped))
            self._camera.publish(messages.image_message(picture, stamped))
            self._steps += 1
            learner = board.latest(AdaptationReport)
            states.append(learner.state if learner else "silent")
        policy = board.latest(PolicyReport)
        view = board.latest(CorrectorReport, MODEL_CAMERA)
        return {
            "state": states[-1],
            "share_in_state": round(states.count(states[-1]) / len(states), 2),
            "loss": learner and learner.loss and round(learner.loss, 1),
            "swaps": policy and policy.swaps,
            "view": view and view.state,
            "seen": self._seen,
        }

    def _await_nodes(self) -> None:
        board = self._observer.board
        deadline_s = time.monotonic() + START_PATIENCE_S
        while not (
            board.latest(CameraReport)
            and board.latest(PolicyReport)
            and (learner := board.latest(AdaptationReport))
            and learner.state != "starting"
            and all(publisher.get_subscription_count() for publisher in (self._camera, self._states, self._applied))
        ):
            if time.monotonic() > deadline_s:
                raise ConfigError("The nodes did not start.")
            self._observer.spin_once()


@contextmanager
def playing(model: Path, **arguments: object) -> Iterator[Player]:
    """`robot.launch.py` with these further arguments, less its robot node."""
    with tempfile.TemporaryDirectory() as folder:
        cell = Path(folder, "cell.yaml")
        cell.write_text(yaml.safe_dump(CELL))
        own = {"model": str(model), "cell": str(cell), "data_dir": folder, "port": 0, "domain": "private"}
        built = graph.build("robot.launch.py", {**own, **arguments})
        built = replace(built, nodes=[node for node in built.nodes if node.name != "robot"])
        with closing(Observer(built)) as observer, Runner(built):
            yield Player(observer, read_config(model))


def main_job(footage: Path, model: Path) -> dict[str, Any]:
    """The lab's later episodes in a row, under `live` with and without the model's reference."""
    training = [frame for number in TRAINING_EPISODES for frame in lab_episode(footage, number).images]
    figures: dict[str, Any] = {}
    for name, reference in (("live", ""), ("live without a reference", "none")):
        with playing(model, reference=reference) as player:
            figures[name] = {f"lab {number}": player.play(lab_episode(footage, number)) for number in LATER_EPISODES}
        for episode in figures[name].values():
            episode["colour_distance"] = round(colour_distance(episode.pop("seen"), training), 1)
    return figures
