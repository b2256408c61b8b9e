"""Fills each `<!-- NAME -->` block of the manual with what the function `NAME_table` makes from the result files."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from movie_lab.figures import (
    appearance_tables,
    from_pixels_tables,
    headline_tables,
    own_cell_tables,
    own_policy_tables,
    paper_tables,
    pose_tables,
    success_tables,
    timing_tables,
    view_tables,
)
from movie_lab.figures.runs import ROOT

BLOCK = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
MODULES = (
    appearance_tables,
    from_pixels_tables,
    headline_tables,
    own_cell_tables,
    own_policy_tables,
    paper_tables,
    pose_tables,
    success_tables,
    timing_tables,
    view_tables,
)
TABLES: dict[str, Callable[[], str]] = {
    **{
        name.removesuffix("_table"): function
        for module in MODULES
        for name, function in vars(module).items()
        if name.endswith("_table")
    },
    **success_tables.TABLES,
}


def manual_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("results/*.md"))]


def filled(text: str) -> str:
    return BLOCK.sub(lambda block: f"<!-- {block[1]} -->\n{TABLES[block[1]]()}<!-- end -->", text)


def outdated_pages() -> Iterator[tuple[Path, str]]:
    """Each with the text that it should have."""
    for page in manual_pages():
        old = page.read_text("utf-8")
        if (new := filled(old)) != old:
            yield page, new


def rewrite_pages() -> None:
    for page, text in outdated_pages():
        page.write_text(text, "utf-8")
