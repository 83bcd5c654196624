"""The report's table of rules. Where they can be ranked, it is the table of segments."""

from typing import Any

import numpy as np

from plaintree.show.outline import Branch, Figures, tally
from plaintree.show.scene import WHOLE_LEAVES, class_colours
from plaintree.show.segments import Segments
from plaintree.tree import wording
from plaintree.tree.conditions import condition_text
from plaintree.tree.model import Tree
from plaintree.tree.notes import figure_notes, is_weighted, routing_notes
from plaintree.tree.rules import Rules, prediction_text

BUSIEST = 300  # How many lines are kept of a table that is too long to hold.


def rule_table(tree: Tree, rules: Rules) -> dict[str, Any]:
    ranked = Segments(tree) if tree.means or tree.outcomes.positive is not None else None
    leaves = tree.rule_leaves[~tree.is_other[tree.rule_leaves]] if ranked is None else ranked.leaves
    places, colours = np.arange(len(leaves)), class_colours(tree)
    if len(leaves) > WHOLE_LEAVES:
        places = np.sort(np.argsort(-tree.totals[leaves], kind="stable")[:BUSIEST])
    if ranked is None:
        figures = _by_class(tree, leaves[places].tolist())
        notes = routing_notes(tree, None) + figure_notes(tree)
    else:
        figures, notes = [ranked.figures(ranked[at]) for at in places.tolist()], ranked.notes()
    lines = [
        {
            "number": tree.rule_numbers[leaf],
            "conditions": [condition_text(part, "plain") for part in rules.conditions_at(leaf)],
            "prediction": prediction_text(tree, tree.prediction_at(leaf)),
            "order": tree.means.prediction[leaf] if tree.means else tree.labels[leaf],
            "colour": colours[tree.labels[leaf]] if colours else None,
            "figures": own,
            "is_empty": tree.is_empty[leaf],
        }
        for leaf, own in zip(leaves[places].tolist(), figures, strict=True)
    ]
    answers = {} if tree.means else {line["order"]: line["prediction"] for line in lines}
    return {
        "rules": lines,
        "n_rules": len(leaves),
        "are_segments": ranked is not None,
        "answers": sorted(answers.items()),
        "rule_notes": notes,
    }


def _by_class(tree: Tree, leaves: list[int]) -> list[dict[str, tuple[str, float]]]:
    figures, weighted, lines = Figures(tree), is_weighted(tree), []
    for leaf in leaves:
        end = tally(tree, Branch((leaf,)))
        line = {"rows": (wording.amount(end.rows), end.rows)}
        line |= {"weight": (wording.amount(end.weight), end.weight)} if weighted else {}
        rates = [end.rates[end.label]] if figures.follows_prediction else end.rates
        for one, rate in zip(figures.of(end), rates, strict=True):
            line["rate of " * (not figures.follows_prediction) + one.heading] = one.text, rate
        lines.append(line)
    return lines
