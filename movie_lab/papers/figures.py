"""The papers' means: returns, or success in percent."""

import csv
from functools import cache
from pathlib import Path

from sim_bridge.tasks import TASKS

SUITE_TASKS = tuple(task for task, entry in TASKS.items() if entry.package == "dm_control")


@cache
def published(paper: str) -> dict[tuple[str, str, str], float]:
    """By task, setting and method."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["paper"] == paper]
    return {(row["task"], row["setting"], row["method"]): float(row["figure"]) for row in rows}


def tasks_of(paper: str) -> list[str]:
    return list(dict.fromkeys(task for task, _, _ in published(paper)))


def domain_of(task: str) -> str:
    domains = {"xarm": "xArm", "adroit": "Adroit", "robosuite": "robosuite", "metaworld": "Meta-World"}
    return domains.get(task.split("-")[0], "DMControl")
