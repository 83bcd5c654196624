"""A tree as nested dicts, the form in which textbooks write ID3's."""

from dataclasses import replace
from typing import Any

from plaintree.show.outline import ROOT, Branch, branches_of
from plaintree.tree.conditions import condition_text, listing
from plaintree.tree.model import Tree


def to_dict(tree: Tree) -> Any:
    """`{column: {key: subtree or label}}`; a tree of one leaf is just its label."""
    layout, top = tree.layout, dict[Any, Any]()
    waiting: list[tuple[dict[Any, Any], Any, Branch]] = [(top, None, ROOT)]
    for siblings, key, above in waiting:
        node = above.node
        if layout.is_leaf[node]:
            siblings[key] = tree.prediction_at(node)
            continue
        below: dict[Any, Any] = {}
        siblings[key] = {tree.columns[layout.column[node]].name: below}
        for branch in branches_of(tree, above, group=False):
            if not tree.is_empty[branch.node]:
                waiting.append((below, _key(branch), branch))
    return top[None]


def _key(branch: Branch) -> Any:
    """A lone category as itself, missing alone as None, and anything else as its condition."""
    assert branch.condition is not None
    column, codes = branch.condition.column, sorted(branch.condition.arriving or ())
    missing = branch.condition.missing and column.had_missing
    if column.kind != "category":
        words = condition_text(replace(branch.condition, missing=missing), named=False)
        return None if words == "missing" else words
    if len(codes) + missing <= 1:
        return column.categories[codes[0]] if codes else None
    return f"in {{{listing(column, codes, len(codes))}}}{' or missing' * missing}"
