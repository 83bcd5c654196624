import shutil

import numpy as np
import pytest
from random_trees import tree_of

from plaintree.schema import Column


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. Afterwards, it must have fetched nothing and complained of nothing."""
    page, troubles, path = browser.new_page(), [], tmp_path / "page.html"
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("request", lambda sent: sent.url == path.as_uri() or troubles.append(sent.url))

    def show(html, width=1280):
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert troubles == []


def _summed(algorithm, columns, nodes, leaf_counts):
    counts = np.zeros((len(nodes), 2))
    counts[[not node for node in nodes]] = leaf_counts
    layout = tree_of(algorithm, columns, "ab", nodes, counts).layout
    return tree_of(algorithm, columns, "ab", nodes, layout.sum_up(counts))


def _cut(threshold):
    return {"column": 0, "threshold": threshold, "n_children": 2, "missing": 1}


def _alternating(count):
    return np.eye(2)[np.arange(count) % 2]


@pytest.fixture(scope="session")
def deep_tree():
    """x = 0 to 5,000, with each value ending at the next rule."""
    nodes = [_cut(0), *(node for at in range(1, 5000) for node in ({}, _cut(at))), {}, {}]
    return _summed("cart", [Column("x", "number")], nodes, _alternating(5001))


@pytest.fixture(scope="session")
def bushy_tree():
    """x = 0 to 16,383, likewise."""
    steps = [2**power for power in range(13, -1, -1)]
    nodes = [_cut(at - 1) for step in steps for at in range(step, 2**14, 2 * step)]
    return _summed("cart", [Column("x", "number")], nodes + [{}] * 2**14, _alternating(2**14))


@pytest.fixture(scope="session")
def wide_tree():
    """One branch for each of 5,000 shops, the first 200 of which go on to test the till."""
    shop = Column("shop", "category", tuple(f"s{at:04}" for at in range(5000)))
    till = Column("till", "category", ("front", "back"))

    def test(column, count):
        routes = {code: code for code in range(count)}
        return {
            "column": column,
            "routes": routes,
            "n_children": count + 1,
            "missing": count,
            "unseen": count,
        }

    nodes = [test(0, 5000), *[test(1, 2)] * 200, *[{}] * (4801 + 600)]
    counts = [*_alternating(4800), [0, 0], *[[1, 0], [0, 1], [0, 0]] * 200]
    return _summed("id3", [shop, till], nodes, counts)
