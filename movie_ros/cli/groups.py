"""Groups of commands that are named, as entry points are, and imported only when they are asked for."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

import typer
from typer.core import TyperGroup

from movie_ros.cli.arguments import with_checked_arguments

PLAIN: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}


class _NamedCommands(Mapping[str, Any]):
    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = targets

    def __getitem__(self, name: str) -> Any:
        app = target = pkgutil.resolve_name(self._targets[name])
        if not isinstance(target, typer.Typer):
            app = typer.Typer(**PLAIN)
            app.command(name)(with_checked_arguments(target))
        return typer.main.get_command(app)

    def __iter__(self) -> Iterator[str]:
        return iter(self._targets)

    def __len__(self) -> int:
        return len(self._targets)


def command_group(name: str, description: str, targets: Mapping[str, str]) -> typer.Typer:
    """`targets` gives each command's function, or a group within this one, as `module:name`."""

    class Group(TyperGroup):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self.commands = _NamedCommands(targets)  # type: ignore[assignment]  # nothing adds to it

    # Typer makes a group only of an app that has a callback or several commands.
    app = typer.Typer(name=name, cls=Group, help=description, no_args_is_help=True, **PLAIN)
    app.callback()(lambda: None)
    return app
