"""The formats in which users store their work, and the one place where an older version becomes today's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from movie_ros.core.errors import ConfigError, MovieRosError

Fields = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """To change a format, append a migration: the first turns version 1's fields into version 2's, and so on."""

    migrations: tuple[Callable[[Fields], Fields], ...] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def migrated(self, fields: object, source: str, error_type: type[MovieRosError] = ConfigError) -> Fields:
        """`fields` as this release would have written them. `source` names them in an error."""
        found = fields.get("format_version") if isinstance(fields, dict) else None
        if not isinstance(fields, dict) or isinstance(found, bool) or found not in range(1, self.version + 1):
            readable = f"1 to {self.version}" if self.migrations else "1"
            advice = " Write it as a number, with no quotes." if isinstance(found, str) else ""
            raise error_type(f"{source}: format_version is {found!r}, and this release reads {readable}.{advice}")
        for migrate in self.migrations[int(fields["format_version"]) - 1 :]:
            fields = migrate(fields)
        return {**fields, "format_version": self.version}


MODEL = Format()  # a migration must keep the model's hash, by which saved adaptations name it
WEIGHTS = Format()
EPISODES = Format()  # also describes a bag
REFERENCE = Format()
RESULT = Format()
CELL = Format()
CAMERAS = Format()
