"""Saving a tree as JSON, and opening it again. docs/model-format.md describes the file.

Every later release must read what this one writes: a change of meaning needs a new VERSION.
"""

import json
import os
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from plaintree import limits
from plaintree.atomic import replacing
from plaintree.errors import InputError
from plaintree.schema import Column
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_objects import object_entry
from plaintree.tree.document import FORMAT, VERSION, check_size, from_document, to_json
from plaintree.tree.findings import Findings
from plaintree.tree.layout import BLEND, LEAF
from plaintree.tree.means import FIGURES, Means
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import Outcomes, observed_shares
from plaintree.tree.soundness import DamageError

_MOST_LEVELS = 2_000
_SMALLER = "Fit a smaller tree, with max_leaf_nodes or max_depth."
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def save(tree: Tree, path: str | os.PathLike[str]) -> None:
    """Write the tree. If that fails, a file that was already at `path` is left as it was."""
    check_size(len(tree.layout), len(tree.classes) or 1, len(tree.columns))
    entries = []
    for key, value in to_document(tree).items():
        if key in ("columns", "nodes"):  # One to a line, so that two files can be compared.
            lines = ",\n    ".join(map(_encode, value))
            entries.append(f'  "{key}": [\n    {lines}\n  ]')
        else:
            entries.append(f'  "{key}": {_encode(value)}')
    # Half of a surrogate pair has no UTF-8, and its escape is also JSON's.
    content = ("{\n" + ",\n".join(entries) + "\n}\n").encode(errors="backslashreplace")
    limits.check_limit(len(content), limits.MAX_MODEL_BYTES, "bytes in the model", _SMALLER)
    with replacing(path) as file:
        file.write(content)


def load(path: str | os.PathLike[str]) -> Tree:
    """Open a tree that this release or an earlier one saved. Nothing in the file is run.

    Parameters
    ----------
    path : str or Path
        A file from `Tree.save` or `plaintree fit --save`. All of it is checked first.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.CARTClassifier(max_depth=2).fit(X, y).tree_
    >>> tree.save("model.json")
    >>> plaintree.load("model.json") == tree
    True
    """
    name = os.fspath(path)
    try:
        document = json.loads(_content(name), parse_constant=_refuse_constant)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot open the model {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a plaintree model, or is damaged or cut short: it is not valid JSON "
            f"({error}). Give a file that `tree.save` or `plaintree fit --save` wrote."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            f"{name} is JSON, but not a plaintree model. "
            "Give a file that `tree.save` or `plaintree fit --save` wrote."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} is in a newer format (version {version}) than this release of plaintree "
            f"reads (up to {VERSION}). Upgrade plaintree."
        )
    try:
        return from_document(document)
    except DamageError as error:
        raise InputError(
            f"The model {name} is damaged: {error}. Restore it from a copy, or fit it again."
        ) from None


def to_document(tree: Tree) -> dict[str, Any]:
    """The content of the file, as plain dicts and lists."""
    stored = tree.outcomes.stored_classes
    objects = [
        label if type(label) in (str, int, float, bool) else object_entry(label)
        for label in tree.classes
    ]
    document = {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": tree.algorithm,
        "target": tree.target,
        "task": tree.task if tree.means else None,
        "target_notation": (tree.means and tree.means.notation) or None,
        "classes": _plain(stored) or None,
        "class_objects": objects if objects != list(stored) else None,
        "costs": None if tree.outcomes.costs is None else _rows(tree.outcomes.costs),
        **({} if tree.means else _decision(tree.by_class)),
        "others_in_turn": tree.others_in_turn or None,
        "chosen_tests": list(tree.chosen_tests) or None,
        "chosen_answers": list(tree.chosen_answers) or None,
        "columns": [_column(column) for column in tree.columns],
        "file_options": tree.file_options or None,
        "nodes": _nodes(tree),
        "findings": _plain(_without_many_levels(tree.findings)),
    }
    return {key: value for key, value in document.items() if value is not None}


def _decision(outcomes: Outcomes) -> dict[str, Any]:
    factors, positive = outcomes.class_weights, outcomes.named_positive
    return {
        "class_weights": None if factors is None else factors.tolist(),
        "are_scores": outcomes.are_scores or None,
        "objective": None if outcomes.objective == "error" else outcomes.objective,
        "positive": None if positive is None else _plain(outcomes.stored_classes[positive]),
        "cutoff": outcomes.cutoff,
    }


def _without_many_levels(findings: Findings) -> Findings:
    """Blends give nearly every row a probability of its own, and a file holds no rows."""
    found = findings.estimate
    if isinstance(found, Estimate) and found.ranking and len(found.ranking.levels) > _MOST_LEVELS:
        ranking = replace(found.ranking, levels=())
        return replace(findings, estimate=replace(found, ranking=ranking))
    return findings


def _content(name: str) -> bytes:
    most, content = limits.MAX_MODEL_BYTES, bytearray()
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe, whose size shows as it is read.
        while size <= most and (piece := file.read(2**22)):
            content += piece
            size = len(content)
    limits.check_limit(size, most, f"bytes in {name}", "Check that it is a saved model.")
    return bytes(content)


def _refuse_constant(token: str) -> None:
    raise ValueError(f"it holds {token}")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        parts = ((part.name, getattr(value, part.name)) for part in fields(value))
        return {name: _plain(part) for name, part in parts if part is not None}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return to_json(value.item() if isinstance(value, np.generic) else value)


def _column(column: Column) -> dict[str, Any]:
    optional = {
        "categories": [to_json(value) for value in column.categories],
        "spellings": {text: to_json(value) for text, value in sorted(column.spellings.items())},
        "notation": column.notation,
        "ordered": column.ordered,
        "by_calendar": column.by_calendar,
        "spelled_from": column.spelled_from,
        "is_flag": column.is_flag,
        "n_missing": column.n_missing,
        "direction": column.direction,
    }
    entry = {"name": _plain(column.name), "kind": column.kind}
    entry["had_missing"] = bool(column.had_missing)
    return entry | {key: value for key, value in optional.items() if value}


def _rows(matrix: np.ndarray) -> list[list[float]]:
    whole = (matrix % 1 == 0).all() and matrix.max() < 2**53
    return (matrix.astype(np.int64) if whole else matrix).tolist()


def _nodes(tree: Tree) -> list[dict[str, Any]]:
    layout = tree.layout
    names = [_plain(column.name) for column in tree.columns]
    arrays = (layout.column, layout.threshold, layout.first_child, layout.n_children,
              layout.missing)  # fmt: skip
    nodes = []
    for node, (at, threshold, first, n_children, missing) in enumerate(
        zip(*(array.tolist() for array in arrays), strict=True)
    ):
        entry: dict[str, Any] = {}
        if at != LEAF:
            column, entry["column"] = tree.columns[at], names[at]
            if column.kind == "category":
                entry["categories"] = [[] for _ in range(n_children)]
                for code, branch in layout.routes(node).items():
                    entry["categories"][branch].append(to_json(column.categories[code]))
                entry["unseen"] = int(layout.unseen[node])
            else:
                entry["threshold"] = to_json(threshold)
            entry["missing"] = "blend" if missing == BLEND else missing
            entry["children"] = list(range(first, first + n_children))
        nodes.append(entry)
    for key, values in (_mean_fields(tree.means) if tree.means else _class_fields(tree)).items():
        for entry, value in zip(nodes, values, strict=True):
            entry[key] = value
    return nodes


def _mean_fields(means: Means) -> dict[str, list[Any]]:
    sizes = {"rows": _rows(means.counts.T)[0]}
    if means.is_weighted:
        sizes["weight"] = _rows(means.weights.T)[0]
    return {name: getattr(means, name).tolist() for name in FIGURES if means.knows(name)} | sizes


def _class_fields(tree: Tree) -> dict[str, list[Any]]:
    layout, classes = tree.layout, _plain(tree.outcomes.stored_classes)
    with np.errstate(all="ignore"):
        as_observed = np.array_equal(tree.probabilities, observed_shares(layout, tree.weights))
    matrices = {
        "counts": tree.counts,
        "weights": tree.weights if tree.outcomes.is_weighted else None,
        "probabilities": None if as_observed else tree.probabilities,
    }
    listed = {key: _rows(matrix) for key, matrix in matrices.items() if matrix is not None}
    return {"prediction": [classes[label] for label in tree.labels.tolist()]} | listed
