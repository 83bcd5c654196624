"""What the report's form needs in order to send a case down the tree, as plain data.

It names only the categories that some test names. The others behave as unseen ones do.
"""

import json
import math
from typing import Any

import numpy as np

from plaintree.schema import Column
from plaintree.show.outline import ROOT, Branch, branches_of, sized, tally
from plaintree.tree import wording
from plaintree.tree.conditions import MARK
from plaintree.tree.means import Means
from plaintree.tree.model import Tree
from plaintree.tree.notes import decision_note
from plaintree.tree.outcomes import CLASS_TIE, least_passing
from plaintree.tree.scoring import SHARE_TIE
from plaintree.values import ELAPSED

_MENU = 500  # With more categories than this, the reader types one instead of choosing.


def fields_of(tree: Tree) -> list[dict[str, Any]]:
    """One per tested column, starting with those tested nearest the root."""
    layout = tree.layout
    owners = np.repeat(layout.column, layout.n_routes)
    return [
        # A phone's keypad may have no minus sign, so it is asked for only where none is needed.
        {
            "column": at,
            "keypad": tree.columns[at].kind == "number"
            and not (layout.threshold[layout.column == at] < 0).any(),
            **_field(tree.columns[at], set(layout.route_code[owners == at].tolist())),
        }
        for at in dict.fromkeys(layout.column[~layout.is_leaf].tolist())
    ]


def _field(column: Column, routed: set[int]) -> dict[str, Any]:
    field: dict[str, Any] = {"title": wording.title(column), "kind": column.kind}
    field["missing"] = [
        key
        for key, value in column.meanings.items()
        if value is None and key not in (math.inf, -math.inf)
    ]
    if len(routed) > _MENU:
        texts = (
            (key, column.codes.get(value))
            for key, value in column.meanings.items()
            if type(key) is str
        )
        field["codes"] = [[key, at] for key, at in texts if at in routed]
    elif routed:
        rank = column.calendar_ranks.__getitem__ if column.calendar_ranks else int
        field["menu"] = [
            [code, wording.label(column.categories[code])] for code in sorted(routed, key=rank)
        ]
    return field


def model_of(tree: Tree) -> dict[str, Any]:
    layout = tree.layout
    words, shown_as = [""] * len(layout), list(range(len(layout)))
    for node in np.flatnonzero(tree.is_other).tolist():
        column = tree.columns[layout.column[layout.parent[node]]]
        words[node] = f"{wording.title(column)} is any other value"
    waiting = [ROOT]
    while waiting:
        for branch in branches_of(tree, waiting.pop()):
            waiting.append(branch)
            said = branch.words(limit=12).removesuffix(f" {MARK}")
            for child in branch.nodes:
                words[child], shown_as[child] = said, branch.node
    return {
        "opening": f"{wording.inert(tree.target)} = " if tree.target else "",
        **(_numbers(tree.means) if tree.means else _classes(tree)),
        "column": layout.column.tolist(),
        # JSON has no infinity, but JavaScript compares numbers with its name as if it were one.
        "threshold": [
            at if math.isfinite(at) else json.dumps(at) for at in layout.threshold.tolist()
        ],
        "firstChild": layout.first_child.tolist(),
        "missing": layout.missing.tolist(),
        "unseen": layout.unseen.tolist(),
        "routes": {node: layout.routes(node) for node in np.flatnonzero(layout.n_routes).tolist()},
        "share": np.nan_to_num(tree.shares).tolist() if tree.blends else [],
        "rule": tree.rule_numbers.tolist(),
        "observed": {
            leaf: sized(tree, tally(tree, Branch((leaf,)))) for leaf in tree.rule_leaves.tolist()
        },
        "words": words,
        "shownAs": shown_as,
        "elapsed": ELAPSED.replace("(?P<", "(?<"),
        "classTie": CLASS_TIE,
        "shareTie": SHARE_TIE,
    }


def _classes(tree: Tree) -> dict[str, Any]:
    layout = tree.layout
    # Without blends, the form shows only the probability of a leaf's own class.
    shown = (
        tree.probabilities > 0 if tree.blends else tree.labels[:, None] == range(len(tree.classes))
    )
    leaves, classes = np.nonzero(shown & layout.is_leaf[:, None])
    return {
        "classes": [wording.label(name) for name in tree.classes],
        "label": tree.labels.tolist(),
        "positive": tree.outcomes.positive,
        "cutoff": None if tree.cutoff is None else least_passing(tree.cutoff),
        "chanceName": "class-weighted score" if tree.by_class.are_scores else "probability",
        "decision": decision_note(tree),
        "firstChance": np.searchsorted(leaves, np.arange(len(layout) + 1)).tolist(),
        "chanceClass": classes.tolist(),
        "chance": tree.probabilities[leaves, classes].tolist(),
    }


def _numbers(means: Means) -> dict[str, Any]:
    """Each different answer, as it is printed, takes the place of a class."""
    answers, labels = np.unique(means.prediction, return_inverse=True)
    return {"classes": list(map(means.text, answers)), "label": labels.tolist()}
