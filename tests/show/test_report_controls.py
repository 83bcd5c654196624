"""Folding, the form and the tables, with real clicks and keys, in Chromium and in Firefox."""

import shutil

import numpy as np
import pytest
from shared_data import load_set

import plaintree


@pytest.fixture(scope="module")
def firefox():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("firefox and geckodriver are not installed")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture(scope="module")
def grid():
    """64 leaves, one for each pair of whole numbers from 0 to 7."""
    rows = [{"x": x, "y": y} for x in range(8) for y in range(8)]
    return plaintree.CARTClassifier().fit(rows, [f"{r['x']}-{r['y']}" for r in rows]).tree_


def test_folding_and_the_form_in_firefox(firefox, grid, tmp_path):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def n_lines():
        return firefox.execute_script(
            """return [...document.querySelectorAll("#canvas .figures")]
                .filter((line) => !line.closest("[display=none]")).length"""
        )

    (path := tmp_path / "page.html").write_text(grid.to_html(), encoding="utf-8")
    firefox.get(path.as_uri())
    find("#open-all").click()
    assert n_lines() == 64
    find("#fold-all").click()
    assert n_lines() == 2
    find(".branch:not([display=none]) .test[role=button] text").click()
    assert n_lines() == 3
    find("#column-0").send_keys("5")
    find("#column-1").send_keys("2")
    assert find("#prediction").text == "5-2"
    assert find(".rule").text == f"Rule {grid.apply([{'x': 5, 'y': 2}])[0]}"
    find("#clear").click()
    assert find("#column-0").get_property("value") == ""


def test_a_clicked_test_stays_under_the_pointer(visit, grid):
    page = visit(grid.to_html())
    page.click("#open-all")
    for at in (9, 9, 4, 4, 0):
        test = page.locator(".test[role=button]").nth(at)
        test.scroll_into_view_if_needed()
        before = test.bounding_box()
        test.click()
        assert test.bounding_box() == pytest.approx(before, abs=2)


def test_the_form_scrolls_to_its_leaf_and_clears(visit, grid):
    page = visit(grid.to_html())
    page.click("#open-all")
    page.get_by_label("x", exact=True).fill("7")
    page.get_by_label("y", exact=True).fill("7")
    leaf = page.locator(".taken .figures:visible").last.bounding_box()
    frame = page.locator("#canvas").bounding_box()
    assert frame["y"] < leaf["y"] < frame["y"] + frame["height"]
    assert page.get_attribute("#column-0", "inputmode") == "decimal"
    page.click("#clear")
    page.wait_for_selector(".taken", state="detached")


def test_segments_sort_and_filter(visit):
    model = plaintree.TreeClassifier(max_leaf_nodes=8, costs={("bad", "good"): 5})
    tree = plaintree.assess(model, *load_set("credit-g"))
    page = visit(tree.to_html())

    def shown():
        return list(map(int, page.locator("#rules td:first-child:visible").all_inner_texts()))

    rules = list(tree.rules())
    assert shown() == [segment.rule for segment in tree.segments()]
    page.click("#rules th button:text-is('rows')")
    assert [rules[n - 1].rows for n in shown()] == sorted((r.rows for r in rules), reverse=True)
    page.select_option("#filter-class", label="good")
    assert sorted(shown()) == [rule.number for rule in rules if rule.prediction == "good"]
    page.select_option("#filter-class", "")
    page.fill("#filter-text", "DURATION")
    assert sorted(shown()) == [rule.number for rule in rules if "duration" in rule.premise()]
    assert page.locator("#gains svg, #calibration svg, #stability").count() == 3


def test_a_wide_confusion_matrix_is_not_clipped(visit):
    y = np.arange(1300) % 26
    names = [f"class number {at}" for at in y]
    page = visit(
        plaintree.assess(
            plaintree.CARTClassifier(),
            y[:, None] + np.random.default_rng(0).random((1300, 1)),
            names,
        ).to_html()
    )
    assert page.eval_on_selector("#confusion .scroll", "(d) => d.scrollWidth <= d.clientWidth")


@pytest.mark.parametrize("name", ["credit-g", "glass", "segment", "car", "hypothyroid"])
def test_eight_leaves_print_at_eight_points_on_a4(visit, name):
    tree = plaintree.TreeClassifier(max_leaf_nodes=8).fit(*load_set(name)).tree_
    page = visit(tree.to_html(), width=round((210 - 28) / 25.4 * 96))
    page.emulate_media(media="print")
    scale = page.locator("#picture svg:visible").evaluate("(svg) => svg.getScreenCTM().a")
    assert 13 * scale * 72 / 96 >= 8
