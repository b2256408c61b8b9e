"""`movie-ros list`."""

import json
from typing import Annotated

import typer

from movie_ros.adaptation.settings import METHODS
from movie_ros.cli import upper
from movie_ros.model.catalog import shipped_models


def list_names(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """List the tasks, shipped models, named shifts and methods."""
    names = {
        "tasks": list(upper.TASKS),
        "models": list(shipped_models()),
        "shifts": list(upper.SHIFTS),
        "methods": list(METHODS),
    }
    print(json.dumps(names) if as_json else "\n".join(f"{kind}: {', '.join(names[kind])}" for kind in names))
