"""The first promise: a program written against a release keeps working. surface.txt is what 6db9132 offered."""

import runpy
from pathlib import Path

HERE = Path(__file__).parent


def test_every_released_name_flag_argument_route_and_topic_is_still_there():
    released = set((HERE / "surface.txt").read_text().splitlines())
    today = set(runpy.run_path(str(HERE / "surface.py"))["surface"]())
    assert sorted(released - today) == []

    functions = {fact.partition(" takes ")[0] for fact in released if fact.startswith("python")}
    added = [fact.split(" takes ") for fact in today - released if fact.partition(" takes ")[0] in functions]
    assert [name for name, argument in added if f"{name} may leave out {argument.split()[0]}" not in today] == []
