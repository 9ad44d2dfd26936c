"""How long work says what it is doing."""

from collections.abc import Callable

# Is told what the work has come to, such as `Replaying cycle 120`. It may be called very often.
Progress = Callable[[str], object]


def silent(doing: str) -> None:
    """The progress that shows nothing."""
