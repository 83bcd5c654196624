"""How the estimate of a classification tree is put in words and tables."""

import numpy as np

from plaintree.tree import wording
from plaintree.tree.class_figures import ClassFigures
from plaintree.tree.intervals import rate_interval
from plaintree.tree.ranking import Ranking
from plaintree.tree.wording import Measure
from plaintree.typeset import Lines, printed

_MATRIX_CLASSES = 8
_WEAKEST_CLASSES = 8
_COMMONEST_MISTAKES = 5
_COSTS_SPELLED = 6


def measures(estimate: ClassFigures) -> list[Measure]:
    """First the measure that the tree was fitted for, and what to set beside it; then the rest."""
    lead, accuracy = estimate.lead, _accuracy(estimate)
    if lead == "cutoff":
        found = [*_at_cutoff(estimate), *_costs(estimate), *ranking_measures(estimate)]
    elif lead == "probability":
        found = ranking_measures(estimate)
    else:
        first = {"accuracy": lambda _: accuracy, "cost": _costs, "weighted": _weighted}[lead]
        found = [*first(estimate), *(ranking_measures(estimate)[:1] if estimate.ranking else [])]
    if lead != "accuracy":
        found.append(Measure("Plain accuracy, which was not the aim", accuracy[0].figure))
    how = f"{wording.inert(estimate.method)}, {wording.counted(estimate.n_rows, 'row')}"
    return [found[0]._replace(detail="; ".join(filter(None, [found[0].detail, how]))), *found[1:]]


def _between(low: str, high: str) -> str:
    return f"95% interval {low} to {high}"


def _accuracy(estimate: ClassFigures) -> list[Measure]:
    interval = _between(*map(wording.percent, estimate.interval))
    commonest = wording.label(estimate.classes[estimate.shares.argmax()])
    return [
        Measure("Accuracy", wording.percent(estimate.accuracy), interval),
        Measure(
            f"Always guessing {commonest}, the commonest class", wording.percent(estimate.baseline)
        ),
    ]


def _costs(estimate: ClassFigures) -> list[Measure]:
    cost, baseline, answer = estimate.cost, estimate.baseline_cost, estimate.cheapest_answer
    if cost is None or baseline is None:
        return []
    saving = (
        f"{wording.percent(1 - cost / baseline)} less than with no tree" if cost < baseline else ""
    )
    named = "" if answer is None else f" {wording.label(answer)},"
    stated = [
        f"{wording.label(one.actual)} taken for {wording.label(one.predicted)} costs {one.cost:,g}"
        for one in estimate.costs[:_COSTS_SPELLED]
    ]
    more = len(estimate.costs) - len(stated)
    stated.append(f"{more:,} more are set" if more else "any other mistake costs 1")
    return [
        Measure("Cost per row", wording.cost(cost), saving),
        Measure(f"Always giving{named} the cheapest answer", wording.cost(baseline)),
        *([Measure("Costs", "; ".join(stated))] if estimate.costs else []),
    ]


def _weighted_baseline(estimate: ClassFigures) -> tuple[str, float]:
    stakes = estimate.shares * estimate.class_weights
    answer = wording.label(estimate.classes[stakes.argmax()])
    return answer, float(stakes.max() / max(stakes.sum(), 1e-300))


def _weighted(estimate: ClassFigures) -> list[Measure]:
    answer, baseline = _weighted_baseline(estimate)
    weights = zip(estimate.classes, estimate.class_weights, strict=True)
    stated = [f"{wording.label(name)} {weight:.3g}" for name, weight in weights]
    return [
        Measure("Accuracy with the classes weighted", wording.percent(estimate.weighted_accuracy)),
        Measure(f"Always guessing {answer}", wording.percent(baseline)),
        Measure("Class weights", ", ".join(stated[:10]) + ", ..." * (len(stated) > 10)),
    ]


def _auc_interval(estimate: ClassFigures, ranking: Ranking) -> tuple[float, float]:
    n_in = estimate.base_rate * estimate.n_cases
    return ranking.auc_interval(n_in, estimate.n_cases - n_in)


def ranking_measures(estimate: ClassFigures) -> list[Measure]:
    if estimate.brier is None:
        return []
    briers = [
        Measure("Brier score, where lower is better", wording.brier(estimate.brier)),
        Measure("Giving every row the overall rate", wording.brier(estimate.baseline_brier)),
    ]
    if not (ranking := estimate.ranking) or estimate.positive is None:
        return briers
    name, top = wording.class_name(estimate.positive), ranking.gains[1]
    interval = _between(*map(wording.auc, _auc_interval(estimate, ranking)))
    return [
        Measure(f"AUC for {name}", wording.auc(ranking.auc), f"chance is 0.5; {interval}"),
        Measure(
            f"Of all {name}, in the likeliest {top.rows:.0%} of rows",
            wording.percent(top.positives),
            f"lift {top.lift:.2f}",
        ),
        Measure("KS", wording.auc(ranking.ks)),
        *briers,
    ]


def _at_cutoff(estimate: ClassFigures) -> list[Measure]:
    at, confusion = estimate.classes.index(estimate.positive), np.array(estimate.confusion)
    name, recall = wording.class_name(estimate.classes[at]), estimate.recall[at] or 0.0
    interval = rate_interval(recall, estimate.base_rate * estimate.n_cases)
    precision = f"{_share(estimate.precision[at])} of them are {name}"
    return [
        Measure(
            f"Recall of {name}, at the cut-off {estimate.cutoff}",
            wording.percent(recall),
            _between(*map(wording.percent, interval)),
        ),
        Measure(
            f"Rows labelled {name}",
            wording.percent(confusion[:, at].sum() / confusion.sum()),
            f"{precision}, against {wording.percent(estimate.base_rate)} of all rows"
            * bool(confusion[:, at].any()),
        ),
    ]


def verdict(estimate: ClassFigures) -> list[str]:
    """Each lead has its own baseline. A tree that ranks is never called useless."""
    lead, ranking = estimate.lead, estimate.ranking
    ranks = bool(ranking and _auc_interval(estimate, ranking)[0] > 0.5)
    unsure = f", as far as {wording.counted(estimate.n_rows, 'row')} can show"
    if lead in ("probability", "cutoff") and ranking:
        return (
            []
            if ranks
            else [f"The tree ranks no better than chance{unsure * (ranking.auc > 0.5)}."]
        )
    if lead == "probability":
        rival = "giving every row the overall rates"
        beats = (estimate.brier or 0) < estimate.baseline_brier
        sure = beats
    elif lead == "cost":
        rival = "always giving the cheapest answer"
        sure = beats = (estimate.cost or 0) < (estimate.baseline_cost or 0) * (1 - 1e-9)
    else:
        rival = "always guessing the commonest class"
        baseline = estimate.baseline
        n_cases = estimate.n_cases * 1.0
        if lead == "weighted":
            answer, baseline = _weighted_baseline(estimate)
            rival, weights = f"always guessing {answer}", np.array(estimate.class_weights)
            n_cases *= (estimate.shares @ weights) ** 2 / max(estimate.shares @ weights**2, 1e-300)
        beats = estimate.weighted_accuracy > baseline + 1e-9
        sure = rate_interval(estimate.weighted_accuracy, max(n_cases, 1))[0] > baseline
    if sure:
        return []
    if ranking and ranks and estimate.positive is not None:
        low, high = (wording.percent(ranking.calibration[at].rate) for at in (0, -1))
        return [
            f"Use the rates rather than the labels, which gain little over {rival}. On these rows, "
            f"the rate of {wording.class_name(estimate.positive)} runs from {low} where the tree "
            f"expects least to {high} where it expects most."
        ]
    recalls = [share for share in estimate.recall if share is not None]
    if not (beats or ranking) and (mean := sum(recalls) / len(recalls)) > 1 / len(recalls) + 0.1:
        return [
            f"The tree is no better than {rival}, but its mean recall per class is "
            f"{wording.percent(mean)}."
        ]
    return [f"The tree is no better than {rival}{unsure * beats}."]


def estimate_text(estimate: ClassFigures) -> str:
    """The measures, how each class fares, and cautions."""
    blocks = ["\n".join(map(str, measures(estimate)))]
    if len(estimate.classes) <= _MATRIX_CLASSES:
        blocks.append(printed(confusion_table(estimate)))
    else:
        blocks.append(printed(class_table(estimate, _WEAKEST_CLASSES)))
        if len(mistakes := mistake_table(estimate, _COMMONEST_MISTAKES)) > 1:
            blocks.append(printed(mistakes))
    if estimate.cautions:
        blocks.append("\n".join(f"Caution: {wording.inert(line)}" for line in estimate.cautions))
    return "\n\n".join(blocks)


def confusion_table(estimate: ClassFigures) -> Lines:
    names = [wording.label(name) for name in estimate.classes]
    lines = zip(names, estimate.confusion, estimate.recall, strict=True)
    return [
        ["actual \\ predicted", *names, "recall"],
        *([name, *map(wording.amount, line), _share(recall)] for name, line, recall in lines),
        ["precision", *map(_share, estimate.precision), ""],
    ]


def class_table(estimate: ClassFigures, limit: int) -> Lines:
    """The classes of lowest recall."""
    recall, precision = estimate.recall, estimate.precision
    ranked = sorted((share, at) for at, share in enumerate(recall) if share is not None)
    heading = "class" if len(ranked) <= limit else f"weakest {limit} of {len(ranked):,} classes"
    return [[heading, "actual", "recall", "precision"]] + [
        [
            wording.label(estimate.classes[at]),
            wording.amount(sum(estimate.confusion[at])),
            _share(share),
            _share(precision[at]),
        ]
        for share, at in ranked[:limit]
    ]


def mistake_table(estimate: ClassFigures, limit: int) -> Lines:
    wrong = np.array(estimate.confusion)
    np.fill_diagonal(wrong, 0)
    pairs = np.argwhere(wrong)
    commonest = pairs[np.argsort(-wrong[tuple(pairs.T)], kind="stable")[:limit]]
    return [["commonest mistakes", "times"]] + [
        [
            " taken for ".join(wording.label(estimate.classes[at]) for at in pair),
            wording.amount(wrong[tuple(pair)]),
        ]
        for pair in commonest
    ]


def _share(share: float | None) -> str:
    return "-" if share is None else wording.percent(share)
