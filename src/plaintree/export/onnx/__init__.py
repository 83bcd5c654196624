"""A tree as an ONNX model: a TreeEnsemble finds the rule, and tables give that rule's answers."""

from importlib.util import find_spec
from typing import Any

from plaintree.errors import InputError, how_to_add
from plaintree.tree.model import Tree


def to_onnx(tree: Tree) -> Any:
    """An `onnx.ModelProto` whose outputs are label, probabilities and rule; or for a regression
    tree, prediction and rule.
    """
    if find_spec("onnx") is None:
        raise InputError(f"Exporting to ONNX needs the onnx package. {how_to_add('onnx')}")
    from plaintree.export.onnx.assembly import to_model

    return to_model(tree)
