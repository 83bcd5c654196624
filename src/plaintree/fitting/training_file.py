"""Opening a file to learn from, and finding the columns that a user's names mean."""

from dataclasses import replace
from typing import Any

from plaintree.errors import InputError
from plaintree.files.counters import find_counters
from plaintree.files.header import Names
from plaintree.files.options import ReadOptions
from plaintree.files.reading import Batches
from plaintree.files.sources import Location
from plaintree.files.targets import TargetLook
from plaintree.fitting.job import Contents, Job
from plaintree.learn.learner import Learner
from plaintree.letter_case import fold
from plaintree.schema import NOTATION_KEY
from plaintree.table.declared import column_positions, listed_columns
from plaintree.table.numeric_target import NumericTarget
from plaintree.table.roles import Roles


def open_training_file(
    path: Location, whole: bool, learner: Learner, roles: Roles, job: Job
) -> tuple[Any, Learner, Roles, Contents]:
    """An Arrow table or `Batches`; and the learner and roles, with names spelled as it has them."""
    named = {f"--{role}": name for role in ("weight", "group") if (name := getattr(roles, role))}
    codes = [name for name in listed_columns(learner.categorical) if isinstance(name, str)]
    options = ReadOptions(**job.reading)
    options = replace(
        options,
        categorical=(*options.categorical, *codes, *map(str, learner.declared().ordered or ())),
        # A column of weights or groups is read, though it be ignored as one to learn from.
        ignore=[name for name in options.ignore if fold(name) not in map(fold, named.values())],
    )

    def choose(look: TargetLook) -> str:
        nonlocal learner
        learner = job.learner_for(look) if job.learner_for else learner
        return learner.target_kind.task

    task = choose if job.learner_for else learner.target_kind.task
    read = Batches(
        path, options, target=roles.target or -1, progress=job.progress, in_memory=whole, task=task
    )
    source, target = read.table() if whole else read, read.target

    header = source.schema.names
    if read.weight in header and "--weight" not in named:
        named["--weight"] = read.weight
        read.notes.append("Rows have the weights that the file gives them.")
    names = Names(header)
    named = {option: header[names.find(name, f"{option} names")] for option, name in named.items()}
    for option, name in named.items():
        if name == target:
            raise InputError(f"{name!r} is both the target and {option}. Name another --target.")
    features = [name for name in header if name not in (target, *named.values())]
    learner = _with_names_as_spelled(learner, names, features)
    codes = [name for name in listed_columns(learner.categorical) if isinstance(name, str)]
    kept = [header[names.find(name, "--keep names")] for name in roles.keep]
    declared = map(names.get, (*options.categorical, *options.numeric, *codes))
    kept += [header[at] for at in declared if at is not None]
    counters = find_counters(source, [name for name in features if name not in kept])
    kind = learner.target_kind
    if isinstance(kind, NumericTarget):
        said = source.schema.field(target).metadata or {}
        kind = replace(kind, notation=said.get(NOTATION_KEY, b"").decode())
    contents = Contents(
        target=kind,
        identifiers=dict.fromkeys(counters, "it counts the rows"),
        notes=read.notes,
        file_options=read.remembered,
    )
    contents.refuse_no_columns(len(features) - len(counters), target)
    roles = Roles(target, named.get("--weight"), named.get("--group"), tuple(counters), tuple(kept))
    return source, learner, roles, contents


def _with_names_as_spelled(learner: Learner, names: Names, features: list[str]) -> Learner:
    """A user may write a column's name in another case than the file does, or give its position."""

    def spelled(name: Any) -> Any:
        return names.names[names.find(name)] if isinstance(name, str) else name

    if listed := listed_columns(learner.categorical):
        places = column_positions(features, list(map(spelled, listed)))
        learner = replace(learner, categorical=[features[at] for at in places])
    if learner.ordered:
        levels = {spelled(name): own for name, own in learner.ordered.items()}
        learner = replace(learner, ordered=levels)
    return learner
