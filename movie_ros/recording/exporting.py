"""From a model folder and a saved adaptation to a folder of ONNX files."""

from collections.abc import Mapping
from pathlib import Path

from movie_ros.adaptation.settings import resolve_settings
from movie_ros.control.export import FILES, export
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.files import claimed
from movie_ros.model.catalog import model_files
from movie_ros.model.folder import load_model
from movie_ros.model.weights import Packet, read_packet


def export_files(
    model_folder: Path, memory: Path | None, overrides: Mapping[str, object], out: Path, *, overwrite: bool
) -> list[Path]:
    """`overrides` change the planner. Returns the files that it wrote."""
    model = load_model(model_folder)
    planner = resolve_settings("none", model.config.planner, overrides).planner
    if planner.deadline_ms or planner.precision == "tf32":
        raise ConfigError(
            "A file cannot hold a deadline or tf32. Set planner.deadline_ms=0 and planner.precision=fp32."
        )
    files = [out / name for name in FILES]
    with claimed(files, [memory, *model_files(model_folder)]):
        for path in files:
            if path.exists() and not overwrite:
                raise ConfigError(f"{path} exists. Choose another --out, or add --overwrite.")
        try:
            adaptation = Packet.from_bytes(read_packet(memory)) if memory else None
            export(model.with_planner(planner), adaptation, out)
        except (OSError, WeightsError) as error:
            if not memory:
                raise
            raise ConfigError(f"Cannot export the adaptation in {memory}: {error}") from None
    return files
