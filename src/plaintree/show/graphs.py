"""A tree in the languages of Graphviz and Mermaid, which lay it out themselves."""

import re

from plaintree.show.outline import sized
from plaintree.show.scene import Item, chosen_scene, class_colours, legend, paled
from plaintree.tree.model import Tree
from plaintree.tree.rules import outcome
from plaintree.typeset import shorten, wrap

# As it comes, Mermaid refuses more than 500 edges or 50,000 characters.
_MERMAID_LEAVES, _MERMAID_CHARACTERS = 250, 50_000
_WRAP, _LONGEST = 30, 200


def to_dot(tree: Tree, max_leaves: int | None = None) -> str:
    items = chosen_scene(tree, max_leaves)
    lines = [
        "digraph tree {",
        f"  graph [rankdir=LR, ordering=out, fontname=Helvetica, fontsize=11, labeljust=l, "
        f"label={_dot_text(legend(tree, items))}]",
        '  node [shape=box, style="rounded,filled", fillcolor="#f6f8fa", fontname=Helvetica]',
        '  edge [fontname=Helvetica, color="#8c98a4", arrowhead=none]',
    ]
    for item in items:
        name, style = _name(item), ""
        if tint := _tint(tree, item):
            style = f', fillcolor="{tint}"'
        elif not (item.children or item.is_leaf):
            style = ', style="rounded,dashed"'
        lines.append(f"  {name} [label={_dot_text(_caption(tree, item))}{style}]")
        if item.parent:
            label = _dot_text(wrap(item.words, _WRAP))
            thickness = 1 + 7 * item.tally.rows / items[0].tally.rows
            lines.append(
                f"  {_name(item.parent)} -> {name} [label={label}, penwidth={thickness:.1f}]"
            )
    return "\n".join([*lines, "}\n"])


def to_mermaid(tree: Tree, max_leaves: int | None = None) -> str:
    """By default, folded as far as Mermaid's limits ask."""
    budget = _MERMAID_LEAVES if max_leaves is None else max_leaves
    source = _mermaid(tree, chosen_scene(tree, budget))
    while max_leaves is None and len(source) > _MERMAID_CHARACTERS and budget > 1:
        source = _mermaid(tree, chosen_scene(tree, budget := budget // 2))
    return source


def _mermaid(tree: Tree, items: list[Item]) -> str:
    lines, tinted = ["flowchart LR"], dict[str, list[str]]()
    for item in items:
        caption = _mermaid_text(_caption(tree, item))
        node = _name(item) + (f"({caption})" if item.children else f"[{caption}]")
        if item.parent:
            node = f"{_name(item.parent)} -->|{_mermaid_text(wrap(item.words, _WRAP))}| {node}"
        lines.append(f"  {node}")
        if tint := _tint(tree, item):
            tinted.setdefault(tint, []).append(_name(item))
    if notes := legend(tree, items):
        lines += [f"  notes[{_mermaid_text(notes)}]", "  style notes fill:none,stroke:none"]
    for at, (tint, names) in enumerate(tinted.items()):
        lines += [f"  classDef c{at} fill:{tint},color:#000", f"  class {','.join(names)} c{at}"]
    return "\n".join(lines) + "\n"


def _name(item: Item) -> str:
    return f"n{item.branch.node}"


def _caption(tree: Tree, item: Item) -> list[str]:
    end = item.tally
    size = sized(tree, end)
    if item.children:
        return [item.test, size]
    if tree.means:
        size += f", std {tree.means.text(tree.means.std[end.node])}"
    if not item.is_leaf:
        return [f"{item.test} ...", f"{item.n_rules:,} rules, folded", size]
    rules = f"rule{'s' * (item.n_rules > 1)} " * (not end.rules.endswith("rules")) + end.rules
    return [outcome(tree, tree.prediction_at(end.node)), rules, size]


def _tint(tree: Tree, item: Item) -> str:
    """A leaf's class colour; empty if it has none."""
    colours = class_colours(tree) if item.is_leaf else []
    return paled(colours[item.tally.label]) if colours else ""


def _dot_text(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(shorten(line, _LONGEST).translate(escapes) for line in lines) + '"'


def _mermaid_text(lines: list[str]) -> str:
    """Whatever Mermaid could read as its own syntax, HTML, Markdown or maths becomes an entity."""
    risky = re.compile(r"[^\w ,.=\-\x80-\U0010ffff]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)\.(?= |$)")
    safe = (
        risky.sub(lambda found: f"#{ord(found[0])};", shorten(line, _LONGEST)) for line in lines
    )
    return '"' + "<br>".join(safe) + '"'
