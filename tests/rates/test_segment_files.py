import csv
import io

import openpyxl
import pytest
from command_line import refusal, run
from random_trees import random_tree

import plaintree

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def test_files_hold_the_segments(customers):
    tree = plaintree.CARTClassifier(max_depth=3).fit(*customers(900)).tree_
    tree.save("m.json")
    expected = tree.segments().to_columns()
    run("export", "m.json", "-o", "s.xlsx")
    columns = openpyxl.load_workbook("s.xlsx")["Segments"].iter_cols(values_only=True)
    for (name, *cells), wanted in zip(columns, expected, strict=True):
        assert name == wanted and cells == pytest.approx(expected[name])
    written = run("export", "m.json", "--to", "csv")
    assert list(map(float, written.column("rate"))) == expected["rate"]


def test_text_stays_text():
    rows, y = [{"=1+1": value} for value in ("a", "b\x07")], ["=2+2", "#N/A"]
    segments = plaintree.CARTClassifier().fit(rows, y).tree_.segments()
    segments.to_excel("s.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook("s.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"n", "s"}
    assert {"=2+2", "#N/A", "=1+1 = a"} <= {cell.value for cell in cells}
    segments.to_csv("s.csv")
    with open("s.csv", encoding="utf-8") as file:
        assert not any(cell.startswith("=") for line in csv.reader(file) for cell in line)


def test_many_classes_need_one_of_interest():
    random_tree(3, "cart").save("m.json")
    assert "10, 20, 30" in refusal("export", "m.json", "--to", "csv")
    assert run("export", "m.json", "--to", "csv", "--positive", "20").column("positives")


def test_the_png_is_the_picture_with_its_words():
    image = pytest.importorskip("PIL.Image")
    tree = random_tree(0, "cart", max_depth=2)
    picture = image.open(io.BytesIO(tree.to_png())).convert("RGBA")
    assert f'width="{picture.width // 3}"' in tree.to_svg(top_down=True)[:200]
    colours = {colour: count for count, colour in picture.getcolors(10**6)}
    assert colours[0x1F, 0x23, 0x28, 255] > 1000  # Only words have this colour.
    assert {alpha for *_, alpha in colours} == {255}
