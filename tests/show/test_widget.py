"""The Editor's widget in a real JupyterLab, on a loopback port with a token of its own."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from command_line import LOANS

CELLS = [
    f"""import plaintree
loans = plaintree.read_table({str(LOANS)!r})
X, y = loans.drop_columns("repaid").rename_columns({{"age": "<b>age"}}), loans["repaid"]
model = plaintree.CARTClassifier(max_depth=1)
editor = plaintree.Editor(model, X[:400], y[:400], test=(X[400:], y[400:]))
editor""",
    "print('leaves:', editor.prune(0).n_leaves)",
]


@pytest.fixture
def notebook_address(tmp_path):
    pytest.importorskip("jupyterlab")
    empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    cells = [empty | {"source": source} for source in CELLS]
    content = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "edit.ipynb").write_text(json.dumps(content), encoding="utf-8")
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token, home = secrets.token_hex(), tmp_path / "jupyter"
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]  # fmt: skip
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(homes, str(home)) | {"JUPYTER_TOKEN": token},
    ) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(home.glob("jpserver-*.html")):  # It is written after the JSON.
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            port = json.loads(next(home.glob("jpserver-*.json")).read_bytes())["port"]
            yield f"http://127.0.0.1:{port}/lab/tree/edit.ipynb?token={token}"
        finally:
            server.terminate()


def test_clicks_are_editor_calls(browser, notebook_address):
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    page = browser.new_page(viewport={"width": 1400, "height": 1300})
    page.goto(notebook_address)
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    widget = page.locator(".plaintree-editor")
    expect(widget.locator(".about")).to_contain_text("Node 0: all rows (400 rows")
    first_score = widget.locator(".score").inner_text()
    assert first_score.startswith("Accuracy") and widget.locator("b").count() == 0

    widget.locator('[data-node="2"] .figures').click()
    expect(widget.locator(".about")).to_contain_text("Node 2: late_payments > 1")
    income = widget.locator("tr", has_text="income")
    income.locator("input").fill("1")
    income.get_by_text("Split").click()
    expect(widget.get_by_role("alert")).to_contain_text("leaves a side empty")
    income.get_by_text("Split").click()
    expect(widget.locator(".figures")).to_have_count(3)
    assert not widget.locator(".score").inner_text().startswith(first_score)

    widget.locator('[data-node="4"] .figures').click()
    expect(widget.locator(".about")).to_contain_text("Node 4")
    widget.get_by_label("Answer").select_option(label="no")
    widget.get_by_text("Set answer").click()
    expect(widget.locator("pre")).to_have_text("editor.split(2, 'income')\neditor.label(4, 'no')")
    expect(widget.locator(".test").last).to_contain_text("income †")
    widget.get_by_text("Undo").click()
    expect(widget.locator("pre")).to_have_text("editor.split(2, 'income')")

    page.locator(".jp-Cell .cm-content").nth(1).click()  # An edit in Python redraws it too.
    page.keyboard.press("Control+Enter")
    expect(widget.locator(".figures")).to_have_count(1)
    page.close()
