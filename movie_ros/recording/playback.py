"""A bag of our topics, as transitions and as marked episodes."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from rosbags.serde import SerdeError

from movie_ros.camera.decoding import decode_raw
from movie_ros.camera.resize import fitted
from movie_ros.core.errors import ConfigError, FrameError, tell_user
from movie_ros.core.frames import BOUNDARY_PERIODS
from movie_ros.core.pairing import Observation, Pairing, Transition
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.recording.bag_parts import Note
from movie_ros.recording.bags import read_bag, typestore
from movie_ros.recording.results import EpisodeEvent

IMAGE = "camera/image"
STATE = "robot/state"
APPLIED = "robot/applied_action"
COMMANDED = "policy/action"
EPISODE = "episode"
TYPES = {
    IMAGE: "sensor_msgs/msg/Image",
    STATE: "sensor_msgs/msg/JointState",
    APPLIED: "sensor_msgs/msg/Joy",
    COMMANDED: "sensor_msgs/msg/Joy",
    EPISODE: "std_msgs/msg/String",
}


def topic_messages(bag: Path, names: tuple[str, ...], namespace: str | None, note: Note) -> Iterator[tuple[str, Any]]:
    wanted = None if namespace is None else "/".join(["", *filter(None, namespace.split("/"))])
    found = wanted
    for topic, content in read_bag(bag, note):
        for name in (name for name in names if topic.endswith(f"/{name}")):
            place = topic.removesuffix(f"/{name}")
            found = place if found is None else found
            if place == found:
                try:
                    yield name, typestore().deserialize_cdr(content, TYPES[name])
                except SerdeError:
                    raise ConfigError(f"{bag}: {topic} is not a {TYPES[name]}.") from None
            elif wanted is None:
                raise ConfigError(f"{bag} holds robots in {found or '/'} and {place or '/'}. Choose with --namespace.")


def stamp_ns_of(message: Any) -> int:
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)


def read_transitions(
    bag: Path, observation: ObservationSpec, action: ActionSpec, namespace: str | None = None, note: Note = tell_user
) -> Iterator[Transition]:
    """Paired as the adaptation node pairs them. `note` is told of what could not be used."""
    pairing = Pairing(observation, action)
    heard = Counter[str]()
    used_frames = 0
    last = None
    for name, message in topic_messages(bag, (IMAGE, STATE, APPLIED), namespace, note):
        heard[name] += 1
        stamp_ns = stamp_ns_of(message)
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
            used_frames += 1 if transition.before is last else 2
            last = transition.after
            yield transition
    needed = (IMAGE, APPLIED, STATE) if observation.state else (IMAGE, APPLIED)
    if missing := [name for name in needed if name not in heard]:
        raise ConfigError(f"{bag} lacks {' and '.join(missing)}. Record them while our camera and robot nodes run.")
    if not used_frames:
        raise ConfigError(
            f"{bag} has no two frames {action.period_s} s apart with a known action. Is it for this model?"
        )
    if unused := heard[IMAGE] - used_frames:
        note(
            f"{bag}: left out {unused} of {heard[IMAGE]} frames. Each needs the robot's state and applied action at "
            f"its time, and another frame {action.period_s} s away."
        )


def marked_runs(
    bag: Path, observation: ObservationSpec, action: ActionSpec, note: Note = tell_user
) -> Iterator[tuple[list[Transition], bool | None]]:
    """Each marked episode's last unbroken run, and whether it succeeded. Without any marks, every unbroken run."""
    try:
        marks = topic_messages(bag, (EPISODE,), None, lambda _: None)  # the second reading tells of the bag's faults
        events = [EpisodeEvent.model_validate_json(message.data) for _, message in marks]
    except ValidationError:
        raise ConfigError(f"{bag}: {EPISODE} holds something other than our marks.") from None
    marked = [
        (start.stamp_ns, end.stamp_ns, end.success)
        for start, end in pairwise(events)
        if (start.event, end.event) == ("start", "end")
    ]
    runs: list[list[Transition]] = []
    for transition in read_transitions(bag, observation, action, note=note):
        if not (runs and runs[-1][-1].after is transition.before):
            runs.append([])
        runs[-1].append(transition)
    if not events:
        yield from ((run, None) for run in runs)
    if unended := sum(event.event == "start" for event in events) - len(marked):
        note(f"{bag}: left out {unended} episodes that were discarded or never ended.")
    for number, (start_ns, end_ns, success) in enumerate(marked):
        parts = [part for run in runs if (part := [one for one in run if start_ns <= one.before.stamp_ns < end_ns])]
        if not parts:
            note(f"{bag}: left out episode {number}, which has no usable frames.")
            continue
        parts = _bridged(parts, action.period_ns)
        if before_gap := sum(map(len, parts[:-1])):
            note(f"{bag}: left out the first {before_gap} steps of episode {number}, which a gap cuts from its end.")
        yield parts[-1], success


def _bridged(parts: list[list[Transition]], period_ns: int) -> list[list[Transition]]:
    """Joined across each gap that is too short for a boundary. A lost frame is stood in for by the one before."""
    joined = parts[:1]
    for part in parts[1:]:
        last = joined[-1][-1]
        start = last.after
        end = part[0].before
        periods = (end.stamp_ns - start.stamp_ns) / period_ns
        if not 0 < periods < BOUNDARY_PERIODS:
            joined.append(part)
            continue
        middle = Observation(start.stack, (start.state + end.state) / 2, (start.stamp_ns + end.stamp_ns) // 2)
        action = (last.action + part[0].action) / 2
        ends = pairwise([start, middle, end] if round(periods) == 2 else [start, end])
        joined[-1] += [*(Transition(before, action, after) for before, after in ends), *part]
    return joined
