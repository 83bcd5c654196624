"""How long work says what it is doing. The command line shows it; Python calls do not."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]  # A stage's name, and the share done if known.


def unreported(stage: str, share: float | None) -> None:
    pass
