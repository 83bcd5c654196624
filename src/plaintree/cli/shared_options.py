"""Options that several commands share, and the learners' parameters."""

import csv
from collections.abc import Callable
from typing import Any

import click
from click import Choice, option

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def _columns(name: str, purpose: str) -> Decorator:
    return option(name, metavar="COL", multiple=True, help=f"{purpose} Repeatable.")


def _count_or_share(text: str) -> float:
    try:
        return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.") from None


weight = option("--weight", metavar="COL", help="A column of weights: 3 acts as three rows.")

roles = _together(
    option("--target", metavar="COL", help="The column to predict.  [default: the last]"),
    option(
        "--task",
        type=Choice(["classification", "regression"], case_sensitive=False),
        help="Predict a class or a number.  [default: as the target suggests]",
    ),
    _columns("--ignore", "Leave a column out."),
    _columns("--keep", "Keep a column that looks like an identifier."),
    _columns("--categorical", "A column's numbers are codes."),
    option(
        "--ordered",
        type=(str, str),
        multiple=True,
        metavar="COL LEVELS",
        help="A column's values have this order, such as low,mid,high. Repeatable.",
    ),
    _columns("--numeric", "A column is numbers, in spite of leading zeros."),
    weight,
)

reading = _together(
    option("--missing", metavar="TEXT", multiple=True, help="This text means unknown. Repeatable."),
    option("--no-header", "header", flag_value=False, default=True, help="The first row is data."),
    option(
        "--skip-rows", type=click.IntRange(0), metavar="N", help="N rows come before the header."
    ),
    option("--header-rows", type=click.IntRange(1), metavar="N", help="The header is N rows."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or position."),
    option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252."),
    option("--decimal", type=Choice(["point", "comma"]), help="The mark in numbers like 1,234."),
    option("--date-order", type=Choice(["dmy", "mdy"]), help="The order in dates like 01/02/2024."),
    option("--last-year", type=int, metavar="YEAR", help="The latest year for dates like 1/30/55."),
    option("--keep-case", is_flag=True, help="Keep spellings like Yes and YES apart."),
)

parameters = _together(
    option(
        "--positive",
        metavar="CLASS",
        help="The class whose rate is shown.  [default: the rarer of two]",
    ),
    option(
        "--objective",
        type=Choice(["error", "probability"], case_sensitive=False),
        help="Fit for good labels, or for good rates and ranking. (auto)  [default: error]",
    ),
    option("--max-leaf-nodes", type=int, metavar="N", help="At most N leaves. (auto, cart)"),
    option("--max-depth", type=int, metavar="N", help="At most N tests deep. (auto, cart, id3)"),
    option(
        "--min-samples-leaf",
        type=_count_or_share,
        metavar="N",
        help="At least N rows in a leaf. (auto, cart, c45)",
    ),
    _columns("--increasing", "The answer never falls as this column rises. (auto, cart)"),
    _columns("--decreasing", "The answer never rises as this column rises. (auto, cart)"),
    option(
        "--first",
        metavar="TEST",
        multiple=True,
        help='Begin with this column, or a test such as "age<=25". Repeatable. (auto, cart)',
    ),
    option(
        "--cost",
        "costs",
        type=(str, str, float),
        multiple=True,
        metavar="ACTUAL PREDICTED COST",
        help="The cost of one mistake; others cost 1. Repeatable. (auto)",
    ),
    option(
        "--class-weight",
        multiple=True,
        metavar="balanced|CLASS=WEIGHT",
        help="Weigh classes equally, or one as given. Repeatable. (auto, cart)",
    ),
    option("--random-state", type=int, metavar="N", help="The seed. (auto)  [default: 0]"),
    option(
        "--criterion",
        metavar="NAME",
        help="gini or entropy; for a number, squared_error or poisson. (cart)",
    ),
    option(
        "--min-samples-split",
        type=_count_or_share,
        metavar="N",
        help="Split only nodes of N rows or more. (cart)",
    ),
    option("--min-weight-fraction-leaf", type=float, metavar="X", help="A leaf's least. (cart)"),
    option("--min-impurity-decrease", type=float, metavar="X", help="The least gain. (cart)"),
    option("--ccp-alpha", type=float, metavar="X", help="Prune at this price per leaf. (cart)"),
    option(
        "--confidence", type=float, metavar="X", help="Lower prunes more. (c45)  [default: 0.25]"
    ),
    option("--prune/--no-prune", default=None, help="Whether to prune. (c45)  [default: prune]"),
    option("--n-jobs", type=int, metavar="N", help="Threads to use.  [default: all cores]"),
)


def reading_options(given: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that say how its table is read."""
    from plaintree.files.options import ReadOptions

    return {name: given[name] for name in ReadOptions.__dataclass_fields__ if name in given}


def levels_given(given: dict[str, Any]) -> dict[str, list[str]] | None:
    """A level that holds a comma is in double quotes, as in a CSV."""
    rows = (
        (name, next(csv.reader([text], skipinitialspace=True), []))
        for name, text in given["ordered"]
    )
    return {name: [level.strip() for level in levels] for name, levels in rows} or None
