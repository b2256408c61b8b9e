"""Finds reported results that were made by another model than the one that ships."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from movie_ros.model.catalog import PREPARATION_FILE
from movie_ros.model.folder import load_model

# These sets train models of their own, and their pages say so.
OWN_MODELS = (
    "appearance",
    "marked_jobs",
    "recorded",
    "refitted_dynamics",
    "shortcuts",
    "vigmo_from_pixels",
)
PLAIN_MODELS = (
    "frozen_3d",
    "learning_3d",
    "movie",
    "movie_ablations",
    "movie_collapse",
    "movie_from_pixels",
    "movie_in_full",
    "movie_tuning",
    "plain",
    "turned",
    "turned_corrected",
)
# By where a result is, the folder of the model that must have made it. The first that fits holds.
MODEL_FOLDERS = {
    **dict.fromkeys(PLAIN_MODELS, "{models}/plain/{task}"),
    **dict.fromkeys(("keep_out", "own_cell"), "{results}/own_cell/{task}/model"),
    "combined/full": "{models}/any_light/{task}",
    ".": "{models}/{task}",
}


def outdated_results(results: Path, models: Path) -> Iterator[str]:
    """A sentence for each. Files that name no model, such as the corrector's, are passed over."""
    for path in sorted(results.rglob("*.json")):
        relative = path.relative_to(results)
        fields = json.loads(path.read_bytes())
        if "model_hash" not in fields or any(relative.is_relative_to(name) for name in OWN_MODELS):
            continue
        pattern = next(pattern for place, pattern in MODEL_FOLDERS.items() if relative.is_relative_to(place))
        folder = Path(pattern.format(models=models, results=results, task=fields["task"]))
        model_hash, preparation_hash = _hashes(folder)
        if fields["model_hash"] != model_hash:
            yield f"{path} was made by another model than {folder}."
        elif fields.get("settings", {}).get("preparation_sha256", preparation_hash) != preparation_hash:
            yield f"{path} was made with another preparation than that of {folder}."


@cache
def _hashes(folder: Path) -> tuple[str, str | None]:
    model = load_model(folder)
    return model.base_hash(), model.config.sha256.get(PREPARATION_FILE)
