"""What a caller asks of a fit, and what it is told about the table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from plaintree.errors import InputError
from plaintree.learn.learner import Learner
from plaintree.progress import Progress, unreported
from plaintree.schema import Column
from plaintree.table.describing import Described
from plaintree.table.target import Target
from plaintree.tree.cutoffs import check_cutoff, check_has_positive, check_recall

if TYPE_CHECKING:
    from plaintree.files.targets import TargetLook


@dataclass(frozen=True)
class Job:
    memory: str | int | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # Fields of `ReadOptions`, for files.
    estimate: bool = False
    test: Any = None  # A path or `Examples` to estimate on, in place of held-out rows.
    test_reading: dict[str, Any] = field(default_factory=dict)  # Where it differs from `reading`.
    runners_up: bool = False
    steps: bool = False
    cutoff: float | None = None
    recall: float | None = None  # The cut-off is chosen to reach it on the held-out rows.
    # Chooses the learner for a file's target, from what it looks like.
    learner_for: Callable[["TargetLook"], Learner] | None = None
    progress: Progress = unreported

    def __post_init__(self) -> None:
        if self.cutoff is not None and self.recall is not None:
            raise InputError("A recall chooses the cut-off. Give one or the other.")
        if self.cutoff is not None:
            check_cutoff(self.cutoff)
        if self.recall is not None:
            check_recall(self.recall)

    def check(self, learner: Learner, target: Target) -> None:
        """Refuse, before any learning, what does not suit the target."""
        named = learner.positive_in(target)
        if (self.cutoff, self.recall) != (None, None):
            check_has_positive(target.classes, named, "A cut-off")


@dataclass
class Contents:
    """What was read, and what was left out."""

    columns: tuple[Column, ...] = ()  # Those that are learned from.
    # Where X was given on its own, later tables may have all its columns, by position.
    given: tuple[Column, ...] = ()
    # Until the target is read, this gives only the task.
    target: Target = field(default_factory=Target)
    # The rows of each class, and the blanks in each column. They are counted only if asked for.
    count: Callable[[], tuple[list[int], list[int]]] = lambda: ([], [])
    # Columns that were left out, each with the reason.
    identifiers: dict[str | int, str] = field(default_factory=dict)
    unlabelled: int = 0
    weightless: int = 0
    streamed: bool = False
    file_options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    steps: str = ""  # The working at each test, if it was asked for.
    test_notes: list[str] = field(default_factory=list)

    @property
    def places(self) -> list[int]:
        """Where each of `columns` is among those `given`."""
        learned = {column.name for column in self.columns}
        return [
            at for at, column in enumerate(self.given or self.columns) if column.name in learned
        ]

    def add(self, found: Described) -> None:
        self.notes += found.notes
        if found.identifier:
            self.identifiers[found.column.name] = found.identifier

    def refuse_no_columns(self, n_columns: int, target: str | None) -> None:
        if not n_columns:
            why = "; ".join(f"{name!r}, as {why}" for name, why in self.identifiers.items())
            remedy = f"Left out: {why}. To learn from one, name it in `categorical`."
            raise InputError(
                f"There is no column to learn from, beside the target {target!r}. "
                + (remedy if why else "Check the file's separator, and any --ignore.")
            )
