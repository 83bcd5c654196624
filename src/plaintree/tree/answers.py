"""The names of the columns that scoring adds to a table, the same in files, SQL and Spark."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from plaintree.schema import Value

MOST_CLASSES_LISTED = 10


class AnswerColumns(NamedTuple):
    prediction: str
    probability: str  # Of the predicted class.
    rule: str
    by_class: tuple[str, ...]  # In the order of the classes; empty where they are too many.

    @property
    def names(self) -> list[str]:
        return [self.prediction, self.probability, self.rule, *self.by_class]


def answer_columns(classes: Sequence[Value], taken: Iterable[object] = ()) -> AnswerColumns:
    """Names that differ from the input's columns, `taken`, and from one another."""
    listed = classes if len(classes) <= MOST_CLASSES_LISTED else ()
    wanted = ["prediction", "probability", "rule", *(f"probability_{label}" for label in listed)]
    prediction, probability, rule, *by_class = free_names(wanted, taken)
    return AnswerColumns(prediction, probability, rule, tuple(by_class))


def free_names(wanted: Iterable[str], taken: Iterable[object]) -> list[str]:
    """Each wanted name, with `tree_` in front as often as it takes to be new.

    Case is ignored, as most databases ignore it. A numbered suffix would read as a class.
    """
    used, names = {str(name).casefold() for name in taken}, []
    for name in wanted:
        while name.casefold() in used:
            name = f"tree_{name}"
        used.add(name.casefold())
        names.append(name)
    return names
