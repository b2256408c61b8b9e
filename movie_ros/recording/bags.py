"""rosbag2 files, written and read without ROS."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from movie_ros.core.errors import ConfigError, listed, tell_user
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.recording.bag_parts import Note, Record, plain_name, read_part

CHUNK_BYTES = 1 << 18  # about half a second of frames, which is all that a kill loses
METADATA_FILE = "metadata.yaml"
METADATA_VERSION = 5  # Humble's, which later releases read too
SUFFIXES = (".mcap", ".db3")
# The numbers of rmw's policies, which is how that version of the metadata names them.
KEEP_LAST = 1
RELIABLE = 1
TRANSIENT_LOCAL = 1
AUTOMATIC_LIVELINESS = 1
VOLATILE = 2


@cache
def typestore() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


def bag_files(path: Path) -> list[Path]:
    """Of a bag's folder in the order of their numbers, or the one file itself."""
    # Playing a compressed bag leaves a plain twin beside each part. That is the one kept.
    candidates = sorted(path.glob("[!.]*"), reverse=True) if path.is_dir() else [path]
    files = {Path(plain_name(file)): file for file in candidates if plain_name(file).endswith(SUFFIXES)}
    return [files[name] for name in sorted(files, key=lambda name: list(map(int, re.findall(r"\d+", name.stem))))]


def _offered_qos(*, latched: bool) -> str:
    """What `ros2 bag play` publishes with."""
    unspecified = ("deadline", "lifespan", "liveliness_lease_duration")
    profile = {
        "history": KEEP_LAST,
        "depth": 10,
        "reliability": RELIABLE,
        "durability": TRANSIENT_LOCAL if latched else VOLATILE,
        "liveliness": AUTOMATIC_LIVELINESS,
        **{name: {"sec": 0, "nsec": 0} for name in unspecified},
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False)


def require_fresh(folder: Path) -> None:
    if folder.is_dir() and bag_files(folder):
        raise ConfigError(f"{folder} already holds a recording. Name a new folder.")
    require_writable(folder / METADATA_FILE)


class BagWriter:
    """Adds one file to the folder, so a restarted recorder carries on beside what it had written."""

    def __init__(self, folder: Path, types_by_topic: Mapping[str, str], latched: Collection[str] = ()) -> None:
        require_writable(folder / METADATA_FILE)
        self._earlier_bytes = [file.stat().st_size for file in bag_files(folder)]
        self._folder = folder
        self._types = types_by_topic
        self._name = next(
            name for number in count() if not (folder / (name := f"{folder.name}_{number}.mcap")).exists()
        )
        # It would leave out the new file. `ros2 bag reindex` makes one for them all.
        (folder / METADATA_FILE).unlink(missing_ok=True)
        self._file = (folder / self._name).open("xb")
        self._writer = Writer(self._file, CHUNK_BYTES)
        self._writer.start("ros2", "movie_ros")
        self._channels: dict[str, int] = {}
        self._qos = {topic: _offered_qos(latched=topic in latched) for topic in types_by_topic}
        for topic, type_name in types_by_topic.items():
            definition, _ = typestore().generate_msgdef(type_name, ros_version=2)
            schema = self._writer.register_schema(type_name, "ros2msg", definition.encode())
            metadata = {"offered_qos_profiles": self._qos[topic]}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, metadata)
        self._counts: Counter[str] = Counter()
        self._first_ns = 0
        self._last_ns = 0

    @property
    def size_bytes(self) -> int:
        return sum(self._earlier_bytes) + self._file.tell()

    def write(self, topic: str, now_ns: int, content: bytes) -> None:
        self._writer.add_message(self._channels[topic], now_ns, content, now_ns)
        self._file.flush()
        self._counts[topic] += 1
        self._first_ns = min(self._first_ns or now_ns, now_ns)
        self._last_ns = max(self._last_ns, now_ns)

    def close(self) -> None:
        with self._file:
            self._writer.finish()
        if self._earlier_bytes:
            return
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first_ns},
            "duration": {"nanoseconds": self._last_ns - self._first_ns},
            "message_count": self._counts.total(),
        }
        topics = [
            {
                "topic_metadata": {
                    "name": name,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": self._qos[name],
                },
                "message_count": self._counts[name],
            }
            for name, kind in self._types.items()
        ]
        information = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **span,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **span}],
        }
        text = yaml.safe_dump({"rosbag2_bagfile_information": information}, sort_keys=False)
        write_atomically(self._folder / METADATA_FILE, text.encode())


def read_bag(path: Path, note: Note = tell_user) -> Iterator[tuple[str, bytes]]:
    """Each message's topic and bytes."""
    return ((topic, content) for topic, _, content in read_typed_bag(path, note))


def read_typed_bag(path: Path, note: Note = tell_user) -> Iterator[Record]:
    """Each message's topic, type and bytes. `note` is told of each part that is not read whole."""
    if not (files := bag_files(path)):
        raise ConfigError(f"{path} holds no .mcap or .db3 file, plain or as .zstd. Name a ROS 2 bag's folder.")
    if path.is_dir():
        for line in _unread_parts(path, files):
            note(line)
    damaged = 0
    for file in files:
        try:
            yield from read_part(file, note)
        except ConfigError as error:
            damaged += 1
            if damaged == len(files):
                raise
            note(f"{error} The rest of that part is left out.")


def _unread_parts(folder: Path, files: list[Path]) -> Iterator[str]:
    read = {plain_name(file) for file in files}
    if missing := [name for name in _listed_parts(folder) if name not in read]:
        yield f"{folder} lacks {listed(missing)}, which its {METADATA_FILE} lists. The other parts are read."
    others = (file for file in sorted(folder.glob("[!.]*")) if plain_name(file) not in read)
    if unknown := [file.name for file in others if {*SUFFIXES, ".bag"}.intersection(file.suffixes)]:
        yield f"Left out of {folder}: {listed(unknown)}. Only .mcap and .db3 files are read, plain or as .zstd."


def _listed_parts(folder: Path) -> list[str]:
    """The index is not needed to read a bag, and a killed recorder leaves none."""
    try:
        information = yaml.safe_load((folder / METADATA_FILE).read_bytes())["rosbag2_bagfile_information"]
        return [plain_name(Path(name)) for name in information["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
