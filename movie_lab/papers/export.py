"""A finished table as CSV and as LaTeX."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from itertools import groupby


@dataclass(frozen=True)
class Entry:
    row: str
    method: str
    ours: float | None  # None: not run
    seed_std: float | None
    seeds: int
    paper: float | None

    def text(self, plus_minus: str) -> str:
        ours = "" if self.ours is None else f"{self.ours:.0f}"
        ours += "" if self.seed_std is None else f" {plus_minus} {self.seed_std:.0f}"
        return (ours + ("" if self.paper is None else f" ({self.paper:.0f})")).strip()


def as_lines(entries: Sequence[Entry], plus_minus: str) -> list[list[str]]:
    """The header, then a line per row."""
    rows = [[row, *(one.text(plus_minus) for one in same)] for row, same in groupby(entries, lambda one: one.row)]
    return [["", *dict.fromkeys(one.method for one in entries)], *rows]


def as_csv(entries: Sequence[Entry]) -> str:
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(field.name for field in fields(Entry))
    writer.writerows(
        [round(value, 2) if isinstance(value, float) else value for value in astuple(one)] for one in entries
    )
    return file.getvalue()


def as_latex(entries: Sequence[Entry], caption: str) -> str:
    header, *rows = (" & ".join(line) + r" \\" for line in as_lines(entries, r"$\pm$"))
    tabular = [rf"\begin{{tabular}}{{l{'r' * header.count('&')}}}", header, r"\hline", *rows, r"\end{tabular}"]
    lines = [r"\begin{table}", rf"\caption{{{caption}}}", *tabular, r"\end{table}", ""]
    return "\n".join(lines).replace("_", r"\_")
