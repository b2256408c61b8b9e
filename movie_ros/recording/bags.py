"""rosbag2 files, written and read without ROS."""

import re
import sqlite3
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from movie_ros.core.errors import ConfigError
from movie_ros.core.files import require_writable, write_atomically

CHUNK_BYTES = 1 << 18  # about half a second of frames, which is all that a kill loses
MAX_RECORD_BYTES = 256 << 20
METADATA_FILE = "metadata.yaml"
METADATA_VERSION = 5  # Humble's, which later releases read too
SUFFIXES = (".mcap", ".db3")


@cache
def typestore() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


def bag_files(path: Path) -> list[Path]:
    """Of a bag's folder in the order of their numbers, or the one file itself."""
    files = [file for file in (path.glob("[!.]*") if path.is_dir() else [path]) if file.suffix in SUFFIXES]
    return sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])


def require_fresh(folder: Path) -> None:
    if folder.is_dir() and bag_files(folder):
        raise ConfigError(f"{folder} already holds a recording. Name a new folder.")
    require_writable(folder / METADATA_FILE)


class BagWriter:
    """Adds one file to the folder, so a restarted recorder carries on beside what it had written."""

    def __init__(self, folder: Path, types_by_topic: Mapping[str, str]) -> None:
        require_writable(folder / METADATA_FILE)
        self._earlier_bytes = [file.stat().st_size for file in bag_files(folder)]
        self._folder, self._types = folder, types_by_topic
        self._name = next(
            name for number in count() if not (folder / (name := f"{folder.name}_{number}.mcap")).exists()
        )
        # It would leave out the new file. `ros2 bag reindex` makes one for them all.
        (folder / METADATA_FILE).unlink(missing_ok=True)
        self._file = (folder / self._name).open("xb")
        self._writer = Writer(self._file, CHUNK_BYTES)
        self._writer.start("ros2", "movie_ros")
        self._channels: dict[str, int] = {}
        for topic, type_name in types_by_topic.items():
            definition, _ = typestore().generate_msgdef(type_name, ros_version=2)
            schema = self._writer.register_schema(type_name, "ros2msg", definition.encode())
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        self._counts: Counter[str] = Counter()
        self._first_ns = self._last_ns = 0

    @property
    def size_bytes(self) -> int:
        return sum(self._earlier_bytes) + self._file.tell()

    def write(self, topic: str, now_ns: int, content: bytes) -> None:
        self._writer.add_message(self._channels[topic], now_ns, content, now_ns)
        self._file.flush()
        self._counts[topic] += 1
        self._first_ns, self._last_ns = min(self._first_ns or now_ns, now_ns), max(self._last_ns, now_ns)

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
                    "offered_qos_profiles": "",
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


def read_bag(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each message's topic and bytes, in the order of recording. A file that a kill cut short is read to its end."""
    if not (files := bag_files(path)):
        raise ConfigError(f"{path} holds no .mcap or .db3 file. Name a bag's folder; decompress a .zstd file first.")
    for file in files:
        try:
            yield from _read_mcap(file) if file.suffix == ".mcap" else _read_sqlite(file)
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(f"Cannot read {file}: {error}.") from None


def _read_mcap(path: Path) -> Iterator[tuple[str, bytes]]:
    topics: dict[int, str] = {}
    size = path.stat().st_size
    with path.open("rb") as file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Message) and file.tell() < size:  # the very last may be cut short
                    yield topics[record.channel_id], record.data
        except (McapError, struct.error, zstandard.ZstdError, ValueError, KeyError) as error:
            if file.tell() < size or not topics:
                raise ConfigError(f"{path} is damaged near byte {file.tell()} ({error}). Try `mcap recover`.") from None


def _read_sqlite(path: Path) -> Iterator[tuple[str, bytes]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        yield from database.execute(
            "SELECT name, data FROM messages JOIN topics ON topics.id = topic_id ORDER BY timestamp"
        )
