"""`plaintree export`."""

import os
import sys
from typing import TYPE_CHECKING, Any

from plaintree.cli import terminal
from plaintree.cli.paths import check_outputs
from plaintree.errors import InputError

if TYPE_CHECKING:
    from plaintree.tree.model import Tree

# Each format's usual ending, and the options that apply to it.
FORMATS: dict[str, tuple[str, ...]] = {
    "text": (".txt",),
    "rules": (".rules",),
    "segments": (".segments",),
    "csv": (".csv",),
    "xlsx": (".xlsx",),
    "dict": (".json",),
    "html": (".html", "title"),
    "svg": (".svg", "max_leaves", "top_down"),
    "png": (".png", "max_leaves", "top_down"),
    "dot": (".dot", "max_leaves"),
    "mermaid": (".mmd", "max_leaves"),
    "sql": (".sql", "dialect", "table", "expression"),
    "python": (".py",),
    "onnx": (".onnx",),
}


def export(
    model: str,
    to: str | None,
    output: str | None,
    positive: str | None,
    cutoff: float | None,
    **given: Any,
) -> None:
    from plaintree.atomic import replacing
    from plaintree.tree.storage import load

    output = None if output == "-" else output
    to = to or _format_of(output)
    settings = {name: value for name, value in given.items() if value is not None}
    for name in settings:
        if name not in FORMATS[to]:
            takers = " or ".join(form for form in FORMATS if name in FORMATS[form])
            raise InputError(f"--{name.replace('_', '-')} is for --to {takers}, not {to}.")
    if "table" in settings and "expression" in settings:
        raise InputError("An expression names no table. Drop --table or --expression.")
    if output is None and (to == "xlsx" or (to in ("onnx", "png") and sys.stdout.isatty())):
        raise InputError(f"{to.upper()} is not text. Add --output FILE.")
    check_outputs({"--output": output}, [model])
    terminal.progress("Exporting")
    tree = load(model)
    tree = tree if positive is None else tree.with_positive(positive)
    tree = tree if cutoff is None else tree.with_cutoff(cutoff)
    if to == "csv":
        terminal.clear_progress()
        tree.segments().to_csv(output)
        return
    if to == "xlsx":
        tree.segments().to_excel(str(output))
        return
    content = _content(tree, to, settings, output is None and terminal.has_colour())
    if isinstance(content, str):
        content = (content.removesuffix("\n") + "\n").encode(errors="backslashreplace")
    if output is None:
        terminal.clear_progress()
        sys.stdout.buffer.write(content)
        return
    with replacing(output) as file:
        file.write(content)


def _format_of(output: str | None) -> str:
    ending = os.path.splitext(output or "")[1].lower() or ".txt"
    for name, (usual, *_) in FORMATS.items():
        if ending == usual:
            return name
    raise InputError(f"No format ends in {ending}. Add --to with one of {', '.join(FORMATS)}.")


def _content(tree: "Tree", to: str, settings: dict[str, Any], colour: bool) -> str | bytes:
    if to == "text":
        return tree.to_text(colour)
    if to in ("rules", "segments"):
        return str(getattr(tree, to)())
    if to == "dict":
        return _as_json(tree)
    if to == "onnx":
        return tree.to_onnx().SerializeToString()
    if to == "sql" and "expression" in settings:
        return tree.to_sql_expression(answer=settings.pop("expression"), **settings)
    if to == "sql":
        settings = {"table": "data"} | settings
    return getattr(tree, f"to_{to}")(**settings)


def _as_json(tree: "Tree") -> str:
    import json

    try:
        return json.dumps(tree.to_dict(), default=str, ensure_ascii=False, indent=2)
    except RecursionError:
        raise InputError(
            f"The tree is {tree.depth:,} tests deep, past Python's limit on nesting in JSON. "
            "Use --to rules, or the model file itself."
        ) from None
