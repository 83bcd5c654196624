"""The report in a real browser. `visit` also fails on any request or console message."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from command_line import write_csv
from every_kind import LEVELS, as_columns, rows_of_every_kind
from random_trees import (
    ALGORITHMS,
    AWKWARD,
    changed,
    random_regression_tree,
    random_rows,
    random_tree,
)

import plaintree
from plaintree.tree import wording
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.findings import Findings, RunnerUp, Size
from plaintree.values import as_category

ENTER = """(cases) => cases.map((entries) => {
  for (const label of document.querySelectorAll("form label")) {
    const input = label.control, text = entries[label.textContent];
    const options = [...(input.options ?? [])];
    const option = options.find((o) => o.textContent === text) ?? options.at(text ? -1 : 0);
    input.value = option?.value ?? text;
  }
  document.forms[0].dispatchEvent(new Event("input"));
  return ["#prediction", "#probability", ".rule"]
    .map((part) => document.querySelector(part).textContent);
})"""


def typed(column, cell):
    if cell is None:
        return ""
    return wording.label(as_category(cell)) if column.kind == "category" else str(cell)


def check_form(page, tree, rows):
    cases = [{wording.title(c): typed(c, row[c.name]) for c in tree.columns} for row in rows]
    expected = zip(
        tree.predict(rows).tolist(), tree.predict_proba(rows), tree.apply(rows), strict=True
    )
    for answer, (label, shares, rule) in zip(page.evaluate(ENTER, cases), expected, strict=True):
        assert answer[::2] == [wording.label(label), f"Rule {rule}"]
        assert float(answer[1][:-1]) == pytest.approx(
            100 * shares[tree.classes.index(label)], abs=0.051
        )


def shown_rules(page):
    return page.eval_on_selector_all(
        ".figures",
        """(all) => all.filter((line) => line.getBoundingClientRect().width)
            .map((line) => line.firstChild.textContent)""",
    )


def with_findings(tree):
    size = len(tree.classes)
    confusion = tuple(tuple(3.0 if a == b else 1.0 for b in range(size)) for a in range(size))
    estimate = Estimate("<b>folds", tree.classes, confusion, 35, 0.2, 0.5, 0.8, ("Mind <b>this",))
    runners_up = tuple(RunnerUp(0, at, 0.125, 0.25) for at in range(len(tree.columns)))
    return replace(tree, findings=Findings(estimate, (Size(2, 0.375),), runners_up))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_form_answers_as_predict_does(visit, algorithm):
    for seed in range(4):
        tree = random_tree(seed, algorithm, max_depth=2 if algorithm == "id3" else 4)
        check_form(visit(tree.to_html()), tree, random_rows(seed + 50, 60, unseen=True))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("learner", [plaintree.CARTClassifier, plaintree.C45Classifier])
def test_the_form_reads_every_kind_of_column(visit, learner, tmp_path):
    def with_a_code_for_blanks(rows):
        return [row | {"amount": row["amount"] or -999} for row in rows]

    path = write_csv(
        tmp_path / "t.csv", as_columns(with_a_code_for_blanks(rows_of_every_kind(0, 900)))
    )
    tree = learner(ordered=LEVELS).fit(plaintree.read_table(path, missing=["-999"]), "y").tree_
    rows = [row | {"housing": "Own"} for row in with_a_code_for_blanks(rows_of_every_kind(1, 150))]
    check_form(visit(tree.to_html()), tree, rows)


def test_the_form_reaches_past_what_is_drawn(visit, deep_tree, wide_tree):
    check_form(visit(deep_tree.to_html()), deep_tree, [{"x": x} for x in (0, 70, 4999.5, None)])
    rows = [{"shop": shop, "till": "back"} for shop in ("s0001", "s0199", "s4001", "new", None)]
    check_form(visit(wide_tree.to_html()), wide_tree, rows)


@pytest.fixture
def stairs():
    rows = [{"x": x, "day": date(2020, 1, 1 + x % 2)} for x in range(16)]
    labels = [f"{row['x'] // 8}{row['day'].day}" for row in rows]
    return plaintree.CARTClassifier().fit(rows, labels).tree_


def test_typing_marks_the_path_and_bad_entries_get_a_message(visit, stairs):
    page = visit(stairs.to_html())
    page.click("#fold-all")
    page.get_by_label("x", exact=True).fill(" 9 ")
    page.get_by_label("day").fill("2020-01-01T23:30-01:00")
    assert page.inner_text("#prediction") == "12"
    assert page.locator(".taken").count() == 3
    assert shown_rules(page) == ["1-2", "3", "4"]
    for name, text in (("x", "1,000"), ("day", "2020-02-30"), ("day", "01/02/2020")):
        page.get_by_label(name, exact=True).fill(text)
        assert f"{name}: write a" in page.inner_text("#answer")
        assert page.locator("#prediction").count() == 0


def test_folding_and_zoom(visit, stairs):
    page = visit(stairs.to_html())
    assert shown_rules(page) == ["1", "2", "3", "4"]
    page.locator(".test[role=button]").first.click()
    assert shown_rules(page) == ["1-2", "3", "4"]
    page.keyboard.press("Enter")
    assert shown_rules(page) == ["1", "2", "3", "4"]
    width = page.locator("svg").bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator("svg").bounding_box()["width"] == pytest.approx(1.25 * width, abs=1)


def test_the_script_arranges_an_open_tree_as_python_does(visit):
    tree = random_tree(3, "cart")
    places = "(all) => all.map((g) => g.transform.baseVal[0].matrix.f)"
    drawn = visit(tree.to_svg()).eval_on_selector_all(".branch", places)
    page = visit(tree.to_html())
    page.click("#open-all")
    assert page.eval_on_selector_all(".branch", places) == pytest.approx(drawn, abs=0.1)


def test_a_huge_tree_starts_folded(visit, bushy_tree):
    page = visit(bushy_tree.to_html())
    assert 10 < len(shown_rules(page)) <= 40
    assert "busiest of 16,384 rules" in page.inner_text("#rules")


@pytest.mark.parametrize("width", [360, 1280])
def test_awkward_text_stays_text_and_within_the_page(visit, width):
    names = [*AWKWARD, "</script><!--", "{{ 1 + 1 }}", "long" * 40]
    rows = [
        {name: names[at] if name == other else "no" for name in names}
        for at, other in enumerate(names)
    ]
    tree = with_findings(replace(plaintree.ID3Classifier().fit(rows, names).tree_, target="<b>t"))
    page = visit(tree.to_html("</title><b>"), width)
    assert page.title() == page.inner_text("h1") == "</title><b>"
    assert page.locator("b").count() == 0 and page.locator("script").count() == 2
    predictions = {text.strip() for text in page.locator(".prediction").all_text_contents()}
    assert predictions == {name.replace("\n", "\\n") for name in names}
    check_form(page, tree, rows)
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_findings_appear_only_where_there_are_some(visit):
    tree, parts = random_tree(0, "auto"), "#estimate, #confusion, #sizes, #runners-up"
    assert visit(tree.to_html()).locator(parts).count() == 0
    page = visit(with_findings(tree).to_html())
    estimate, confusion, sizes, runners_up = page.locator(parts).all_inner_texts()
    assert "0.500" in estimate and "0.800" in estimate
    assert "no 3 1 75.0%" in " ".join(confusion.split())
    assert "62.5%" in sizes and "0.125" in runners_up
    page.emulate_media(media="print")
    assert not page.is_visible("form") and page.is_visible("#picture svg:visible")


def test_a_single_leaf_has_a_report(visit):
    tree = plaintree.CARTClassifier().fit([[1], [2]], ["a", "a"]).tree_
    assert shown_rules(visit(tree.to_html())) == ["1"]


def test_the_report_holds_no_value_that_the_tree_does_not_test():
    rows = [{"age": 1000.125 + at, "name": f"person-{at}"} for at in range(20)]
    html = plaintree.CARTClassifier().fit(rows, [at < 10 for at in range(20)]).tree_.to_html()
    assert "person-" not in html and ".125" not in html


def test_the_report_grows_with_the_leaves_and_not_the_classes():
    X = np.arange(3000.0)[:, None]
    tree = plaintree.CARTClassifier().fit(X, np.arange(3000) // 2).tree_
    smoothed = changed(tree, probabilities=0.9 * tree.probabilities + 0.1 / 1500)
    assert len(smoothed.to_html()) < 1.1 * len(tree.to_html()) < 5e6


def test_the_form_gives_a_regression_tree_s_numbers(visit):
    script = ENTER.replace('"#probability", ', "")
    for seed in range(4):
        tree, rows = random_regression_tree(seed), random_rows(seed + 50, 60, unseen=True)
        cases = [{wording.title(c): typed(c, row[c.name]) for c in tree.columns} for row in rows]
        expected = zip(tree.predict(rows), tree.apply(rows), strict=True)
        answers = visit(tree.to_html()).evaluate(script, cases)
        assert answers == [[tree.means.text(value), f"Rule {rule}"] for value, rule in expected]


def test_the_plot_of_errors_holds_every_scored_row(visit):
    X = np.random.default_rng(0).normal(size=(300, 2))
    page = visit(plaintree.assess(plaintree.TreeRegressor(), X, X.sum(axis=1)).to_html())
    tips = page.eval_on_selector_all("#errors title", "(all) => all.map((tip) => tip.textContent)")
    assert sum(int(tip.split()[0]) for tip in tips) == 300
