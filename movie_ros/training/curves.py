"""Training's curves, as a table that grows while it runs and as a picture."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

COLUMNS = "stage", "at", "measure", "value"
PANELS_PER_ROW = 4


class Curves:
    def __init__(self, folder: Path, *, resuming: bool) -> None:
        self._path = folder / "curves.csv"
        if not (resuming and self._path.exists()):
            self._path.write_text(",".join(COLUMNS) + "\n", "utf-8")

    def add(self, stage: str, at: float, measures: Mapping[str, float]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([stage, f"{at:.7g}", name, f"{value:.5g}"] for name, value in measures.items())

    def series(self) -> dict[str, dict[float, float]]:
        """Where a resumed training repeated some work, the later values stand."""
        series: dict[str, dict[float, float]] = defaultdict(dict)
        with self._path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                series[f"{row['stage']}: {row['measure']}"][float(row["at"])] = float(row["value"])
        return series

    def draw(self) -> None:
        series = self.series()
        rows = max(-(-len(series) // PANELS_PER_ROW), 1)
        figure = Figure(figsize=(3 * PANELS_PER_ROW, 2 * rows), layout="constrained")
        for index, (title, values) in enumerate(series.items(), 1):
            panel = figure.add_subplot(rows, PANELS_PER_ROW, index)
            panel.plot(*zip(*sorted(values.items()), strict=True), ".-")
            panel.set_title(title, fontsize=9)
        figure.savefig(self._path.with_suffix(".png"), dpi=80)
