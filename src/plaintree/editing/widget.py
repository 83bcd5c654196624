"""The Editor in a notebook. Every click is one of its calls, and the page only draws the result."""

from typing import Any

import anywidget
import traitlets

from plaintree.errors import InputError
from plaintree.show.outline import Branch, sized, tally
from plaintree.show.pages import page_file
from plaintree.show.svg import clickable_svg
from plaintree.tree import wording
from plaintree.tree.rules import Rules, all_of
from plaintree.values import as_category

_MOST_CANDIDATES = 50


class EditorWidget(anywidget.AnyWidget):
    _esm = page_file("element.js") + page_file("editor.js")
    _css = page_file("editor.css")
    view = traitlets.Dict().tag(sync=True)

    def __init__(self, editor: Any) -> None:
        super().__init__()
        self._editor, self._node, self._candidates = editor, 0, list[Any]()
        self._tree, self._version = editor.tree, 0
        editor.watch(self._draw)
        self.on_msg(self._on_click)
        self._draw()

    def _on_click(self, _: Any, click: dict[str, Any], __: Any) -> None:
        if click["version"] != self._version:  # It was meant for a node that may have gone.
            return
        editor, node, action = self._editor, self._node, click["action"]
        try:
            if action == "select":
                self._node = click["node"]
                self._draw()
            elif action == "split":
                editor.split(node, self._candidates[click["at"]].column, *self._point(click))
            elif action == "label":
                editor.label(node, self._answer(click["answer"]))
            elif action == "undo":
                editor.undo()
            else:
                {"prune": editor.prune, "grow": editor.grow}[action](node)
        except InputError as error:
            self.view = self.view | {"error": str(error)}

    def _point(self, click: dict[str, Any]) -> tuple[Any, Any]:
        """What was typed: a threshold, or categories with commas between them."""
        typed, name = click["point"].strip(), self._candidates[click["at"]].column
        if not typed:
            return None, None
        if next(one for one in self._tree.columns if one.name == name).is_unordered:
            return None, [part.strip() for part in typed.split(",")]
        return typed, None

    def _answer(self, typed: str) -> Any:
        if not self._tree.means:
            return as_category(self._tree.classes[int(typed)])
        try:
            return float(typed)
        except ValueError:
            return typed  # The Editor says what is wrong with it.

    def _draw(self) -> None:
        editor = self._editor
        self._tree = tree = editor.tree
        self._node = node = self._node if self._node < len(tree.layout) else 0
        self._version += 1
        self._candidates = found = editor.candidates(node)
        path = all_of(Rules(tree).conditions_at(node))
        scores = [
            one.findings.estimate.measures()[0]
            for _, one in editor.history[-2:]
            if one.findings.estimate
        ]
        size = sized(tree, tally(tree, Branch((node,))))
        self.view = {
            "version": self._version,
            "picture": clickable_svg(tree),
            "score": str(scores[-1])
            if tree.findings.estimate
            else "Give test=(X, y) to score each step.",
            "before": scores[0].figure if len(scores) > 1 else "",
            "node": node,
            "about": f"Node {node}: {path or 'all rows'} ({size})",
            "isLeaf": bool(tree.layout.is_leaf[node]),
            "classes": list(map(wording.label, tree.classes)),
            "candidates": found.lines()[: _MOST_CANDIDATES + 1],
            "code": editor.to_python(),
            "error": "",
        }
