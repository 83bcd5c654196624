"""How a classification tree does on rows that it did not train on, and how that is worded."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from plaintree.schema import Value
from plaintree.tree import wording
from plaintree.tree.intervals import rate_interval
from plaintree.tree.outcomes import Objective, reaches
from plaintree.tree.ranking import Gain, Ranking
from plaintree.typeset import Lines, printed

# What a tree was fitted for, and so what its estimate leads with.
Lead = Literal["accuracy", "cost", "weighted", "probability", "cutoff"]

_MATRIX_CLASSES = 8
_WEAKEST_CLASSES = 8
_COMMONEST_MISTAKES = 5
_COSTS_SPELLED = 6


@dataclass(frozen=True)
class Cost:
    """One that differs from the usual: 1 for a mistake, and 0 for a right answer."""

    actual: Value
    predicted: Value
    cost: float


@dataclass(frozen=True)
class Estimate:
    method: str  # A phrase, such as "5-fold cross-validation".
    classes: tuple[Value, ...]
    confusion: tuple[tuple[float, ...], ...]  # [actual][predicted], in weight.
    n_rows: int
    baseline: float  # The accuracy of always guessing the commonest class.
    cost: float | None = None  # Per row, where there are costs.
    baseline_cost: float | None = None  # That of always giving the one cheapest answer.
    cautions: tuple[str, ...] = ()  # Sentences that a reader should not miss.
    n_independent: int | None = None  # What the rows are worth, where some are copies.
    costs: tuple[Cost, ...] = ()
    cheapest_answer: Value | None = None
    class_weights: tuple[float, ...] = ()
    objective: Objective = "error"
    positive: Value | None = None
    cutoff: float | None = None
    brier: float | None = None  # For `positive`; without one, summed over the classes.
    ranking: Ranking | None = None

    def __repr__(self) -> str:
        return estimate_text(self)

    @property
    def lead(self) -> Lead:
        if self.cutoff is not None and self.ranking:
            return "cutoff"
        if self.cost is not None:
            return "cost"
        if self.objective == "probability" and self.brier is not None:
            return "probability"
        return "weighted" if self.class_weights else "accuracy"

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / np.sum(self.confusion))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        return rate_interval(self.accuracy, self.n_cases)

    @property
    def n_cases(self) -> int:
        return self.n_independent or self.n_rows

    @property
    def shares(self) -> np.ndarray:
        """Each class's part of the scored rows."""
        return np.sum(self.confusion, axis=1) / np.sum(self.confusion)

    @property
    def base_rate(self) -> float:
        """That of the class of interest."""
        return float(self.shares[self.classes.index(self.positive)])

    @property
    def auc(self) -> float | None:
        return self.ranking.auc if self.ranking else None

    @property
    def ks(self) -> float | None:
        return self.ranking.ks if self.ranking else None

    @property
    def gains(self) -> tuple[Gain, ...]:
        return self.ranking.gains if self.ranking else ()

    @property
    def baseline_brier(self) -> float:
        """That of giving every row these rows' own rates."""
        if self.positive is None:
            return float(1 - self.shares @ self.shares)
        return self.base_rate * (1 - self.base_rate)

    @property
    def weighted_accuracy(self) -> float:
        return weighted_accuracy(np.array(self.confusion), self.class_weights)

    @property
    def recall(self) -> list[float | None]:
        """Per class; None where no row had that class."""
        return self._right_shares(axis=1)

    @property
    def precision(self) -> list[float | None]:
        """Per class; None where that class was never predicted."""
        return self._right_shares(axis=0)

    def _right_shares(self, axis: int) -> list[float | None]:
        totals = np.sum(self.confusion, axis=axis).tolist()
        return [
            self.confusion[at][at] / total if total else None for at, total in enumerate(totals)
        ]

    def judged(self) -> Self:
        """With a caution first, if the tree does no better than having none."""
        return replace(self, cautions=(*_verdict(self), *self.cautions))

    def at_cutoff(self, cutoff: float) -> Self | None:
        """What the same rows say of other labels. None if their probabilities were not kept."""
        if not (self.ranking and self.ranking.levels):
            return None
        probabilities, actual, otherwise, weights = np.array(self.ranking.levels).T
        labels = np.where(
            reaches(probabilities, cutoff), self.classes.index(self.positive), otherwise
        )
        confusion, costs = np.zeros_like(self.confusion, float), 1 - np.eye(len(self.classes))
        np.add.at(confusion, (actual.astype(int), labels.astype(int)), weights)
        for one in self.costs:
            costs[self.classes.index(one.actual), self.classes.index(one.predicted)] = one.cost
        outdated = {*_verdict(self), CHOSEN_HERE}
        return replace(
            self,
            confusion=tuple(map(tuple, confusion.tolist())),
            cost=None if self.cost is None else float((confusion * costs).sum() / weights.sum()),
            cutoff=cutoff,
            cautions=tuple(line for line in self.cautions if line not in outdated),
        ).judged()


CHOSEN_HERE = "The cut-off was chosen on these same rows, so new rows may fall a little short."


def weighted_accuracy(confusion: np.ndarray, class_weights: tuple[float, ...]) -> float:
    weighted = confusion * np.reshape(class_weights or 1.0, (-1, 1))
    return float(np.trace(weighted) / max(weighted.sum(), 1e-300))


class Measure(NamedTuple):
    name: str
    figure: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.figure}{f' ({self.detail})' * bool(self.detail)}."


def measures(estimate: Estimate) -> list[Measure]:
    """First the measure that the tree was fitted for, and what to set beside it; then the rest."""
    lead, accuracy = estimate.lead, _accuracy(estimate)
    if lead == "cutoff":
        found = [*_at_cutoff(estimate), *_costs(estimate), *ranking_measures(estimate)]
    elif lead == "probability":
        found = ranking_measures(estimate)
    else:
        first = {"accuracy": lambda _: accuracy, "cost": _costs, "weighted": _weighted}[lead]
        found = [*first(estimate), *ranking_measures(estimate)[:1] * bool(estimate.ranking)]
    if lead != "accuracy":
        found.append(Measure("Plain accuracy, which was not the aim", accuracy[0].figure))
    how = f"{wording.inert(estimate.method)}, {wording.counted(estimate.n_rows, 'row')}"
    return [found[0]._replace(detail="; ".join(filter(None, [found[0].detail, how]))), *found[1:]]


def _between(low: str, high: str) -> str:
    return f"95% interval {low} to {high}"


def _accuracy(estimate: Estimate) -> list[Measure]:
    interval = _between(*map(wording.percent, estimate.interval))
    commonest = wording.label(estimate.classes[estimate.shares.argmax()])
    return [
        Measure("Accuracy", wording.percent(estimate.accuracy), interval),
        Measure(
            f"Always guessing {commonest}, the commonest class", wording.percent(estimate.baseline)
        ),
    ]


def _costs(estimate: Estimate) -> list[Measure]:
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
        *[Measure("Costs", "; ".join(stated))] * bool(estimate.costs),
    ]


def _weighted_baseline(estimate: Estimate) -> tuple[str, float]:
    stakes = estimate.shares * estimate.class_weights
    answer = wording.label(estimate.classes[stakes.argmax()])
    return answer, float(stakes.max() / max(stakes.sum(), 1e-300))


def _weighted(estimate: Estimate) -> list[Measure]:
    answer, baseline = _weighted_baseline(estimate)
    weights = zip(estimate.classes, estimate.class_weights, strict=True)
    stated = [f"{wording.label(name)} {weight:.3g}" for name, weight in weights]
    return [
        Measure("Accuracy with the classes weighted", wording.percent(estimate.weighted_accuracy)),
        Measure(f"Always guessing {answer}", wording.percent(baseline)),
        Measure("Class weights", ", ".join(stated[:10]) + ", ..." * (len(stated) > 10)),
    ]


def _auc_interval(estimate: Estimate, ranking: Ranking) -> tuple[float, float]:
    n_in = estimate.base_rate * estimate.n_cases
    return ranking.auc_interval(n_in, estimate.n_cases - n_in)


def ranking_measures(estimate: Estimate) -> list[Measure]:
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


def _at_cutoff(estimate: Estimate) -> list[Measure]:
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


def _verdict(estimate: Estimate) -> list[str]:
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
        rival, beats = (
            "giving every row the overall rates",
            (estimate.brier or 0) < estimate.baseline_brier,
        )
        sure = beats
    elif lead == "cost":
        rival = "always giving the cheapest answer"
        sure = beats = (estimate.cost or 0) < (estimate.baseline_cost or 0) * (1 - 1e-9)
    else:
        rival, baseline, n_cases = (
            "always guessing the commonest class",
            estimate.baseline,
            estimate.n_cases * 1.0,
        )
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


def estimate_text(estimate: Estimate) -> str:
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


def confusion_table(estimate: Estimate) -> Lines:
    names = [wording.label(name) for name in estimate.classes]
    lines = zip(names, estimate.confusion, estimate.recall, strict=True)
    return [
        ["actual \\ predicted", *names, "recall"],
        *([name, *map(wording.amount, line), _share(recall)] for name, line, recall in lines),
        ["precision", *map(_share, estimate.precision), ""],
    ]


def class_table(estimate: Estimate, limit: int) -> Lines:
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


def mistake_table(estimate: Estimate, limit: int) -> Lines:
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
