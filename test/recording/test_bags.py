from contextlib import closing

import numpy as np
import pytest
import yaml
import zstandard
from rosbags import rosbag2

from movie_ros import ConfigError
from movie_ros.recording.bags import BagWriter, read_bag, require_fresh, typestore
from movie_ros.recording.episodes import Description, begin_folder, read_episodes
from movie_ros.recording.playback import APPLIED, EPISODE, IMAGE, STATE, TYPES, marked_runs, read_transitions
from movie_ros.recording.results import EpisodeEvent
from sim_bridge import evaluate
from sim_bridge.shifts import DEMO_KNOCK
from support import PERIOD_NS, assert_refused, run_command, teacher_episodes


def messages_of(episodes, marks=None, namespace=""):
    """(topic, stamp, bytes), as the nodes would send them."""
    types, stamp_ns = typestore().types, 10**9

    def sent(name, *fields):
        stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
        header = [] if name == EPISODE else [types["std_msgs/msg/Header"](stamp, "")]
        return (
            f"{namespace}/{name}",
            stamp_ns,
            bytes(typestore().serialize_cdr(types[TYPES[name]](*header, *fields), TYPES[name])),
        )

    def marked(event, success=None):
        return sent(
            EPISODE,
            EpisodeEvent(episode=0, event=event, stamp_ns=stamp_ns, shift="", success=success).model_dump_json(),
        )

    for number, episode in enumerate(episodes):
        stamp_ns += 4 * PERIOD_NS
        yield from [marked("start")] if marks else []
        for image, state, action in zip(
            episode.images, episode.robot_states, [*episode.actions, np.zeros(2, "f")], strict=True
        ):
            stamp_ns += PERIOD_NS
            yield sent(IMAGE, 84, 84, "rgb8", 0, 252, image.ravel())
            yield sent(STATE, ["tcp_x", "tcp_y"], state.astype(float), np.zeros(0), np.zeros(0))
            yield sent(APPLIED, action, np.zeros(0, np.int32))
        yield from [marked(*marks[number])] if marks else []


def our_bag(folder, messages):
    messages = list(messages)
    types = {topic: TYPES[next(name for name in TYPES if topic.endswith(name))] for topic, *_ in messages}
    with closing(BagWriter(folder, types)) as bag:
        for message in messages:
            bag.write(*message)
    return folder


@pytest.fixture(scope="module")
def episodes():
    return teacher_episodes("xarm-reach", "none", range(3))


def transitions(bag, model, **options):
    return list(read_transitions(bag, model.config.observation, model.config.action, **options))


def test_another_reader_opens_our_bag_and_a_second_one_never_replaces_it(episodes, tmp_path):
    sent = list(messages_of(episodes[:1]))
    with rosbag2.Reader(our_bag(tmp_path / "ré cord", sent)) as reader:
        found = [(connection.topic, stamp_ns, bytes(content)) for connection, stamp_ns, content in reader.messages()]
        assert (sorted(found), reader.message_count) == (sorted(sent), len(sent))
    with pytest.raises(ConfigError, match="already holds a recording"):
        require_fresh(tmp_path / "ré cord")
    our_bag(tmp_path / "ré cord", sent)  # as a respawned recorder does
    assert list(read_bag(tmp_path / "ré cord")).count((sent[0][0], sent[0][2])) == 2


@pytest.mark.parametrize("storage", rosbag2.StoragePlugin)
def test_another_writers_bag_gives_the_same_transitions(storage, episodes, reach_model, tmp_path):
    with rosbag2.Writer(tmp_path / "a b", version=8, storage_plugin=storage) as writer:
        links = {
            f"/cell/{name}": writer.add_connection(f"/cell/{name}", kind, typestore=typestore())
            for name, kind in TYPES.items()
        }
        for topic, *rest in messages_of(episodes[:1], namespace="/cell"):
            writer.write(links[topic], *rest)
    for found, expected in zip(transitions(tmp_path / "a b", reach_model), episodes[0].transitions(1), strict=True):
        assert (found.after.stack == expected.after.stack).all()
        assert [*found.action, *found.before.state] == pytest.approx([*expected.action, *expected.before.state])


def test_a_bag_cut_anywhere_is_read_up_to_its_last_second_and_damage_is_named(episodes, tmp_path):
    sent = [(topic, content) for topic, _, content in messages_of(episodes)]
    whole, cut = (
        next(our_bag(tmp_path / "bag", messages_of(episodes)).glob("*.mcap")).read_bytes(),
        tmp_path / "cut.mcap",
    )
    for length in np.random.default_rng(0).integers(len(whole) // 4, len(whole), 12):
        cut.write_bytes(whole[:length])
        found = list(read_bag(cut))
        assert found == sent[: len(found)]
        assert len(found) > len(sent) * length / len(whole) - 3 * 25
    cut.write_bytes(whole[:900_000] + bytes(50) + whole[900_050:])
    with pytest.raises(ConfigError, match="damaged near byte"):
        list(read_bag(cut))


def test_marks_turn_a_bag_into_episodes(episodes, reach_model, tmp_path):
    config = reach_model.config
    begin_folder(tmp_path, Description(task="mine", observation=config.observation, action=config.action))
    our_bag(tmp_path / "bag_000", messages_of(episodes, [("end", True), ("discard",), ("end", False)]))
    found = read_episodes(tmp_path, config.observation, config.action, marked=True)
    assert [one.success.sum() for one in found] == [1, 0]
    assert (found[1].images == episodes[2].images).all()
    np.testing.assert_allclose(found[1].actions, episodes[2].actions, atol=1e-6)


def test_a_bag_that_does_not_suit_says_why(episodes, reach_model, tmp_path):
    with pytest.raises(ConfigError, match="lacks robot/applied_action"):
        transitions(
            our_bag(tmp_path / "a", (one for one in messages_of(episodes) if APPLIED not in one[0])), reach_model
        )
    both = our_bag(tmp_path / "b", [*messages_of(episodes[:1], namespace="/left"), *messages_of(episodes)])
    with pytest.raises(ConfigError, match=r"/left and /\. Choose with --namespace"):
        transitions(both, reach_model)
    assert [len(transitions(both, reach_model, namespace=name)) for name in ("left", "/")] == [50, 150]
    assert_refused(run_command("replay", tmp_path, "--task=xarm-reach", f"--memory={tmp_path}/m"), "no .mcap or .db3")


@pytest.mark.slow
def test_what_replay_learns_brings_the_arm_back(tmp_path):
    bag, memory = (
        our_bag(tmp_path / "bag", messages_of(teacher_episodes("xarm-reach", DEMO_KNOCK, range(5)))),
        tmp_path / "m",
    )
    done = run_command("replay", bag, "--task=xarm-reach", f"--memory={memory}")
    assert (done.returncode, "recovered" in done.stdout) == (0, True), done.stderr
    assert evaluate("xarm-reach", shift=DEMO_KNOCK, method="warm", episodes=3, seed=5, memory=memory).score == 1


def split_bag(folder, episodes):
    """Four parts, as `ros2 bag record --max-bag-size` leaves them."""
    sent = list(messages_of(episodes))
    for number in range(4):
        our_bag(folder, sent[number * len(sent) // 4 : (number + 1) * len(sent) // 4])
    return sorted(folder.glob("*.mcap"))


def test_compressed_parts_are_read_once_with_the_plain_last_one(episodes, reach_model, tmp_path):
    parts = split_bag(tmp_path / "bag", episodes)
    for part in parts[:3]:
        part.with_suffix(".mcap.zstd").write_bytes(zstandard.compress(part.read_bytes()))
    for part in parts[1:3]:  # playing has left the first beside its twin
        part.unlink()
    notes = []
    assert (len(transitions(tmp_path / "bag", reach_model, note=notes.append)), notes) == (150, [])


@pytest.mark.parametrize("storage", rosbag2.StoragePlugin)
@pytest.mark.parametrize("mode", [rosbag2.CompressionMode.FILE, rosbag2.CompressionMode.MESSAGE])
def test_another_writers_compressed_bag_is_read_whole(storage, mode, episodes, reach_model, tmp_path):
    writer = rosbag2.Writer(tmp_path / "bag", version=8, storage_plugin=storage)
    writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        links = {f"/{name}": writer.add_connection(f"/{name}", TYPES[name], typestore=typestore()) for name in TYPES}
        for topic, *rest in messages_of(episodes[:1]):
            writer.write(links[topic], *rest)
    notes = []
    assert (len(transitions(tmp_path / "bag", reach_model, note=notes.append)), notes) == (50, [])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda part: part.unlink(), "lacks bag_1.mcap"),
        (lambda part: part.rename(part.with_suffix(".mcap.gz")), "bag_1.mcap.gz. Only"),
        (lambda part: part.write_bytes(b""), "bag_1.mcap is damaged"),
        (lambda part: part.rename(part.with_suffix(".mcap.zstd")), "Cannot read"),
        (lambda part: part.write_bytes(part.read_bytes()[: part.stat().st_size // 2]), "bag_1.mcap is cut short"),
    ],
)
def test_a_part_that_cannot_be_used_is_named_and_the_others_are_read(spoil, words, episodes, reach_model, tmp_path):
    parts = split_bag(tmp_path / "bag", episodes)
    index = {"rosbag2_bagfile_information": {"relative_file_paths": [part.name for part in parts]}}
    (tmp_path / "bag/metadata.yaml").write_text(yaml.safe_dump(index))
    spoil(parts[1])
    notes = []
    assert 105 < len(transitions(tmp_path / "bag", reach_model, note=notes.append)) < 150
    assert words in " ".join(notes)


def test_frames_and_episodes_that_are_left_out_are_counted(episodes, reach_model, tmp_path):
    sent = list(messages_of(episodes, [("end", True), ("discard",), ("end", True)]))
    del sent[1 + 3 * 10 : 1 + 3 * 15], sent[1 + 3 * 11 : 1 + 3 * 16]  # two gaps, with one frame between
    notes, config = [], reach_model.config
    runs = list(marked_runs(our_bag(tmp_path / "bag", sent), config.observation, config.action, notes.append))
    assert [len(run) for run, _ in runs] == [29, 50]
    for words in ("1 of 143 frames", "1 episodes that were discarded", "first 9 steps of episode 0"):
        assert words in " ".join(notes)


def test_a_latched_topic_is_recorded_as_latched(tmp_path):
    BagWriter(tmp_path / "bag", {f"/{name}": TYPES[name] for name in (IMAGE, EPISODE)}, [f"/{EPISODE}"]).close()
    with rosbag2.Reader(tmp_path / "bag") as reader:
        offered = {one.topic: one.ext.offered_qos_profiles[0].durability.name for one in reader.connections}
    assert offered == {f"/{IMAGE}": "VOLATILE", f"/{EPISODE}": "TRANSIENT_LOCAL"}
