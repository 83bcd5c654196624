"""From the JSON of a saved model to a Tree, trusting none of it.

This checks each part's form; soundness.py checks that the parts make one tree.
"""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from itertools import chain
from reprlib import repr as brief
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from plaintree import limits
from plaintree.schema import Column, Kind, Value
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_objects import from_entry
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.findings import Findings
from plaintree.tree.layout import BLEND, LEAF, Layout, NodeTest
from plaintree.tree.means import FIGURES, Means
from plaintree.tree.model import Algorithm, Tree
from plaintree.tree.outcomes import Objective, Outcomes, observed_shares
from plaintree.tree.soundness import LARGEST, DamageError, check_tree
from plaintree.values import as_category, elapsed, spell

FORMAT = "plaintree"
VERSION = 3  # Each only adds to the one before, so one reader serves all.

_INFINITIES = {math.inf: {"float": "inf"}, -math.inf: {"float": "-inf"}}  # JSON has no such number.
_FOR_CLASSES = {"class_objects", "costs", "class_weights", "are_scores", "objective", "positive",
                "cutoff", "others_in_turn"}  # fmt: skip
_NUMBERS = {int, float}
_VALUES = {str, int, float, bool}
_WORDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list",
          dict: "an object"}  # fmt: skip


def to_json(value: Any) -> Any:
    return _INFINITIES.get(value, value) if type(value) is float else value


def check_size(n_nodes: int, n_classes: int, n_columns: int) -> None:
    remedy = "Fit a smaller model."
    limits.check_limit(n_classes, limits.MAX_CLASSES, "classes in the model", remedy)
    limits.check_limit(n_columns, limits.MAX_COLUMNS, "columns in the model", remedy)
    counts = "counts (nodes times classes) in the model"
    limits.check_limit(n_nodes * n_classes, limits.MAX_MODEL_COUNTS, counts, remedy)


def from_document(document: dict[str, Any]) -> Tree:
    tasks = ("regression",)  # A tree that classifies does not say so.
    numeric = "task" in document and _one_of(document["task"], tasks, "the task")
    lists = ["nodes", "columns"] if numeric else ["nodes", "columns", "classes"]
    own = {"task", "target_notation"} if numeric else _FOR_CLASSES
    optional = {"target", "file_options", "findings", "chosen_tests", "chosen_answers", *own}
    _check_keys(document, {"format", "version", "algorithm", *lists}, optional, "the file")
    if _typed(document["version"], int, "the version") not in range(1, VERSION + 1):
        raise DamageError(f"there is no format version {document['version']}")
    for key in lists:
        if not _typed(document[key], list, key):
            raise DamageError(f"it has no {key}")
    check_size(len(document["nodes"]), len(document.get("classes", [0])), len(document["columns"]))
    columns = tuple(_column(entry, at) for at, entry in enumerate(document["columns"]))
    if len({column.name for column in columns}) < len(columns):
        raise DamageError("two columns have the same name")
    _typed(document["nodes"][0], dict, "node 0")
    layout, outcomes = (
        _with_means(document, columns) if numeric else _with_classes(document, columns)
    )
    algorithms = ("auto", "cart") if numeric else get_args(Algorithm)
    algorithm = _one_of(document["algorithm"], algorithms, "the algorithm")
    many_way = algorithm in ("id3", "c45")
    in_turn = document.get("others_in_turn", document["version"] < 3)
    tree = Tree(
        algorithm,
        columns,
        layout,
        outcomes,
        _typed(document["target"], str, "the target") if "target" in document else None,
        many_way=many_way,
        others_in_turn=_typed(in_turn, bool, "others_in_turn") and many_way,
        findings=_reader(Findings)(document.get("findings", {}), "findings"),
        chosen_tests=_reader(tuple[int, ...])(document.get("chosen_tests", []), "chosen_tests"),
        chosen_answers=_reader(tuple[int, ...])(
            document.get("chosen_answers", []), "chosen_answers"
        ),
        file_options=_file_options(document.get("file_options", {})),
    )
    check_tree(tree)
    return tree


def _with_classes(document: dict[str, Any], columns: tuple[Column, ...]) -> tuple[Layout, Outcomes]:
    nodes, classes = document["nodes"], _values(document["classes"], "the classes")
    keys = ["counts", *(key for key in ("weights", "probabilities") if key in nodes[0])]
    position = _Positions(classes, "the classes").of
    layout, labels = _read_nodes(nodes, {"prediction", *keys}, columns, position)
    matrix = {key: _matrix([node[key] for node in nodes], len(classes), key) for key in keys}
    costs = None
    if "costs" in document:
        costs = _matrix(_typed(document["costs"], list, "costs"), len(classes), "costs")
    counts, weights = matrix["counts"], matrix.get("weights", matrix["counts"])
    with np.errstate(all="ignore"):  # Weights that give no shares are refused later.
        shares = matrix.get("probabilities", observed_shares(layout, weights))
    objects = _class_objects(document, classes)
    factors = None
    if "class_weights" in document:
        [factors] = _matrix([document["class_weights"]], len(classes), "class_weights")
    return layout, Outcomes(
        objects,
        counts,
        weights,
        np.array(labels, np.int32),
        shares,
        costs,
        factors,
        _typed(document.get("are_scores", False), bool, "are_scores"),
        _one_of(document.get("objective", "error"), get_args(Objective), "the objective"),
        position(document["positive"]) if "positive" in document else None,
        _number(document["cutoff"], "the cutoff") if "cutoff" in document else None,
    )


def _with_means(document: dict[str, Any], columns: tuple[Column, ...]) -> tuple[Layout, Means]:
    nodes = document["nodes"]
    keys = [
        "prediction",
        "mean",
        "rows",
        *(key for key in (*FIGURES[2:], "weight") if key in nodes[0]),
    ]
    layout, _ = _read_nodes(nodes, set(keys), columns, lambda _: 0)
    figures = {
        key: np.array([_number(node[key], f"a node's {key}") for node in nodes], float)
        for key in keys
    }
    figures = dict.fromkeys(FIGURES, np.full(len(nodes), np.nan)) | figures
    counts = figures.pop("rows")
    weights = figures.pop("weight", counts)
    notation = _typed(document.get("target_notation", ""), str, "target_notation")
    return layout, Means(counts[:, None], weights[:, None], notation=notation, **figures)


def _typed(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        raise DamageError(f"{what} should be {_WORDS[kind]}, not {brief(value)}")
    return value


def _one_of(value: Any, choices: Collection[str], what: str) -> Any:
    if value not in choices:
        raise DamageError(f"{what} is {brief(value)}, not one of {', '.join(choices)}")
    return value


def _check_keys(entry: Any, required: set[str], optional: set[str], what: str) -> None:
    if absent := required - _typed(entry, dict, what).keys():
        raise DamageError(f"{what} has no {min(absent)!r}")
    if stray := entry.keys() - required - optional:
        raise DamageError(f"{what} has the unexpected field {brief(min(stray))}")


def _value(value: Any, what: str) -> Value:
    if type(value) in _VALUES:
        return value
    for number, written in _INFINITIES.items():
        if value == written:
            return number
    raise DamageError(f"{brief(value)} in {what} is not a single value")


def _number(value: Any, what: str) -> float:
    number = _value(value, what)
    if isinstance(number, float) or (type(number) is int and abs(number) < 2**1023):
        return number
    raise DamageError(f"{what} should be a number, not {brief(value)}")


def _values(entries: Any, what: str) -> tuple[Value, ...]:
    values = tuple(_value(entry, what) for entry in _typed(entries, list, what))
    if len(set(values)) < len(values):
        raise DamageError(f"a value is repeated in {what}")
    return values


def _column(entry: Any, at: int) -> Column:
    what = f"column {at}"
    optional = {"categories", "spellings", "notation", "ordered", "by_calendar", "spelled_from"}
    optional |= {"is_flag", "n_missing", "direction"}
    _check_keys(entry, {"name", "kind", "had_missing"}, optional, what)
    name, kind = entry["name"], _one_of(entry["kind"], get_args(Kind), f"the kind of {what}")
    if type(name) is not int:
        _typed(name, str, f"the name of {what}")
    listed = _typed(entry.get("categories", []), list, f"the categories of {what}")
    limits.check_limit(len(listed), limits.MAX_CATEGORIES, f"categories in {what}", "Leave it out.")
    if listed and kind != "category":
        raise DamageError(f"{what} holds {kind}s, but lists categories")
    categories = _values(listed, f"the categories of {what}")
    where = f"the spellings of {what}"
    merged = _typed(entry.get("spellings", {}), dict, where)
    spellings = {text: _value(value, where) for text, value in merged.items()}
    if spellings and not set(spellings.values()) <= set(categories):
        raise DamageError(f"{where} name a category that it lacks")
    notation = _typed(entry.get("notation", ""), str, f"the notation of {what}")
    had_missing = _typed(entry["had_missing"], bool, f"had_missing of {what}")
    ordered, by_calendar, is_flag = (
        _typed(entry.get(key, False), bool, f"{key} of {what}")
        for key in ("ordered", "by_calendar", "is_flag")
    )
    source = _one_of(
        entry.get("spelled_from", ""), ("duration", "time", ""), f"spelled_from of {what}"
    )
    if (ordered or source) and kind != "category":
        raise DamageError(f"{what} holds {kind}s, but is described as categories")
    n_missing = _typed(entry.get("n_missing", 0), int, f"n_missing of {what}")
    if not 0 <= n_missing < 2**63 or (is_flag and kind != "number"):
        raise DamageError(f"n_missing or is_flag does not suit {what}")
    direction = _typed(entry.get("direction", 0), int, f"the direction of {what}")
    if abs(direction) > (kind != "category" or ordered):
        raise DamageError(f"the direction does not suit {what}")
    column = Column(
        name,
        kind,
        categories,
        spellings,
        notation,
        had_missing,
        ordered,
        by_calendar,
        source,
        is_flag,
        n_missing,
        direction,
    )
    with suppress(ValueError):
        if not source or all(spell(source, elapsed(value)) == value for value in categories):
            return column
    raise DamageError(f"a category of {what} is not a {source}")


def _file_options(entry: Any) -> dict[str, Any]:
    kinds = {"sheet": str, "header": bool, "skip_rows": int, "header_rows": int, "encoding": str}
    _check_keys(entry, set(), set(kinds), "file_options")
    options = {
        key: _typed(value, kinds[key], f"file_options.{key}") for key, value in entry.items()
    }
    try:
        "".encode(options.get("encoding", "utf-8"))
    except (LookupError, ValueError):
        raise DamageError(f"there is no encoding {brief(options['encoding'])}") from None
    return options


def _class_objects(document: dict[str, Any], stored: tuple[Value, ...]) -> tuple[Any, ...]:
    try:
        objects = tuple(map(from_entry, document.get("class_objects", stored)))
        if tuple(map(as_category, objects)) == stored:
            return objects
    except ImportError:  # Without pandas, its intervals and periods stay text.
        return stored
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        pass
    raise DamageError("the class_objects are not those of the classes")


def _matrix(rows: list[Any], width: int, what: str) -> np.ndarray:
    if not (
        all(type(row) is list and len(row) == width for row in rows)
        and set(map(type, chain.from_iterable(rows))) <= _NUMBERS
    ):
        raise DamageError(f"some {what} are not a list of {width} numbers, one for each class")
    try:
        matrix = np.array(rows, float)
    except OverflowError:
        matrix = np.array(math.inf)
    if not (np.abs(matrix) < LARGEST).all():
        raise DamageError(f"some {what} are too large")
    return matrix


class _Positions:
    """Finds values in a list by equality, and names one that is not there."""

    def __init__(self, values: Sequence[Value], noun: str) -> None:
        self.places, self.noun = {value: at for at, value in enumerate(values)}, noun

    def of(self, entry: Any) -> int:
        place = self.places.get(entry if type(entry) in _VALUES else _value(entry, self.noun))
        if place is None:
            raise DamageError(f"{brief(entry)} is not among {self.noun}")
        return place


def _read_nodes(
    nodes: list[Any], common: set[str], columns: tuple[Column, ...], label_of: Callable[[Any], int]
) -> tuple[Layout, list[int]]:
    """The layout, and each node's label. `common` has the keys that every node must have."""
    names = _Positions([column.name for column in columns], "the columns")
    categories = cache(lambda at: _Positions(columns[at].categories, "its column's categories"))
    threshold_keys = common | {"column", "missing", "children", "threshold"}
    category_keys = common | {"column", "missing", "children", "categories", "unseen"}
    tests, labels, leaf = [], [], NodeTest()
    first = 1  # Where the next test's children must start.
    for index, node in enumerate(nodes):
        try:
            if index >= first:
                raise DamageError("no test leads to it")
            at = names.of(node["column"]) if "column" in _typed(node, dict, "it") else LEAF
            by_category = at != LEAF and columns[at].kind == "category"
            keys = common if at == LEAF else category_keys if by_category else threshold_keys
            if node.keys() != keys:
                _check_keys(node, keys, set(), "it")
            labels.append(label_of(node["prediction"]))
            if at == LEAF:
                tests.append(leaf)
                continue
            if by_category:
                found = _routes(node["categories"], categories(at))
                threshold, width = math.nan, len(node["categories"])
                unseen = _branch(node["unseen"], width, "unseen")
            else:
                found, threshold = [], _number(node["threshold"], "the threshold")
                width, unseen = 2, 0
            missing = node["missing"]
            missing = BLEND if missing == "blend" else _branch(missing, width, "missing")
            if node["children"] != list(range(first, first + width)) or first + width > len(nodes):
                raise DamageError(
                    f"its children are {brief(node['children'])}, but should be the {width} nodes "
                    f"from {first} on, of the {len(nodes)} that the file holds"
                )
        except DamageError as error:
            raise DamageError(f"at node {index}, {error}") from None
        first += width
        tests.append(NodeTest(at, threshold, width, missing, unseen, *zip(*found, strict=True)))
    return Layout.of(tests), labels


def _branch(value: Any, width: int, what: str) -> int:
    if type(value) is not int or not 0 <= value < width:
        raise DamageError(f"{what!r} is {brief(value)}, but the test has {width} branches")
    return value


def _routes(branches: Any, categories: _Positions) -> list[tuple[int, int]]:
    routes = sorted(
        (categories.of(value), branch)
        for branch, values in enumerate(_typed(branches, list, "its categories"))
        for value in _typed(values, list, "the categories of a branch")
    )
    if not routes or len(dict(routes)) < len(routes):
        raise DamageError("the test names a category twice, or none at all")
    return routes


@cache
def _reader(kind: Any) -> Callable[[Any, str], Any]:
    """A function that checks and converts the JSON of a part of Findings, by its annotation."""
    if kind in (Value, Value | None):
        return _value
    if get_origin(kind) is Literal:
        return lambda value, what: _one_of(value, get_args(kind), what)
    if kind is float:
        return _number
    if kind == Estimate | ErrorEstimate | None:
        return lambda entry, what: _reader(
            ErrorEstimate if "rmse" in _typed(entry, dict, what) else Estimate
        )(entry, what)
    if isinstance(kind, UnionType):  # None is written by leaving the field out.
        return _reader(get_args(kind)[0])
    if get_origin(kind) is tuple:
        read = _reader(get_args(kind)[0])
        return lambda items, what: tuple(read(item, what) for item in _typed(items, list, what))
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return lambda value, what: _typed(value, kind, what)
    readers = {name: _reader(hint) for name, hint in get_type_hints(kind).items()}
    required = {part.name for part in fields(kind) if part.default is MISSING}

    def read_record(entry: Any, what: str) -> Any:
        _check_keys(entry, required, set(readers), what)
        return kind(**{key: readers[key](part, f"{what}.{key}") for key, part in entry.items()})

    return read_record
