"""One file of a rosbag2: MCAP or SQLite, plain, compressed whole or compressed message by message."""

import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from movie_ros.core.errors import ConfigError

Record = tuple[str, str, bytes]  # a message's topic, type and bytes
Note = Callable[[str], None]

MAX_RECORD_BYTES = 256 << 20
COMPRESSED_SUFFIX = ".zstd"


def plain_name(file: Path) -> str:
    return file.name.removesuffix(COMPRESSED_SUFFIX)


def read_part(file: Path, note: Note) -> Iterator[Record]:
    """One that a kill cut short is read to its end."""
    try:
        with ExitStack() as cleanup:
            plain = file
            if file.suffix == COMPRESSED_SUFFIX:
                plain = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), plain_name(file))
                _decompress(file, plain)
            records = _read_mcap(plain, file, note) if plain.suffix == ".mcap" else _read_sqlite(plain)
            for topic, type_name, content in records:
                yield topic, type_name, _plain_message(content)
    except (OSError, sqlite3.Error, zstandard.ZstdError) as error:
        raise ConfigError(f"Cannot read {file}: {error}.") from None


def _decompress(file: Path, plain: Path) -> None:
    with zstandard.open(file) as compressed, plain.open("wb") as out:
        shutil.copyfileobj(compressed, out)


def _plain_message(content: bytes) -> bytes:
    """CDR begins with a zero, so it is never taken for Zstandard."""
    if not content.startswith(zstandard.FRAME_HEADER):
        return content
    if zstandard.frame_content_size(content) > MAX_RECORD_BYTES:
        raise zstandard.ZstdError(f"a message is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
    return zstandard.decompress(content, MAX_RECORD_BYTES)


def _read_mcap(path: Path, name: Path, note: Note) -> Iterator[Record]:
    types: dict[int, str] = {}
    topics: dict[int, tuple[str, str]] = {}
    size = path.stat().st_size
    with path.open("rb") as file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, Schema):
                    types[record.id] = record.name
                elif isinstance(record, Channel):
                    topics[record.id] = record.topic, types.get(record.schema_id, "")
                elif isinstance(record, Message) and file.tell() < size:  # the very last may be cut short
                    yield (*topics[record.channel_id], record.data)
        except (McapError, struct.error, zstandard.ZstdError, ValueError, KeyError) as error:
            if file.tell() < size or not topics:
                raise ConfigError(f"{name} is damaged near byte {file.tell()} ({error}). Try `mcap recover`.") from None
            note(f"{name} is cut short, as by a recorder that was killed. It is read up to there.")


def _read_sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        yield from database.execute(
            "SELECT name, type, data FROM messages JOIN topics ON topics.id = topic_id ORDER BY timestamp"
        )
