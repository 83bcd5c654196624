import copy
import json
import math
import random
from contextlib import suppress
from dataclasses import fields, replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from every_kind import rows_of_every_kind
from large_trees import deep_tree, wide_tree
from random_trees import ALGORITHMS, changed, random_rows, random_tree
from shared_data import NAMES, load_set

import plaintree
from plaintree import InputError, limits, load
from plaintree.schema import Column
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.findings import Findings, RunnerUp, Size
from plaintree.tree.storage import to_document

MODELS = Path(__file__).with_name("models")
SCHEMA = jsonschema.Draft202012Validator(
    json.loads(files("plaintree").joinpath("model.schema.json").read_text(encoding="utf-8"))
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def full_tree(seed, algorithm, max_depth=3):
    """A tree that uses every field."""
    tree = random_tree(seed, algorithm, max_depth=max_depth)
    size, rng = len(tree.classes), np.random.default_rng(seed)
    confusion = tuple(map(tuple, rng.random((size, size)).tolist()))
    estimate = Estimate(
        "5-fold cross-validation", tree.classes, confusion, 200, 0.5, 1.5, 2.0, ("!",)
    )
    columns = list(tree.columns)
    columns[0] = replace(columns[0], notation="1.234,5", had_missing=False)
    columns[2] = replace(columns[2], spellings={"GREEN": "green"})
    columns += [
        Column(7, "number"),
        Column("unused", "category"),
        Column("odd", "category", (-math.inf, 1, 2.0, 10**30, "1")),
    ]
    return changed(
        tree,
        columns=tuple(columns),
        weights=tree.counts * (0.5 + rng.random(size)),
        target="outcome",
        costs=rng.random((size, size)),
        labels=((tree.labels + 1) % size).astype(np.int32),
        probabilities=rng.dirichlet(np.ones(size), len(tree.layout)),
        findings=Findings(
            estimate,
            (Size(1, 0.5), Size(2, 0.25, 1.0)),
            (RunnerUp(0, 8, 0.1, 0.2, -math.inf), RunnerUp(0, 2, 0.0, 0.2)),
        ),
    )


def assert_identical(loaded, saved):
    """Field by field, with types, and without the help of the code that saves."""
    if hasattr(saved, "__dataclass_fields__"):
        assert type(loaded) is type(saved)
        for part in fields(saved):
            assert_identical(getattr(loaded, part.name), getattr(saved, part.name))
    elif isinstance(saved, np.ndarray):
        np.testing.assert_array_equal(loaded, saved, strict=True)
    elif isinstance(saved, tuple):
        assert type(loaded) is tuple
        for pair in zip(loaded, saved, strict=True):
            assert_identical(*pair)
    else:
        assert (type(loaded), loaded) == (type(saved), saved)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("make", [random_tree, full_tree])
def test_every_field_comes_back_with_its_type(path, algorithm, make):
    for seed in range(6):
        tree = make(seed, algorithm)
        tree.save(path)
        SCHEMA.validate(json.loads(path.read_bytes(), parse_constant=pytest.fail))
        loaded = load(path)
        assert_identical(loaded, tree)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", ["CART", "ID3", "C45", "Tree"])
@pytest.mark.parametrize("name", NAMES)
def test_learned_trees_pass_the_checks(path, name, learner):
    frame, labels = (part[:500] for part in load_set(name))
    weights = np.random.default_rng(0).lognormal(0, 3, len(frame)) if len(name) % 2 else None
    tree = getattr(plaintree, f"{learner}Classifier")().fit(frame, labels, weights).tree_
    tree.save(path)
    loaded = load(path)
    assert loaded == tree
    assert loaded.predict(frame).tolist() == tree.predict(frame).tolist()
    np.testing.assert_array_equal(loaded.predict_proba(frame), tree.predict_proba(frame))


@pytest.mark.parametrize("name", ["auto", "cart", "id3", "c45"])
def test_files_of_version_1_still_give_their_answers(name):
    """These files are a promise to users: add to them, and never write them again."""
    tree = load(MODELS / f"version-1-{name}.json")
    rows = json.loads((MODELS / "rows.json").read_bytes())
    expected = json.loads((MODELS / "answers.json").read_bytes())[name]
    assert tree.predict(rows).tolist() == [label for label, _, _ in expected]
    assert tree.apply(rows).tolist() == [rule for _, rule, _ in expected]
    np.testing.assert_allclose(tree.predict_proba(rows), [p for _, _, p in expected], atol=1e-12)


@pytest.mark.parametrize(("make", "size"), [(deep_tree, 5000), (wide_tree, 50_000), (wide_tree, 1)])
def test_any_size(path, make, size):
    tree = make(size)
    tree.save(path)
    assert_identical(load(path), tree)


def test_text_that_utf8_cannot_hold(path):
    tree = changed(wide_tree(2), classes=("\udc80", "\\\udc80\u2028"))
    tree.save(path)
    assert load(path).classes == tree.classes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(path, encoding):
    tree = full_tree(1, "c45")
    text = json.dumps(to_document(tree), indent=1, sort_keys=True, ensure_ascii=False)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load(path) == tree


def test_a_failed_save_leaves_the_earlier_model(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    wide_tree(2).save(path)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        wide_tree(3).save(path)
    assert load(path).n_leaves == 2
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b"age,repaid\n1,yes\n", "not a plaintree model"),
        (b"\x80\x04\x95pickle", "not a plaintree model"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"format": "plaintree", "version": NaN}', "holds NaN"),
        (b"[1]", "is JSON, but not a plaintree model"),
        (b'{"format": "plaintree", "version": 4}', r"newer format \(version 4\).*Upgrade"),
    ],
    ids=range(7),
)
def test_other_files(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(path)


def test_no_such_file(path):
    with pytest.raises(InputError, match="model.json: No such file"):
        load(path)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((1, "children"), [0, 4], r"at node 1, its children are \[0, 4\]"),
        ((2, "children"), [5, 99], "at node 2, its children"),
        ((0, "missing"), 2, "'missing' is 2, but the test has 2 branches"),
        ((0, "missing"), "blend", "only C4.5"),
        ((0, "column"), "y", "'y' is not among the columns"),
        ((0, "threshold"), "1", "should be a number"),
        ((0, "treshold"), 1, "unexpected field 'treshold'"),
        ((3, "prediction"), "maybe", "at node 3, 'maybe' is not among the classes"),
        ((3, "counts"), [1], "not a list of 2 numbers"),
        ((3, "counts"), [-1, 1], "at node 3, the counts are negative"),
        ((3, "counts"), [50, 1], "at node 1, the children's counts do not add up"),
    ],
)
def test_damage_is_named(path, place, value, message):
    document = to_document(wide_tree(4))
    document["nodes"][place[0]][place[1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"model.json is damaged: .*{message}"):
        load(path)


@pytest.mark.parametrize(
    "limit", ["MAX_MODEL_BYTES", "MAX_MODEL_COUNTS", "MAX_CLASSES", "MAX_COLUMNS", "MAX_CATEGORIES"]
)
def test_limits(path, monkeypatch, limit):
    random_tree(0, "cart").save(path)
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit is 1\\."):
        load(path)


def test_a_huge_file_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(InputError, match=f"{2**40:,} bytes"):
        load(path)


STRANGE = [None, True, -1, 0, 1, 2, 3, 2**31, 10**400, 0.5, -0.0, 5e-324, 1e300, 1.7e308, "",
           "blend", "red", "day", "colour", "date", "time", "category", "number", "id3", "cart",
           "c45", [], [[]], {}, {"float": "inf"}, {"float": "-inf"}, {"float": "nan"}]  # fmt: skip


def mutate(document, rng):
    places, waiting = [], [document]
    while waiting:
        holder = waiting.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            waiting += [holder[key]] * isinstance(holder[key], dict | list)
    named = [place for place in places if isinstance(place[1], str)]
    holder, key = rng.choice(rng.choice([places, named]))
    action = rng.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.5:
        holder[key] = copy.deepcopy(rng.choice([h[k] for h, k in places if k == key]))
    else:
        holder[key] = copy.deepcopy(rng.choice(STRANGE))


def use_every_reader(tree, rows):
    try:
        probabilities = tree.predict_proba(rows) if tree.classes else tree.apply(rows)[:, None] > 0
    except InputError:  # A column's name or kind changed.
        pass
    else:
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-3)
        assert tree.predict(rows)[0] == tree.predict_one(rows[0])
        assert tree.apply(rows).min() >= 1
        str(tree.explain(rows[0]))
    for read in (str, lambda tree: list(map(str, tree.rules())), "to_dict", "to_svg", "to_html",
                 "to_dot", "to_mermaid", "to_python", "to_onnx", "to_sql_expression"):  # fmt: skip
        with suppress(InputError):
            getattr(tree, read)() if isinstance(read, str) else read(tree)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "regression"])
def test_a_mutated_model_is_refused_or_works(path, algorithm, n_mutants=400):
    rng, rows, n_loaded = random.Random(algorithm), random_rows(0, 20, unseen=True), 0
    trees = [
        make(seed, algorithm, max_depth=2)
        for seed in range(3 * (algorithm in ALGORITHMS))
        for make in (random_tree, full_tree)
    ]
    texts = [json.dumps(to_document(tree)) for tree in trees]
    for saved in MODELS.glob(f"version-2-{algorithm}.json"):
        texts += [saved.read_text("utf-8")] * 3
    for _ in range(n_mutants):
        document = json.loads(rng.choice(texts))
        for _ in range(rng.choice([1, 1, 2])):
            mutate(document, rng)
        path.write_text(text := json.dumps(document))
        try:
            tree = load(path)
        except InputError:
            continue
        if text not in texts:
            n_loaded += 1
            use_every_reader(tree, rows)
    assert n_mutants / 40 < n_loaded < n_mutants / 2


def test_damaged_bytes_never_give_another_error(path):
    full_tree(1, "id3", max_depth=1).save(path)
    content, rng, n_refused = path.read_bytes(), random.Random(0), 0
    for _ in range(500):
        at = rng.randrange(len(content) - 2)
        ending = rng.choice([b"", content[at + 1 :], rng.randbytes(1) + content[at + 1 :]])
        path.write_bytes(content[:at] + ending)
        try:
            load(path)
        except InputError:
            n_refused += 1
    assert n_refused > 300


@pytest.mark.parametrize("name", ["cart", "id3", "c45"])
def test_files_of_version_2_still_give_their_answers(name):
    """These too are a promise: never write them again."""
    path = MODELS / f"version-2-{name}.json"
    SCHEMA.validate(json.loads(path.read_bytes()))
    tree, rows = load(path), rows_of_every_kind(1, 40, later=True)
    expected = json.loads((MODELS / "answers-2.json").read_bytes())[name]
    assert tree.apply(rows).tolist() == expected["rules"]
    assert [label.day for label in tree.predict(rows)] == expected["days"]


def test_the_regression_file_of_version_2_still_gives_its_answers():
    path = MODELS / "version-2-regression.json"
    SCHEMA.validate(document := json.loads(path.read_bytes()))
    tree, rows = load(path), random_rows(1, 40, unseen=True)
    expected = json.loads((MODELS / "answers-2.json").read_bytes())["regression"]
    assert tree.predict(rows).tolist() == expected["predictions"]
    assert tree.apply(rows).tolist() == expected["rules"]
    assert to_document(tree)["findings"] == document["findings"] | {"stability": []}


@pytest.mark.parametrize("name", ["edited", "c45", "regression", "scikit-learn"])
def test_files_of_version_3_still_give_their_answers(name):
    """These too are a promise: never write them again."""
    path = MODELS / f"version-3-{name}.json"
    SCHEMA.validate(document := json.loads(path.read_bytes()))
    tree, rows = load(path), json.loads((MODELS / "rows-3.json").read_bytes())
    expected = json.loads((MODELS / "answers-3.json").read_bytes())[name]
    assert [tree.predict(rows).tolist(), tree.apply(rows).tolist()] == expected
    assert to_document(tree) | {"version": 3} == document
