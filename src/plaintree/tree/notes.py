"""The sentences that go once beneath a tree or its rules, rather than on every line."""

import numpy as np

from plaintree.tree import wording
from plaintree.tree.conditions import MARK
from plaintree.tree.model import Tree

CHOSEN = "†"  # Marks a test that a person chose.
_STRAYS = "A blank or a value that no branch names takes the branch"
_BLEND = "A missing value takes every branch of its test, and the answers are blended."
_OTHERS = "A value that no branch names gets the answer of all the rows at that test."
_FLAGS = "In a column of 0 and 1, any number above 0 counts as 1, and any other as 0."
_COSTS_SPELLED = 2


def is_weighted(tree: Tree) -> bool:
    return not np.allclose(tree.totals, tree.counts.sum(axis=1), rtol=1e-9, atol=0)


def routing_notes(tree: Tree, marked: bool | None) -> list[str]:
    """Where the values go that no line names. `marked` is None for a list of rules."""
    tested = [tree.columns[at] for at in tree.layout.tested_columns]
    flags = [_FLAGS] if any(column.is_flag for column in tested) else []
    if tree.many_way:
        others = [_OTHERS] if tree.is_other.any() else []
        return [_BLEND, *others, *flags] if tree.blends else others + flags
    if all(column.had_missing and column.kind != "category" for column in tested):
        return flags
    if marked is None:
        return ["A blank or a value that no rule names goes where the drawn tree sends it.", *flags]
    layout, rows = tree.layout, tree.counts.sum(axis=1)
    firsts = layout.first_child[~layout.is_leaf]
    ties = ", or the first of equals" * bool((rows[firsts] == rows[firsts + 1]).any())
    return [f"{_STRAYS} {f'marked {MARK}, or else the one ' * marked}with more rows{ties}.", *flags]


def figure_notes(tree: Tree, estimates: bool = True) -> list[str]:
    """What the figures are. With `estimates`, the view shows probabilities beside its rates."""
    if tree.means:
        lines = []
        if is_weighted(tree):
            lines.append("The mean and std (standard deviation) are by weight.")
        if tree.means.is_smoothed and not (tree.chosen_answers and tree.algorithm == "cart"):
            lines += [
                "A prediction also draws on similar rows, so it differs from its own rows' mean."
            ]
        return lines + steering_notes(tree)
    lines = ["Rates are by weight."] if is_weighted(tree) else []
    if estimates and shows_estimate(tree):
        lines.append(
            "A rate is observed. A score has the class weights in it, so it is no probability."
            if tree.by_class.are_scores
            else "A rate is observed in the training rows. A probability is estimated for new ones."
        )
    return lines + list(filter(None, [decision_note(tree)])) + steering_notes(tree)


def steering_notes(tree: Tree) -> list[str]:
    """What was decided by a person, and not learned."""
    lines, answer, turn = [], "prediction", 1
    if tree.outcomes.positive is not None:
        answer = f"{tree.by_class.probability_name} of {wording.class_name(tree.positive)}"
        turn = 1 if tree.outcomes.positive else -1
    for sign, verb in ((turn, "falls"), (-turn, "rises")):
        if names := [wording.title(one) for one in tree.columns if one.direction == sign]:
            lines.append(f"The {answer} never {verb} with a rise in {_some(names)}.")
    if tree.chosen_tests:
        tested = dict.fromkeys(tree.layout.column[list(tree.chosen_tests)].tolist())
        names = [wording.title(tree.columns[at]) for at in tested]
        count = wording.counted(len(tree.chosen_tests), "test")
        lines.append(f"{CHOSEN} A person chose {count}, on {_some(names)}.")
    if rules := sorted(tree.rule_numbers[list(tree.chosen_answers)].tolist()):
        lines.append(
            f"A person set the answer of rule{'s' * (len(rules) > 1)} "
            f"{_some(list(map(str, rules)))}."
        )
    return lines


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + f" and {len(names) - 8:,} more" * (len(names) > 8)


def shows_estimate(tree: Tree) -> bool:
    return tree.outcomes.positive is not None and tree.by_class.is_smoothed


def decision_note(tree: Tree) -> str:
    """How the labels were chosen, where that is not simply by the likeliest class."""
    outcomes, names = tree.by_class, list(map(wording.class_name, tree.classes))
    if outcomes.cutoff is not None:
        return (
            f"The prediction is {wording.class_name(tree.positive)} wherever its "
            f"{outcomes.probability_name} is at least {outcomes.cutoff}."
        )
    reasons = []
    if outcomes.costs is not None:
        unusual = np.argwhere(outcomes.costs != 1 - np.eye(len(names)))
        reasons = [
            f"{names[actual]} taken for {names[said]} costs {outcomes.costs[actual, said]:,g}"
            for actual, said in unusual[:_COSTS_SPELLED]
        ] + ["and so on"] * (len(unusual) > _COSTS_SPELLED)
    if (factors := outcomes.class_weights) is not None and factors.min() < factors.max():
        most, least = factors.argmax(), np.where(factors > 0, factors, np.inf).argmin()
        times = wording.quantity(factors[most] / factors[least])
        if most != least:
            reasons.append(f"a row of {names[most]} weighs as {times} of {names[least]}")
    return f"A less likely class can be the prediction: {', '.join(reasons)}." if reasons else ""
