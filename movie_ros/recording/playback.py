"""A bag of our topics, as transitions and as marked episodes."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from rosbags.serde import SerdeError

from movie_ros.camera.decoding import decode_raw
from movie_ros.camera.resize import fitted
from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.core.pairing import Pairing, Transition
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.recording.bags import read_bag, typestore
from movie_ros.recording.results import EpisodeEvent

IMAGE, STATE, APPLIED, EPISODE = "camera/image", "robot/state", "robot/applied_action", "episode"
TYPES = {
    IMAGE: "sensor_msgs/msg/Image",
    STATE: "sensor_msgs/msg/JointState",
    APPLIED: "sensor_msgs/msg/Joy",
    EPISODE: "std_msgs/msg/String",
}


def _messages(bag: Path, names: tuple[str, ...], namespace: str | None) -> Iterator[tuple[str, Any]]:
    wanted = None if namespace is None else "/".join(["", *filter(None, namespace.split("/"))])
    found = wanted
    for topic, content in read_bag(bag):
        for name in (name for name in names if topic.endswith(f"/{name}")):
            place = topic.removesuffix(f"/{name}")
            found = place if found is None else found
            if place == found:
                try:
                    yield name, typestore().deserialize_cdr(content, TYPES[name])
                except SerdeError:
                    raise ConfigError(f"{bag}: {topic} is not an uncompressed {TYPES[name]}.") from None
            elif wanted is None:
                raise ConfigError(f"{bag} holds robots in {found or '/'} and {place or '/'}. Choose with --namespace.")


def read_transitions(
    bag: Path, observation: ObservationSpec, action: ActionSpec, namespace: str | None = None
) -> Iterator[Transition]:
    """Paired as the adaptation node pairs them."""
    pairing, heard, count = Pairing(observation, action), set(), 0
    for name, message in _messages(bag, (IMAGE, STATE, APPLIED), namespace):
        heard.add(name)
        stamp_ns = message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec
        if name == IMAGE:
            layout = message.width, message.height, message.step, message.encoding, message.is_bigendian
            try:
                pairing.add_frame(stamp_ns, fitted(decode_raw(message.data, *layout), observation))
            except FrameError as error:
                raise ConfigError(f"{bag}: {IMAGE}: {error}") from None
        elif name == STATE:
            values = dict(zip(message.name, message.position, strict=False))
            if missing := [channel for channel in observation.state_names if channel not in values]:
                raise ConfigError(f"{bag}: {STATE} lacks {missing[0]!r}, which the model needs.")
            pairing.states.add(stamp_ns, np.array([values[channel] for channel in observation.state_names], np.float32))
        elif len(message.axes) == action.size:
            pairing.applied_actions.add(stamp_ns, np.array(message.axes, np.float32))
        else:
            raise ConfigError(f"{bag}: {APPLIED} has {len(message.axes)} axes, and the model has {action.size}.")
        for transition in pairing.transitions():
            count += 1
            yield transition
    if missing := [name for name in (IMAGE, APPLIED, *[STATE] * bool(observation.state)) if name not in heard]:
        raise ConfigError(f"{bag} lacks {' and '.join(missing)}. Record them while our camera and robot nodes run.")
    if not count:
        raise ConfigError(
            f"{bag} has no two frames {action.period_s} s apart with a known action. Is it for this model?"
        )


def marked_runs(
    bag: Path, observation: ObservationSpec, action: ActionSpec
) -> Iterator[tuple[list[Transition], bool | None]]:
    """Each marked episode's last unbroken run, and whether it succeeded. Without any marks, every unbroken run."""
    try:
        events = [EpisodeEvent.model_validate_json(message.data) for _, message in _messages(bag, (EPISODE,), None)]
    except ValidationError:
        raise ConfigError(f"{bag}: {EPISODE} holds something other than our marks.") from None
    marked = [
        (start.stamp_ns, end.stamp_ns, end.success)
        for start, end in pairwise(events)
        if (start.event, end.event) == ("start", "end")
    ]
    runs: list[list[Transition]] = []
    for transition in read_transitions(bag, observation, action):
        if not (runs and runs[-1][-1].after is transition.before):
            runs.append([])
        runs[-1].append(transition)
    if not events:
        yield from ((run, None) for run in runs)
    for start_ns, end_ns, success in marked:
        parts = ([step for step in run if start_ns <= step.before.stamp_ns < end_ns] for run in reversed(runs))
        if last := next(filter(None, parts), None):
            yield last, success
