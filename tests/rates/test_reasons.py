import numpy as np
import pytest
from command_line import run
from random_trees import ALGORITHMS, random_regression_tree, random_rows, random_tree

import plaintree
from plaintree.show.reasons import Explainer


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "regression"])
@pytest.mark.parametrize("seed", range(3))
def test_reasons_add_up_and_a_table_has_those_of_its_rows(algorithm, seed):
    is_numeric, rows = algorithm == "regression", random_rows(seed + 9, 30, unseen=True)
    tree = random_regression_tree(seed) if is_numeric else random_tree(seed, algorithm, max_depth=3)
    table = [column.to_pylist() for column in Explainer(tree).reasons(rows, 2)]
    for row, *cells in zip(rows, *table, strict=True):
        why = tree.explain(row)
        if is_numeric:
            moved = why.prediction - tree.root.prediction
        else:
            at = tree.classes.index(why.prediction if tree.positive is None else tree.positive)
            moved = why.probabilities[at] - tree.root.probabilities[at]
        changes = [reason.change for reason in why.reasons]
        assert sum(changes) == pytest.approx(moved, abs=1e-9 * np.abs(changes).sum() + 1e-13)
        assert changes == sorted(changes, key=abs, reverse=True)
        assert sorted(reason.column for reason in why.reasons) == sorted(why.values)
        expected = [part for reason in why.reasons for part in (reason.text, reason.change)]
        assert cells == pytest.approx([*expected, *[None] * 4][:4])


@pytest.mark.usefixtures("in_scratch_folder")
def test_adverse_reasons_only_raise_the_risk(customers):
    X, y = customers(2000)
    X[:50].to_csv("new.csv", index=False)
    tree = plaintree.CARTClassifier(max_depth=3).fit(X, y).tree_
    tree.save("m.json")
    scored = run("predict", "m.json", "new.csv", "--reasons", "2", "--adverse").rows
    for row, line in zip(X.to_dict("records"), scored, strict=False):
        raising = [reason.text for reason in tree.explain(row).reasons if reason.change > 0]
        assert [line["reason_1"], line["reason_2"]] == [*raising, "", ""][:2]
