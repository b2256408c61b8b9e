"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Show = Callable[[str, float, str], None]  # a stage's name, the fraction done, and a note


def show_nothing(stage: str, fraction: float, note: str) -> None:
    """For a caller that has no display."""
