"""Training's curves, as a table that grows while it runs and as a picture."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically

COLUMNS = "stage", "at", "measure", "value"
PANELS_PER_ROW = 4
Row = tuple[str, float, str, float]


class Curves:
    def __init__(self, folder: Path, *, resuming: bool) -> None:
        self._path = folder / "curves.csv"
        self._rows = self._stored_rows() if resuming and self._path.exists() else []
        self._save()

    def add(self, stage: str, at: float, measures: Mapping[str, float]) -> None:
        self._rows += [(stage, at, name, value) for name, value in measures.items()]
        self._save()

    def series(self) -> dict[str, dict[float, float]]:
        """Where a resumed training repeated some work, the later values stand."""
        series: dict[str, dict[float, float]] = defaultdict(dict)
        for stage, at, measure, value in self._rows:
            series[f"{stage}: {measure}"][at] = value
        return series

    def _stored_rows(self) -> list[Row]:
        try:
            with self._path.open(encoding="utf-8-sig", newline="") as file:
                rows = list(filter(None, csv.reader(file)))[1:]
            return [(stage, float(at), measure, float(value)) for stage, at, measure, value in rows]
        except (ValueError, csv.Error) as error:
            raise ConfigError(f"{self._path} is damaged ({error}). Delete it to resume without its curves.") from None

    def _save(self) -> None:
        writer = csv.writer(table := io.StringIO(), lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows((stage, f"{at:.7g}", measure, f"{value:.5g}") for stage, at, measure, value in self._rows)
        write_atomically(self._path, table.getvalue().encode())

    def draw(self) -> None:
        series = self.series()
        rows = max(-(-len(series) // PANELS_PER_ROW), 1)
        figure = Figure(figsize=(3 * PANELS_PER_ROW, 2 * rows), layout="constrained")
        for index, (title, values) in enumerate(series.items(), 1):
            panel = figure.add_subplot(rows, PANELS_PER_ROW, index)
            panel.plot(*zip(*sorted(values.items()), strict=True), ".-")
            panel.set_title(title, fontsize=9)
        figure.savefig(picture := io.BytesIO(), format="png", dpi=80)
        write_atomically(self._path.with_suffix(".png"), picture.getvalue())
