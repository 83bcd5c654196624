"""The whole ONNX model: from inputs to a rule, and from there to the label and probabilities."""

import json
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from plaintree.errors import InputError
from plaintree.export.onnx.ensemble import Comparison, comparisons, constant_comparison, ensemble
from plaintree.export.onnx.graph import Graph
from plaintree.export.onnx.inputs import Features, input_names
from plaintree.limits import check_limit
from plaintree.schema import Value
from plaintree.tree.layout import BLEND
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import CLASS_TIE, least_passing
from plaintree.tree.scoring import SHARE_TIE

# Each takes 8 bytes and may be stored twice, and a file holds at most 2 GB.
_MOST_PROBABILITIES = 100_000_000


class _Answers(NamedTuple):
    position: str  # Of the label among the classes.
    probabilities: str
    rule: str  # Counting from 0.


def to_model(tree: Tree) -> Any:
    classes = _class_array(tree.outcomes.stored_classes)
    layout = tree.layout
    leaves = tree.rule_leaves
    remedy = "An ONNX file holds at most 2 GB. Fit a smaller tree."
    check_limit(len(leaves) * len(classes), _MOST_PROBABILITIES, "probabilities", remedy)
    graph = Graph(input_names(tree))
    features = Features(tree, graph)
    inner = np.flatnonzero(layout.n_children).tolist()
    tests = {node: comparisons(tree, features, node) for node in inner}
    root = tests[0] if tests else constant_comparison(features, 0)
    matrix, op, numbers = features.matrix(), graph.op, tree.rule_numbers.tolist()

    found = ensemble(graph, matrix, [root], lambda at: tests.get(at, (0, numbers[at] - 1)), 1)
    rule = op("Cast", op("Squeeze", found, [1]), to=TensorProto.INT64)
    if tree.means:
        predictions = op("Gather", tree.means.prediction[leaves], rule)
        graph.output("prediction", predictions, TensorProto.DOUBLE)
        graph.output("rule", op("Add", rule, 1), TensorProto.INT64)
        return graph.model()
    answers = _Answers(
        op("Gather", tree.labels[leaves], rule),
        op("Gather", tree.probabilities[leaves], rule),
        rule,
    )
    if tree.blends:
        answers = _with_blends(tree, graph, features, matrix, tests, answers)

    kind = helper.np_dtype_to_tensor_dtype(classes.dtype)
    graph.output("label", op("Gather", classes, answers.position), kind)
    graph.output("probabilities", answers.probabilities, TensorProto.DOUBLE, [len(classes)])
    graph.output("rule", op("Add", answers.rule, 1), TensorProto.INT64)
    model = graph.model()
    helper.set_model_props(model, {"classes": json.dumps(tree.outcomes.stored_classes)})
    return model


def _class_array(classes: tuple[Value, ...]) -> np.ndarray:
    if all(isinstance(label, str) for label in classes):
        return np.array(classes, object)
    array = np.array(classes)
    if array.dtype.kind not in "bif" or array.tolist() != list(classes):
        raise InputError(
            "An ONNX output holds one type, and no one type holds all of the classes. "
            "Fit again with labels that are all text, all booleans or all 64-bit numbers."
        )
    return array


def _with_blends(
    tree: Tree,
    graph: Graph,
    features: Features,
    matrix: str,
    tests: dict[int, Comparison],
    plain: _Answers,
) -> _Answers:
    """Work out again the answers of the rows that met a blending test with a missing value."""
    layout, leaves, op = tree.layout, tree.rule_leaves, graph.op
    tested = [features.of_column(at) for at in layout.tested_columns]
    blending = (layout.column[:, None] == layout.tested_columns) & (layout.missing == BLEND)[
        :, None
    ]
    needs = blending.astype(float)  # [node, tested column]: whether the way there asks for it.
    for level in layout.levels[1:]:
        needs[level] += needs[layout.parent[level]]
    blank = op("Cast", op("IsNaN", op("Gather", matrix, tested, axis=1)), to=TensorProto.DOUBLE)
    lacking = op("Mul", blank, op("Gather", needs[leaves], plain.rule))
    blends = op("Greater", op("ReduceSum", lacking, [1], keepdims=0), 0.0)
    places = op("Transpose", op("NonZero", blends))
    rows = op("GatherND", matrix, places)

    # A branch's factor is 1 or 0 by the test above it, or its share if the value is missing.
    taken = ensemble(graph, rows, list(tests.values()), lambda node: (node, 1.0), len(layout))
    asked = [features.of_column(at) for at in layout.column[layout.parent].tolist()]
    is_missing = op("Gather", op("IsNaN", rows), asked, axis=1)
    branch = np.arange(len(layout)) - layout.first_child[layout.parent]
    missing = layout.missing[layout.parent]
    factors = op(
        "Where", is_missing, np.where(missing == BLEND, tree.shares, missing == branch), taken
    )
    shares = op("Where", np.arange(len(layout)) == 0, 1.0, factors)
    above = layout.parent
    while above.any():  # Each round doubles the length of path that has been multiplied.
        shares, above = op("Mul", shares, op("Gather", shares, above, axis=1)), above[above]
    shares = op("Gather", shares, leaves, axis=1)

    heaviest = op("ReduceMax", shares, [1])
    heavy = op("GreaterOrEqual", shares, op("Sub", heaviest, SHARE_TIE))
    rule = op("ArgMax", op("Cast", heavy, to=TensorProto.DOUBLE), axis=1, keepdims=0)
    probabilities = op("MatMul", shares, tree.probabilities[leaves])
    barred = None if tree.cutoff is None else tree.outcomes.positive
    first, *later = (at for at in range(len(tree.classes)) if at != barred)
    record = op("Gather", probabilities, first, axis=1)
    position = op("Add", op("Mul", rule, 0), first)
    for at in later:
        score = op("Gather", probabilities, at, axis=1)
        better = op("Greater", op("Sub", score, record), CLASS_TIE)
        record, position = op("Where", better, score, record), op("Where", better, at, position)
    if tree.cutoff is not None:
        chance = op("Gather", probabilities, barred, axis=1)
        passes = op("GreaterOrEqual", chance, least_passing(tree.cutoff))
        position = op("Where", passes, barred, position)
    blended = _Answers(position, probabilities, rule)
    return _Answers(
        *(op("ScatterND", old, places, new) for old, new in zip(plain, blended, strict=True))
    )
