"""From the options of `fit` to a learner."""

from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from plaintree.cli.shared_options import levels_given
from plaintree.errors import InputError
from plaintree.learn.learner import Learner

if TYPE_CHECKING:
    from plaintree.files.targets import TargetLook

_LEARNERS = {
    "classification": {
        "auto": "auto.Auto",
        "cart": "cart.Cart",
        "id3": "id3.Id3",
        "c45": "c45.C45",
    },
    "regression": {"auto": "auto_regression.AutoRegression", "cart": "cart.CartRegression"},
}
_PARAMETERS = (
    "max_leaf_nodes", "max_depth", "min_samples_leaf", "costs", "class_weight", "random_state",
    "criterion", "min_samples_split", "min_impurity_decrease", "ccp_alpha", "confidence", "prune",
    "min_weight_fraction_leaf", "n_jobs", "positive", "objective",
)  # fmt: skip


class Learners:
    """The learner that the options describe for each task, or why there is none."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._usable: dict[str, Learner] = {}
        self._faults: dict[str, InputError] = {}
        for task in [given["task"]] if given["task"] else _LEARNERS:
            try:
                self._usable[task] = _learner_from(given, task)
            except InputError as error:
                self._faults[task] = error
        if not self._usable:
            criterion = given.get("criterion") in ("squared_error", "poisson")
            raise list(self._faults.values())[-1 if criterion else 0]
        self.first = next(iter(self._usable.values()))
        # Options that suit only regression settle the matter, as --task does.
        is_settled = given["task"] or "classification" not in self._usable
        self.for_target = None if is_settled else self._for_target

    def _for_target(self, look: "TargetLook") -> Learner:
        if not look.task and len(self._usable) > 1:
            raise InputError(
                f"The target {look.name!r} holds {look.n_values} different whole numbers, which "
                "may be amounts or classes. Add --task regression or --task classification."
            )
        if look.task in self._faults:
            raise InputError(
                f"The target {look.name!r} holds amounts. {self._faults[look.task]} "
                f"If each value is a class, add --categorical {look.name!r}."
            )
        return self._usable.get(look.task, self.first)


def _learner_from(given: dict[str, Any], task: str) -> Learner:
    algorithm = given["algorithm"]
    if algorithm not in _LEARNERS[task]:
        raise InputError(
            "ID3 and C4.5 only classify. For regression, use --algorithm auto or cart."
        )
    for name in ("cutoff", "recall"):
        if task == "regression" and given.get(name) is not None:
            raise InputError(f"--{name} is only for classification.")
    settings = {name: given[name] for name in _PARAMETERS if given.get(name) not in (None, ())}
    settings |= _steering(given)
    if algorithm == "cart":  # CART accepts a seed, as it does in Python, and ignores it.
        settings.pop("random_state", None)
    for name in settings:
        if not _takes(task, algorithm, name):
            takers = " or ".join(other for other in _LEARNERS[task] if _takes(task, other, name))
            if not takers:
                raise InputError(f"{_option(name)} is only for classification.")
            raise InputError(
                f"{_option(name)} is for --algorithm {takers}; {algorithm} has no such parameter."
            )
    if "costs" in settings:
        settings["costs"] = {(actual, said): cost for actual, said, cost in settings["costs"]}
    if "class_weight" in settings:
        settings["class_weight"] = _class_weight(settings["class_weight"])
    try:
        return _learner_type(task, algorithm)(**settings, ordered=levels_given(given))
    except InputError as error:
        name, _, rest = str(error).partition(" ")
        if name not in settings:
            raise
        raise InputError(f"{_option(name)} {rest.replace('None or ', '')}") from None


def _steering(given: dict[str, Any]) -> dict[str, Any]:
    rising, falling = (given.get(name, ()) for name in ("increasing", "decreasing"))
    if both := sorted({*rising} & {*falling}):
        raise InputError(f"{both[0]!r} is both --increasing and --decreasing. Choose one.")
    tests = [[part.strip() for part in test.rsplit("<=", 1)] for test in given.get("first", ())]
    settings = {
        "monotonic_cst": dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1),
        "first": [tuple(parts) if len(parts) > 1 else parts[0] for parts in tests],
    }
    return {name: value for name, value in settings.items() if value}


def _learner_type(task: str, algorithm: str) -> type[Learner]:
    module, name = _LEARNERS[task][algorithm].split(".")
    return getattr(import_module(f"plaintree.learn.{module}"), name)


def _takes(task: str, algorithm: str, name: str) -> bool:
    return any(part.name == name for part in fields(_learner_type(task, algorithm)))


def _option(name: str) -> str:
    renamed = {
        "costs": "--cost",
        "prune": "--no-prune",
        "monotonic_cst": "--increasing or --decreasing",
    }
    return renamed.get(name, f"--{name.replace('_', '-')}")


def _class_weight(entries: tuple[str, ...]) -> str | dict[str, float]:
    if entries == ("balanced",):
        return "balanced"
    try:
        return {label: float(weight) for label, weight in (e.rsplit("=", 1) for e in entries)}
    except ValueError:
        raise InputError(
            "--class-weight takes `balanced`, or CLASS=WEIGHT once for each class, "
            f"not {' '.join(entries)!r}."
        ) from None
