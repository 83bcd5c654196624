"""Text, rules, explanations and dicts say what `predict` does, on random trees and awkward rows.

The words are read back here as a person would read them, without the code that wrote them.
"""

import datetime as dt
import re
from dataclasses import replace

import numpy as np
import pytest
from random_trees import ALGORITHMS, random_rows, random_tree

import plaintree
from plaintree.show.reasons import Explainer

pytestmark = pytest.mark.filterwarnings("ignore:.*continuous")

CASES = [(algorithm, seed) for algorithm in ALGORITHMS for seed in range(12)]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    algorithm, seed = request.param
    if seed < 10:
        tree = random_tree(seed, algorithm, max_depth=2 if algorithm == "id3" else 4)
    else:
        learner = {"auto": "Tree", "cart": "CART", "id3": "ID3", "c45": "C45"}[algorithm]
        rows, noise = random_rows(seed, 300), np.random.default_rng(seed).random(300) < 0.15
        labels = (
            np.array([(row["code"] or 0) + len(row["colour"] or "") for row in rows]) + noise
        ) % 3
        tree = (
            getattr(plaintree, f"{learner}Classifier")(categorical=["colour"])
            .fit(rows, labels)
            .tree_
        )
        assert tree.depth > 1
    if seed % 2:
        tree = replace(tree, columns=tuple(replace(c, had_missing=False) for c in tree.columns))
    return tree, random_rows(seed + 100, 60, unseen=True)


def written(value):
    text = str(value).removesuffix(" 00:00:00").replace("\n", "\\n")
    return f'"{text}"' if text in ("", "red ", "x,y") else text


def passes(tree, words, row):
    """Whether the words name the row's value; "rest" or "mark" if they take it only by default."""
    column = next(c for c in tree.columns if re.search(f"(^|< ){re.escape(c.name)} ", words))
    cell, marked = row[column.name], words.endswith(" *")
    low, _, test = words.removesuffix(" *").partition(f"{column.name} ")
    main, *extras = test.removeprefix("is ").split(" or ")
    extras.append(main)
    if cell is None:
        return bool({"missing", "anything"} & set(extras)) or (marked and "mark")
    if main in ("not missing", "anything"):
        return True
    if column.kind != "category":
        if main in ("missing", "impossible"):
            return False
        read = float if column.kind == "number" else dt.datetime.fromisoformat
        value, (sign, bound) = read(str(cell)), main.split(" ", 1)
        above = not low or read(low.removesuffix(" < ")) < value
        return above and (value <= read(bound)) == (sign == "<=")
    known = written(cell) in map(written, column.categories)
    if found := re.fullmatch(r"(!?=) (.*)|((?:not )?in) \{(.*)\}", main):
        listed = written(cell) in (found[2] or found[4]).split(", ")
        if (found[1] or found[3]) in ("!=", "not in"):
            return not listed
        if listed:
            return True
    if "unseen" in extras and not known:
        return True
    return "rest" if "any other value" in extras else marked and ("rest" if known else "mark")


def printed_branches(tree):
    """The printed tree as nested dicts of words, figures and children."""
    heading, root, *lines = tree.to_text(full=True).split("\n\n")[0].splitlines()
    table_at = heading.index("rule")
    top = {"children": [], "figures": root[table_at:]}
    open_at = [top]
    for line in lines:
        indent, fork, rest = re.fullmatch("([│ ]*)([├└]─ )?(.*)", line).groups()
        words, figures = re.fullmatch(r"(.*?)(?:[ ·]*(?:^|  )([(\d].*  .*[\d%-]))?", rest).groups()
        if fork:
            branch = {"words": words, "children": []}
            open_at[len(indent) // 3 + 1 :] = [branch]
            open_at[-2]["children"].append(branch)
        elif words:
            branch["words"] += f" {words}"
        branch["figures"] = figures
    return top


def rows_of(branch):
    cells = re.split("  +", branch["figures"].strip())
    return float(cells[int(cells[0][0] == "(") if branch["children"] else 2])


def follow(tree, branch, row):
    """The line where a reader ends, who heeds the notes beneath the tree."""
    while children := branch["children"]:
        verdicts = [passes(tree, child["words"], row) for child in children]
        named = [child for child, v in zip(children, verdicts, strict=True) if v is True]
        taken = named or [child for child, v in zip(children, verdicts, strict=True) if v]
        if not taken and tree.many_way:
            break
        (branch,) = taken or [max(children, key=rows_of)]
    return branch


def test_a_reader_of_the_printed_tree_ends_at_the_right_rule(case):
    tree, rows = case
    top = printed_branches(tree)
    for row, number, label in zip(rows, tree.apply(rows), tree.predict(rows), strict=True):
        if tree.blends and None in tree.explain(row).values.values():
            continue
        end, answer = follow(tree, top, row), str(label).replace("\n", "\\n")
        cells = re.split("  +", end["figures"].strip())
        if end["children"]:
            assert number > tree.n_leaves and cells[0] == f"({answer})"
        else:
            first, _, last = cells[0].partition("-")
            assert int(first) <= number <= int(last or first) and cells[1] == answer


def covering_rules(tree, strays, row):
    def covers(rule):
        parts = rule.premise(strays).split(" and ")
        return all(passes(tree, p[1:-1] if p[0] == "(" else p, row) is True for p in parts)

    return [rule.number for rule in tree.rules() if covers(rule)]


def test_the_words_of_exactly_one_rule_cover_each_row(case):
    """Plain words leave out what no training row brought, but never name a wrong rule."""
    tree, rows = case
    for row, number in zip(rows[:12], tree.apply(rows), strict=False):
        blended = tree.blends and None in tree.explain(row).values.values()
        assert covering_rules(tree, "spell", row) == ([] if blended else [number])
        assert covering_rules(tree, "plain", row) in ([], [number])


def test_rules_and_explanations_agree_with_predict(case):
    tree, rows = case
    rules = list(tree.rules())
    assert [rule.number for rule in rules] == list(range(1, len(rules) + 1))
    np.testing.assert_allclose(np.sum([rule.counts for rule in rules], axis=0), tree.root.counts)
    answers = zip(rows, tree.apply(rows), tree.predict(rows), tree.predict_proba(rows), strict=True)
    for row, number, label, probabilities in answers:
        why = tree.explain(row)
        assert (why.rule, why.prediction) == (rules[number - 1], label)
        assert why.probabilities == pytest.approx(probabilities)
        mixed = np.array(why.shares) @ [rule.probabilities for rule in why.rules]
        assert mixed == pytest.approx(probabilities)
        assert why.values.items() <= row.items()
        covering = [
            rule
            for rule in rules
            if all(c.holds(c.column.encode(row[c.column.name])) for c in rule.conditions)
        ]
        assert covering == ([] if tree.blends and None in why.values.values() else [why.rule])
        names = [condition.column.name for condition in why.rule.conditions]
        assert len(names) == len(set(names))


def test_a_table_is_explained_as_its_rows_are_one_by_one(case, monkeypatch):
    monkeypatch.setattr("plaintree.show.reasons.CHUNK_ROWS", 17)
    tree, rows = case
    explainer = Explainer(tree)
    texts = explainer.texts(rows[:9]).to_pylist() + explainer.texts(rows[9:]).to_pylist()
    for row, text in zip(rows, texts, strict=True):
        why, parts = tree.explain(row), text.split(" | ")
        assert len(parts) == min(len(why.rules), 6)
        for rule, share, part in zip(why.rules[:5], why.shares, parts, strict=False):
            opening, reasons = re.fullmatch(r"(Rule \d+(?: \(.*?%\))?): (.*)", part).groups()
            assert opening.split()[1] == str(rule.number)
            assert reasons == "; ".join(map(str, why.matches(rule)))
            if len(why.rules) > 1:
                assert float(opening.split()[-1][:-2]) == pytest.approx(100 * share, abs=0.051)


def test_the_dict_has_a_label_for_each_leaf_with_rows(case):
    tree, _ = case
    labels, waiting = [], [tree.to_dict()]
    while waiting:
        if isinstance(subtree := waiting.pop(), dict):
            (branches,) = subtree.values()
            waiting += reversed(branches.values())
        else:
            labels.append(subtree)
    assert labels == [rule.prediction for rule in tree.rules() if rule.rows]
