"""The report: one HTML file that works offline and holds totals only, never training rows."""

import base64
import hashlib
from typing import Any

import numpy as np

from plaintree.show.form import fields_of, model_of
from plaintree.show.markup import size_of
from plaintree.show.pages import page_file, render
from plaintree.show.plots import calibration_plot, error_plot, gains_chart
from plaintree.show.rule_table import BUSIEST, rule_table
from plaintree.show.scene import Item, overview
from plaintree.show.slide import to_slide
from plaintree.show.svg import foldable_svg
from plaintree.tree import class_wording, findings, wording
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.conditions import condition_text
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.findings import RunnerUp
from plaintree.tree.importance import column_importance
from plaintree.tree.model import Tree
from plaintree.tree.rules import Rules

_LEARNERS = {"auto": "plaintree's default learner", "cart": "CART", "id3": "ID3", "c45": "C4.5"}
_OPEN_LINES = 30  # A longer table starts closed.
_MATRIX_CLASSES = 30
_TOP_COLUMNS = 15
_A4 = np.array([688, 900])  # The pixels that a picture has on a printed page.
_LEGIBLE, _FEW_LEAVES = 0.83, 24  # At that scale, its words are 8 points high.


def to_html(tree: Tree, title: str | None = None) -> str:
    picture, items = foldable_svg(tree)
    script = "".join(map(page_file, ("picture.js", "element.js", "form.js", "tables.js")))
    found, fields, rules = tree.findings, fields_of(tree), Rules(tree)
    estimate = found.estimate
    return render(
        "report.html",
        title=title or default_title(tree),
        about=_about(tree),
        target=wording.inert(tree.target or "prediction"),
        positive=None if tree.outcomes.positive is None else wording.class_name(tree.positive),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        picture=picture,
        printed_picture=_for_paper(tree, picture),
        cut_short=not all(item.children or item.is_leaf for item in items),
        fields=fields,
        data={"fields": fields, **model_of(tree), **_folds(items, overview(tree))},
        measures=estimate.measures() if estimate else [],
        cautions=estimate.cautions if estimate else (),
        estimate=_estimate(tree, estimate) if isinstance(estimate, Estimate) else None,
        error_plot=error_plot(estimate) if isinstance(estimate, ErrorEstimate) else None,
        numeric=bool(tree.means),
        sizes=findings.size_table(found.sizes, tree.n_leaves, found.lead) if found.sizes else None,
        stability=findings.stability_table(found.stability) if found.stability else None,
        importance=_importance(tree),
        open_lines=_OPEN_LINES,
        **rule_table(tree, rules),
        runners_up=[_runner_up(tree, rules, entry) for entry in _busiest_runners_up(tree)],
        n_runners_up=len(found.runners_up),
    )


def default_title(tree: Tree, table: str = "") -> str:
    subject = f" for {wording.inert(tree.target)}" if tree.target else ""
    return f"{table}: decision tree{subject}" if table else f"Decision tree{subject}"


def _for_paper(tree: Tree, picture: str) -> str | None:
    """The tree from the top down, if the usual picture would print too small and that would not."""
    if tree.n_leaves > _FEW_LEAVES or (scale := (_A4 / size_of(picture)).min()) >= _LEGIBLE:
        return None
    slide = to_slide(tree)
    return slide if (_A4 / size_of(slide)).min() > scale else None


def _about(tree: Tree) -> str:
    size = wording.rows(tree.counts[0].sum(), tree.totals[0])
    held = f"in {wording.counted(len(tree.classes), 'class', 'classes')}"
    if tree.means:
        held = f"with a mean of {tree.means.text(tree.means.mean[0])}"
    helped = " and a person" * bool(tree.chosen_tests or tree.chosen_answers)
    return (
        f"Learned by {_LEARNERS[tree.algorithm]}{helped} from {size}, {held}. "
        f"It has {wording.counted(tree.n_leaves, 'leaf', 'leaves')} and depth {tree.depth:,}, "
        f"and tests {len(tree.layout.tested_columns):,} of "
        f"{wording.counted(len(tree.columns), 'column')}."
    )


def _folds(items: list[Item], opened: list[Item]) -> dict[str, Any]:
    place = {item: at for at, item in enumerate(items)}
    return {
        "drawnParent": [place[item.parent] if item.parent else -1 for item in items],
        "opened": [item.branch.node for item in opened if item.children],
    }


def _estimate(tree: Tree, estimate: Estimate) -> dict[str, Any]:
    fits = len(estimate.classes) <= _MATRIX_CLASSES
    confusion = np.array(estimate.confusion)
    return {
        "charts": _charts(tree, estimate),
        "matrix": class_wording.confusion_table(estimate) if fits else None,
        "shades": (confusion / confusion.sum(axis=1, keepdims=True).clip(1e-300)).tolist()
        if fits
        else [],
        "classes": None if fits else class_wording.class_table(estimate, _MATRIX_CLASSES),
        "mistakes": class_wording.mistake_table(estimate, 10) if len(confusion) > 8 else [],
    }


def _charts(tree: Tree, estimate: Estimate) -> dict[str, Any] | None:
    if not (ranking := estimate.ranking) or estimate.positive is None:
        return None
    name, kind = wording.class_name(estimate.positive), tree.by_class.probability_name
    return {
        "name": name,
        "kind": kind,
        "gains": gains_chart(ranking, name),
        "calibration": calibration_plot(ranking, estimate.n_cases, kind),
        "measures": class_wording.ranking_measures(estimate),
    }


def _importance(tree: Tree) -> list[tuple[str, float]]:
    shares = column_importance(tree).tolist()
    ranked = sorted(tree.layout.tested_columns, key=lambda at: -shares[at])
    lines = [(wording.title(tree.columns[at]), shares[at]) for at in ranked[:_TOP_COLUMNS]]
    if rest := ranked[_TOP_COLUMNS:]:
        lines.append((wording.counted(len(rest), "other column"), sum(shares[at] for at in rest)))
    return lines


def _busiest_runners_up(tree: Tree) -> list[RunnerUp]:
    return sorted(tree.findings.runners_up, key=lambda entry: -tree.totals[entry.node])[:BUSIEST]


def _runner_up(tree: Tree, rules: Rules, entry: RunnerUp) -> dict[str, Any]:
    def test(at: int, threshold: float | None) -> str:
        column = tree.columns[at]
        has_cut = threshold is not None and threshold < np.inf and not column.is_flag
        return wording.title(column) + (f" <= {column.spell(threshold or 0)}" if has_cut else "")

    node = entry.node
    return {
        "conditions": [condition_text(part, "omit") for part in rules.conditions_at(node)],
        "rows": tree.counts[node].sum(),
        "chosen": test(tree.layout.column[node], tree.layout.threshold[node]),
        "chosen_gain": f"{entry.chosen_gain:.3f}",
        "other": test(entry.column, entry.threshold),
        "gain": f"{entry.gain:.3f}",
    }
