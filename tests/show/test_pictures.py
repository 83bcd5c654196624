import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from runpy import run_path
from xml.etree import ElementTree

import pytest
from random_trees import ALGORITHMS, AWKWARD, random_tree, tree_of
from shared_data import load_set

import plaintree
from plaintree.schema import Column

SVG = "{http://www.w3.org/2000/svg}"
DOCS = Path(__file__).parents[2] / "docs"

# Texts that touch another or leave the picture, as the browser really sets them.
COLLISIONS = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect();
  const boxes = [...document.querySelectorAll("svg text:not(.test text), .test rect")]
    .map((part) => [part.textContent || part.parentNode.textContent, part.getBoundingClientRect()])
    .filter(([, box]) => box.width);
  const spills = (a, b) =>
    a.left < b.left || a.right > b.right || a.top < b.top - 1 || a.bottom > b.bottom + 1;
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom - 2 && b.top + 2 < a.bottom - 2;
  return [
    ...boxes.filter(([, box]) => spills(box, frame)).map(([words]) => words),
    ...[...document.querySelectorAll(".test text")].filter((text) =>
      spills(text.getBoundingClientRect(),
        text.parentNode.querySelector("rect").getBoundingClientRect())
    ).map((text) => text.textContent),
    ...boxes.flatMap(([words, box], at) =>
      boxes.slice(0, at).filter(([, other]) => meet(box, other)).map(([other]) => [words, other])),
  ];
}"""


def lines_of(svg):
    """The cells of each line of a picture's table."""
    groups = ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@class='figures']")
    return [[text.text for text in group.iter(f"{SVG}text")] for group in groups]


def numbers_in(rules):
    first, _, last = rules.partition("-")
    return list(range(int(first), int(last or first) + 1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("max_leaves", [None, 20])
def test_the_pictures_table_holds_each_rule_once_in_order(algorithm, max_leaves):
    for seed in range(6):
        tree = random_tree(seed, algorithm, max_depth=3 if algorithm in ("id3", "c45") else 6)
        rules, lines = tree.rules(), lines_of(tree.to_svg(max_leaves))
        assert [n for line in lines for n in numbers_in(line[0])] == list(
            range(1, tree.n_leaves + 1)
        )
        assert max_leaves is None or len(lines) <= max(max_leaves, len(tree.root.children) + 1)
        for numbers, label, rows, *_ in lines:
            held = [rules[number - 1] for number in numbers_in(numbers)]
            assert float(rows) == pytest.approx(sum(rule.rows for rule in held), abs=0.051)
            if len(held) == 1:
                assert label == str(held[0].prediction).replace("\n", "\\n")


def test_labels_do_not_overlap_on_random_trees(visit):
    for seed, algorithm in enumerate(ALGORITHMS * 2):
        tree = random_tree(seed, algorithm)
        assert visit(f"<meta charset=utf-8>{tree.to_svg(40)}").evaluate(COLLISIONS) == []


def test_long_labels_in_any_script_do_not_overlap(visit):
    words = ["纹理清晰" * 9, "W" * 60, "Щи и борщ", "🍉🍉🍉🍉", "short"]
    values = tuple(sorted(f"{word}{at}" for word in words for at in range(4)))
    columns = [
        Column("色泽与根蒂" * 8, "category", values),
        Column("WWW MMM " * 9, "category", values),
    ]
    test = {"routes": {code: code % 2 for code in range(20)}, "n_children": 2}
    nodes = [{"column": 0, **test}, *[{"column": 1, **test}] * 2, *[{}] * 4]
    tree = tree_of("cart", columns, words[:2], nodes, [[4, 4], [2, 2], [2, 2], *[[1, 1]] * 4])
    for max_leaves in (None, 2):
        assert visit(f"<meta charset=utf-8>{tree.to_svg(max_leaves)}").evaluate(COLLISIONS) == []


@pytest.mark.parametrize("name", ["credit-g", "watermelon-3.0", "soybean"])
def test_labels_do_not_overlap_as_the_report_folds(visit, name):
    tree = plaintree.CARTClassifier(max_leaf_nodes=50).fit(*load_set(name)).tree_
    page = visit(tree.to_html())
    for button in ("#zoom-fit", "#fold-all", "#open-all"):
        page.click(button)
        page.evaluate("zoomTo(1); pinHeading(0); canvas.scrollTo(0, 0)")
        assert page.evaluate(COLLISIONS) == []


@pytest.fixture
def awkward():
    values = (*AWKWARD, "&lt;", "`a` #35; _b_ $$c$$", "]]>\x00")
    routes = {code: code for code in range(len(values))}
    test = {"column": 0, "routes": routes, "n_children": len(values) + 1}
    nodes = [{**test, "missing": len(values), "unseen": len(values)}, *[{}] * (len(values) + 1)]
    counts = [[len(values)], *[[1]] * len(values), [0]]
    tree = tree_of("id3", [Column('"]|<i>\\', "category", values)], ["<u>\\N"], nodes, counts)
    shown = {value.replace("\n", "\\n").replace("\x00", "\\x00") for value in values}
    return tree, shown - {"x,y"} | {'"x,y"', '"]|<i>\\', "<u>\\N"}


def test_awkward_text_stays_text_in_svg(awkward):
    tree, shown = awkward
    root = ElementTree.fromstring(replace(tree, target="<g/>").to_svg())
    assert {text.text for text in root.iter(f"{SVG}text")} >= shown | {"<g/>"}


def test_awkward_text_stays_text_in_graphviz(awkward):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    tree, shown = awkward
    done = subprocess.run(
        ["dot", "-Tjson"], input=tree.to_dot().encode(), capture_output=True, check=True
    )
    graph = json.loads(done.stdout)
    parts = graph["objects"] + graph["edges"]
    assert {step.get("text") for part in parts for step in part["_ldraw_"]} >= shown
    assert len(graph["edges"]) == tree.n_leaves


def test_awkward_text_stays_text_in_mermaid(awkward):
    tree, shown = awkward
    labels = [
        line for text in re.findall('"(.*?)"', tree.to_mermaid()) for line in text.split("<br>")
    ]
    assert not any(re.search(r"[<>&`$*\\|\[\]{}]|#(?!\d+;)", label) for label in labels)
    assert {html.unescape(label.replace("#", "&#")) for label in labels} >= shown


@pytest.mark.parametrize("name", ["deep_tree", "bushy_tree"])
def test_a_huge_tree_is_folded(name, request):
    tree = request.getfixturevalue(name)
    lines = lines_of(tree.to_svg())
    assert 5 < len(lines) <= 40
    assert numbers_in(lines[-1][0])[-1] == tree.n_leaves
    assert tree._repr_svg_() == tree.to_svg()
    assert tree.to_dot().count("->") < 80
    assert tree.to_mermaid().count("-->") <= 500 and len(tree.to_mermaid()) <= 50_000


def test_a_deep_tree_prints_in_parts(deep_tree):
    text = str(deep_tree)
    assert max(map(len, text.splitlines())) < 160
    assert re.findall(r"go on at (part \d+)", text) == re.findall(r"^part \d+", text, re.M)
    assert list(map(int, re.findall(r"(\d+)  [ab]  ", text))) == list(range(1, 5002))
    assert deep_tree.rules()[4999].premise() == "4998 < x <= 4999"
    assert deep_tree.to_dict()["x"]["<= 0"] == "a"


def test_a_test_of_very_many_values_is_shown_briefly(wide_tree):
    assert "and 2,395 more}" in str(wide_tree)
    assert len(str(wide_tree).splitlines()) < 820
    assert "s4999" in wide_tree.to_text(full=True)
    lines = lines_of(wide_tree.to_svg())
    assert len(lines) < 70
    rows = [line[2 if line[0][0].isdigit() else 1] for line in lines]
    assert sum(int(count.replace(",", "")) for count in rows) == 5200


def test_the_picture_in_the_docs_is_current():
    picture = run_path(str(DOCS / "make_picture.py"))["picture"]()
    assert picture == (DOCS / "tree.svg").read_text(encoding="utf-8")
