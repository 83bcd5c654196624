"""Whatever a view calls a count, a rate or a mean is worked out again here from the rows."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve
from sklearn.tree import DecisionTreeClassifier

import plaintree
from plaintree import CARTClassifier, CARTRegressor, TreeClassifier, TreeRegressor

SVG = "{http://www.w3.org/2000/svg}"
MODELS = [
    TreeClassifier(),
    TreeClassifier(class_weight="balanced"),
    TreeClassifier(costs={("yes", "no"): 5}),
    TreeClassifier(objective="probability", class_weight={"yes": 3}, positive="no"),
    CARTClassifier(max_depth=3),
    CARTClassifier(max_depth=3, class_weight="balanced"),
    plaintree.C45Classifier(min_samples_leaf=15),
    TreeRegressor(max_leaf_nodes=7),
    CARTRegressor(max_depth=3),
]


class Observed:
    """The training rows under each node, found from `apply` alone."""

    def __init__(self, tree, X, y, weights):
        self.tree, self._rules, self._weights = tree, tree.apply(X), weights
        self._values = np.asarray(y if tree.means else y == tree.positive, float)

    def under(self, node):
        """Rows, weight, the weight of the class of interest, and its rate or the mean."""
        rows = np.isin(self._rules, list(self._rules_under(node)))
        weight, total = self._weights[rows].sum(), (self._weights * self._values)[rows].sum()
        return rows.sum(), weight, total, total / (weight or 1)

    def _rules_under(self, node):
        yield from [node.rule] * node.is_leaf
        for child in node.children:
            yield from self._rules_under(child)

    def nodes(self, node=None):
        yield (node := node or self.tree.root)
        for child in node.children:
            yield from self.nodes(child)

    def by_rule(self):
        return {node.rule: self.under(node) for node in self.nodes() if node.is_leaf}


@pytest.fixture(params=[(at, w) for at in range(len(MODELS)) for w in (False, True)], ids=str)
def observed(request, customers):
    (at, weighted), rng = request.param, np.random.default_rng(request.param[0])
    X, y = customers(1500, at)
    if "Regressor" in type(MODELS[at]).__name__:
        y = 50 + 20 * (y == "yes") + X.age + rng.normal(size=len(y))
    weights = rng.lognormal(size=len(y)) if weighted else np.ones(len(y))
    tree = MODELS[at].fit(X, y, weights).tree_
    assert tree.n_leaves > 2
    return Observed(tree, X, y, weights)


def says(text, value):
    """Whether the text is the value, to the digits that it shows."""
    digits = text.replace(",", "").removesuffix("%")
    step = 10.0 ** -len(digits.partition(".")[2])
    return abs(float(digits) - value * (100 if "%" in text else 1)) <= 0.501 * step


def check_line(tree, cells, figures):
    """`cells` are by heading."""
    rows, weight, total, value = figures
    names = {"rows": rows, "weight": weight, "mean": value, f"rate of {tree.positive}": value}
    names |= {str(tree.positive): total, f"weight of {tree.positive}": total}
    checked = [says(cells[name], names[name]) for name in names.keys() & cells.keys()]
    assert all(checked) and len(checked) >= (1 if tree.means else 3), cells


def check_sentence(text, figures):
    pattern = r"([\d,.]+) rows?(?:\W+weight ([\d,.]*\d))?\W+(?:mean )?([\d,.]*\d%?)"
    rows, weight, value = re.search(pattern, text).groups()
    assert says(rows, figures[0]) and says(weight or rows, figures[1]) and says(value, figures[3])


def test_nodes_rules_and_segments(observed):
    tree, by_rule = observed.tree, observed.by_rule()
    for node in observed.nodes():
        rows, weight, _, value = observed.under(node)
        found = node.rows, sum(node.weights), node.mean if tree.means else node.rate
        assert found == pytest.approx((rows, weight, value))
    frame = tree.rules().to_pandas().set_index("rule")
    for number, figures in by_rule.items():
        check_sentence(str(tree.rules()[number - 1]).rpartition("(")[2], figures)
        found = frame.loc[number, ["rows", "mean" if tree.means else "rate"]].tolist()
        assert found == pytest.approx([figures[0], figures[3]])

    segments, whole = tree.segments().to_pandas(), observed.under(tree.root)
    rows, weight, total, value = np.array([by_rule[number] for number in segments.rule]).T
    assert (np.diff(value) <= 1e-12).all() and rows.sum() == whole[0]
    expected = {"rows": rows, "lift": value / whole[3], "mean" if tree.means else "rate": value}
    expected["cumulative_rows"] = weight.cumsum() / whole[1]
    expected["cumulative_total" if tree.means else "cumulative_positives"] = (
        total.cumsum() / whole[2]
    )
    for name, column in expected.items():
        np.testing.assert_allclose(segments[name], column, err_msg=name)
    assert ((segments.low <= value + 1e-9) & (value <= segments.high + 1e-9))[rows > 1].all()


def test_the_printed_tree(observed):
    heading, *lines = str(observed.tree).split("\n\n")[0].splitlines()
    edges = [found.end() for found in re.finditer(r"\S+( \S+)*", heading)][1:]
    lines = [line for line in lines if len(line) > edges[1] - 1]
    for line, node in zip(lines, observed.nodes(), strict=True):
        cells = {
            heading[start:stop].strip(): line[start:stop].split("  ")[-1].strip()
            for start, stop in pairwise(edges)
        }
        check_line(observed.tree, cells, observed.under(node))


def test_pictures(observed):
    tree, by_rule = observed.tree, observed.by_rule()

    def texts(svg, kind):
        groups = ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@class='{kind}']")
        return [[text.text for text in group.iter(f"{SVG}text")] for group in groups]

    [heading] = texts(tree.to_svg(), "heading")
    for line in texts(tree.to_svg(), "figures"):
        check_line(tree, dict(zip(heading, line, strict=False)), by_rule[int(line[0])])
    for lines, node in zip(
        texts(tree.to_svg(top_down=True), "node"), observed.nodes(), strict=True
    ):
        check_sentence(" | ".join(lines), observed.under(node))
    for graph in (tree.to_dot(), tree.to_mermaid()):
        stated = sorted(map(int, re.findall(r"(\d+) rows?\b", graph.replace(",", ""))))
        assert stated == sorted(observed.under(node)[0] for node in observed.nodes())


def test_explanations_and_the_report(observed, customers):
    tree, by_rule = observed.tree, observed.by_rule()
    for row in customers(20, 99)[0].to_dict("records"):
        why = tree.explain(row)
        check_sentence(str(why).partition("Based on")[2], by_rule[why.rule.number])
    table = re.search(r'(?s)<section id="rules">.*?</section>', tree.to_html())[0]
    lines = table.split("<tr")[2:]
    assert len(lines) == len(by_rule)
    for line in lines:
        cells = dict(re.findall(r'data-name="(.*?)".*?>(.*?)<', line))
        check_line(tree, cells, by_rule[int(re.search(r'data-order="(\d+)"', line)[1])])


def test_intervals_are_wilsons_as_published():
    """Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263, and 0 to 0.1611 for 0 of 20."""
    X, y = [[0]] * 263 + [[1]] * 20, [1] * 81 + [0] * 202
    first, second = CARTClassifier().fit(X, y).tree_.segments()
    found = [first.low, first.high, second.low, second.high]
    assert found == pytest.approx([0.2553, 0.3662, 0, 0.1611], abs=5e-5)


@pytest.mark.parametrize("model", MODELS[:7], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_measures_are_scikit_learns(model, weighted, customers):
    (X, y), (X_test, y_test) = customers(800), customers(500, 1)
    X_test.loc[::7, "age"] = np.nan
    weights = np.random.default_rng(0).lognormal(size=500) if weighted else None
    tree = plaintree.assess(model, X, y, test=(X_test, y_test, weights))
    chances = tree.predict_proba(X_test)[:, tree.classes.index(tree.positive)]
    truth, estimate = y_test == tree.positive, tree.findings.estimate
    alarms, found, _ = roc_curve(truth, chances, sample_weight=weights)
    assert estimate.auc == pytest.approx(roc_auc_score(truth, chances, sample_weight=weights))
    assert estimate.brier == pytest.approx(brier_score_loss(truth, chances, sample_weight=weights))
    assert estimate.ks == pytest.approx(np.abs(found - alarms).max())
    rate = np.average(truth, weights=weights)
    gains = np.interp(np.arange(1, 11) / 10, rate * found + (1 - rate) * alarms, found)
    assert [gain.positives for gain in estimate.gains] == pytest.approx(gains)


def test_carts_class_weighted_scores_are_scikit_learns_and_never_called_rates(customers):
    X, y = customers(900)
    X, settings = X[["age", "calls"]], {"max_depth": 2, "class_weight": "balanced"}
    ours = CARTClassifier(**settings).fit(X, y)
    theirs = DecisionTreeClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert "class-weighted score" in str(ours.tree_.explain(X.iloc[0]))
    assert "score" in str(ours.tree_).splitlines()[0]


def test_the_estimate_leads_with_what_was_fitted_for(customers):
    def opening(**settings):
        tree = plaintree.assess(TreeClassifier(**settings), *customers(900))
        assert "no better" not in repr(tree.findings)
        return repr(tree.findings.estimate)

    assert opening().startswith("Accuracy: ")
    assert opening(objective="probability").startswith("AUC for yes")
    assert opening(class_weight="balanced").startswith("Accuracy with the classes weighted")
    costly = opening(costs={("yes", "no"): 5})
    assert costly.startswith("Cost per row") and "yes taken for no costs 5" in costly
    assert "Always giving yes, the cheapest answer" in costly


def test_rules_name_only_what_rows_brought():
    rows = [{"line": "none", "films": "no line", "tv": 0}] * 30
    rows += [{"line": "fibre", "films": f, "tv": tv} for f in ("yes", "no") for tv in (0, 1)] * 5
    y = [f"{row['line']} {row['films'] == 'yes'} {row['tv']}" for row in rows]
    tree = CARTClassifier().fit(rows, y).tree_
    said = [rule.premise() for rule in tree.rules()]
    assert not any("fibre" in words and "no line" in words for words in said)
    assert "tv = 0" in str(tree) and "missing" not in "".join(said) and "*" not in "".join(said)
