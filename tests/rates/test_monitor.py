import numpy as np
import pytest
from command_line import attempt, run

import plaintree
from plaintree import CARTClassifier, CARTRegressor, monitor

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture(params=["classes", "numbers"])
def fitted(request, customers):
    X, y = customers(6000)
    if request.param == "classes":
        return CARTClassifier(max_leaf_nodes=8).fit(X, y).tree_, X, y
    y = (X.age + 30 * (y == "yes")).rename("left")
    return CARTRegressor(max_leaf_nodes=8).fit(X, y).tree_, X, y


def test_it_is_quiet_on_random_halves(fitted):
    tree, X, y = fitted
    for half in np.random.default_rng(0).random((20, len(X))) < 0.5:
        drift = monitor(tree, X[half], y[half])
        assert drift.ok and repr(drift).endswith("Nothing has moved.")


def test_it_names_the_rule_that_was_thinned_out(fitted):
    tree, X, _ = fitted
    rules = tree.apply(X)
    for thinned in range(1, 9):
        kept = (rules != thinned) | (np.arange(len(X)) % 5 == 0)
        drift = monitor(tree, X[kept])
        before, now = (np.bincount(own)[1:] / len(own) for own in (rules, rules[kept]))
        assert drift.moved[0] == thinned and f"Rule {thinned} (" in "".join(drift.alerts)
        assert drift.psi == pytest.approx(((now - before) * np.log(now / before)).sum())
        assert [line.share for line in drift.rules] == pytest.approx(now)


def test_it_sees_a_rule_whose_outcome_has_moved(fitted):
    tree, X, y = fitted
    last = tree.segments()[-1].rule
    inside = tree.apply(X) == last
    y = y.mask(inside & (X.index % 2 == 0), 200.0 if tree.means else "yes")
    drift = monitor(tree, X, y)
    assert drift.moved == [last]
    expected = (y if tree.means else y == "yes")[inside].mean()
    assert drift.rules[last - 1].outcome == pytest.approx(expected)


def test_blanks_and_unseen_values(customers):
    X, y = customers(2000)
    tree = CARTClassifier(max_depth=3).fit(X, y).tree_
    X.loc[:199, "age"], X.loc[:99, "plan"] = np.nan, "gold"
    columns = {one.column: one for one in monitor(tree, X).columns}
    assert (columns["age"].blanks, columns["age"].blanks_moved) == (200, True)
    assert (columns["plan"].unseen, columns["plan"].example) == (100, "gold")


def test_a_file_in_many_batches_gives_the_same_and_can_fail_a_job(fitted):
    tree, X, y = fitted
    tree.save("m.json")
    table = X.assign(left=y)
    table.to_csv("same.csv", index=False)
    later = table[table.age > 30].sample(150_000, replace=True, random_state=0)
    later.to_parquet("later.parquet", row_group_size=10_000)
    streamed, whole = monitor(tree, "later.parquet"), monitor(tree, later, "left")
    assert repr(streamed) == repr(whole) and not streamed.ok
    assert attempt("monitor", "m.json", "same.csv", "--fail-on-alert").status == 0
    assert attempt("monitor", "m.json", "later.parquet", "--fail-on-alert").status == 1
    assert "Alert: " in run("monitor", "m.json", "later.parquet", "--report", "r.html").out


def test_the_page_keeps_text_as_text():
    rows = [{"<i>": value} for value in ("<b>", "c")] * 50
    tree = plaintree.CARTClassifier().fit(rows, ["<u>", "v"] * 50).tree_
    page = monitor(tree, [{"<i>": "<s>"}] * 50, ["<em>"] * 50).to_html("<q>")
    assert not any(tag in page for tag in ("<b>", "<u>", "<s>", "<em>", "<q>", "<i> "))
    assert "&lt;s&gt;" in page
