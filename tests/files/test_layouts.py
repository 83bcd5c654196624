"""One small table, saved in the ways that people save it."""

import csv
import gzip
import io
import json
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_checks import read_file, workbook
from hypothesis import given
from hypothesis import strategies as st
from shared_data import data_path

from plaintree.errors import InputError
from plaintree.files.options import ReadOptions
from plaintree.files.reading import Batches, read_table
from plaintree.limits import MAX_COLUMNS

CLEAN = "city,size,rate,ok\nZürich,1200,1.5,Yes\nKöln,35,-0.25,No\nSão Paulo,7,2,Yes\n"
RIGHT = {
    "city": ["Zürich", "Köln", "São Paulo"],
    "size": [1200, 35, 7],
    "rate": [1.5, -0.25, 2.0],
    "ok": ["Yes", "No", "Yes"],
}
ROWS = [list(RIGHT), *map(list, zip(*RIGHT.values(), strict=True))]
QUOTED = '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": QUOTED.replace(",", "  ").replace('"7"', "7"),
    "european": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "quoted": QUOTED,
    "quoted with a mark": "\ufeff" + QUOTED,
    "quoted after spaces": QUOTED.replace(",", ", "),
    "spaces around": CLEAN.replace(",", " , "),
    "title": "Cities\n\n" + CLEAN,
    "padded title": "Cities,,,\n,,,\n" + CLEAN,
    "title with a comma": "Cities, 2024\n" + CLEAN,
    "title of two lines": '"Cities\nof note",,,\n' + CLEAN,
    "details": "Exported,2024-05-01\nBy,Sales\n\n" + CLEAN,
    "comment": "# a, b, c, d, e, f\n" + CLEAN,
    "group names": "Place,,Result,\n" + CLEAN,
    "told separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("No\n", "No\n\n,,,\n  \n") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header ends in a comma": CLEAN.replace("ok", "ok,"),
    "rows end in a comma": CLEAN.replace("Yes", "Yes,").replace("No", "No,"),
    "joined files": CLEAN.replace("No\n", "No\ncity,size,rate,ok\n"),
    "totals": CLEAN + "Total,1242,3.25,\n",
    "totals with units": CLEAN + "Total,$1242,3.25 kg,\n",
    "totals with spaces": CLEAN + "Grand Total, 1 242 ,3.25,3\n",
    "totals and a footer": CLEAN + "Total,1242,3.25,3\n\nSource: our records\n",
    "totals and a padded footer": CLEAN + "Total,1242,3.25,3\n,,,\nPrinted on 1 May,,,\n",
    "footnote": CLEAN + "* Provisional figures\n",
    "footnote with a comma": CLEAN + "\nSource: the census, 2024\nSee also the notes\n",
    "one word below": CLEAN + "Confidential\n",
    "padded footnote": CLEAN + "1) Rates are per year.,,,\n",
    "second page": "Cities\n"
    + CLEAN.replace("No\n", "No\n\nCities, continued\ncity,size,rate,ok\n").replace(
        ", cont", " cont"
    ),
    "padded second page": CLEAN.replace(
        "No\n", "No\nTotal,1235,1.25,2\nSouth,,,\ncity,size,rate,ok\n"
    )
    + "Total,7,2,1\n",
    "units": CLEAN.replace("ok\n", "ok\n,km2,%,\n"),
    "dashes for no unit": CLEAN.replace("ok\n", "ok\n,-,-,\n"),
    "underlined names": CLEAN.replace("ok\n", "ok\n----,----,----,--\n"),
    "one unit": CLEAN.replace("ok\n", "ok\n,(people),,\n"),
    "three header rows": CLEAN.replace(
        "ok\n",
        "ok\nWhich city?,How many?,How fast?,Was it good?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4))
        + "\n",
    ),
    "zip": zipped({"folder/t.csv": CLEAN, "__MACOSX/._t.csv": "", "readme.md": "About"}),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(save, way):
    path = save(SAVED[way])
    assert read_table(path).to_pydict() == RIGHT
    assert pa.Table.from_batches(Batches(path)).to_pydict() == RIGHT


def test_dashes_under_the_names_are_a_row_only_where_other_rows_have_them(save):
    assert read_table(save("a,b\n---,-----\nx,u\ny,v\n")).to_pydict() == {
        "a": ["x", "y"],
        "b": ["u", "v"],
    }
    assert read_table(save("a,b\n-,-\n1,-\n2,5\n")).to_pydict() == {
        "a": [None, 1, 2],
        "b": [None, None, 5],
    }


def test_an_underline_over_numbers_is_header_though_another_column_has_dashes(save):
    path = save("id,n,note\n--,---,-----\n1,5,a\n2,6,--\n3,7,b\n")
    assert read_table(path).to_pydict() == {
        "id": [1, 2, 3],
        "n": [5, 6, 7],
        "note": ["a", "--", "b"],
    }


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["København"]),
        ("cp1252", ["Zürich", "Besançon", "Logroño", "São Paulo"]),
        ("cp1250", ["Łódź", "Wrocław", "Poznań"]),
        ("cp1251", ["солнечно", "пасмурно", "дождь и ветер"]),
        ("cp932", ["晴れ", "くもり", "雨が降る", "テニス"]),
        ("cp949", ["맑음", "흐림", "비가 온다", "아니오"]),
    ],
)
def test_encodings_are_found_and_named(save, encoding, words):
    path = save(("x,n\n" + "".join(f"{word},1\n" for word in words * 3)).encode(encoding))
    reading = read_file(path)
    assert reading.table["x"].to_pylist() == words * 3
    assert reading.notes[0].startswith("Read as ") and words[0].split()[0] in reading.notes[0]


def test_a_late_accent_counts_and_a_given_encoding_wins(save):
    path = save(("x,n\n" + "plain,1\n" * 100_000 + "crème brûlée,2\n").encode("cp1252"))
    assert read_table(path)["x"][-1].as_py() == "crème brûlée"
    assert read_table(path, encoding="cp1251")["x"][-1].as_py() == "crиme brыlйe"
    with pytest.raises(InputError, match="--encoding"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n" + "1,2\n" * 500 + "1,2,3\n", "line 502 has 3 cells"),
        ('a,b\n"x\ny",2\n\n3\n4,5\n', "line 5 has 1 cell "),
        ("a,b,c\n1,2,3\n4,5,6,\n7,8,9\n", "line 3 has 4 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quotation mark"),
        ('a,b\n1,"x\n2,y\n3,"z\n', "line 2 opens a quotation mark"),
        ('city,n,y\nOslo,1,a\n",2,b\n",3,a\nRome,4,b\n', "line 3 .* ditto mark"),
        ('n,city\n1,Oslo\n2,"\n3,"\n', "line 3 .* ditto mark"),
        ("a,b,c\n1,2,3\nsome words\n4,5,6\n", "line 3 has 1 cell "),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7\n", "line 4 has 1 cell "),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "zip of 2 files"),
        ("a,b,a\n1,2,3\n", "Two columns are named 'a'"),
        ("Age,age \n1,2\n", "but for letter case"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "--no-header"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x01\x02", "not a table|encoding"),
        ('{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        ('{"a": 1, "a": 2}\n', "'a' twice"),
        pytest.param("a," * MAX_COLUMNS + "a\n", "limit is 100,000", id="wide"),
    ],
)
def test_refusals_name_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


def test_too_many_rows_are_refused_before_they_are_read(save, monkeypatch):
    monkeypatch.setattr("plaintree.files.parts.MAX_ROWS", 10)
    with pytest.raises(InputError, match="limit is 10"):
        read_table(save("a,b\n" + "1,2\n" * 20 + "ragged\n"))


def test_absent_files_and_columns(save, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Did you mean 'rate'"):
        read_table(save(CLEAN), categorical=["rtae"])


def test_names(save):
    table = read_table(save(",age (years),age-years,mW,MW\n0,1,2,3,4\n"))
    assert table.column_names == ["x0", "age (years)", "age-years", "mW", "MW"]
    table = read_table(save("1,,a\n2,,b\n"), header=False)
    assert table.to_pydict() == {"x0": [1, 2], "x1": [None, None], "x2": ["a", "b"]}
    assert read_table(save("2019,2020,y\n5,3,a\n")).column_names == ["2019", "2020", "y"]


def test_unnamed_columns_do_not_cost_the_first_row(save):
    assert read_table(save("a,,b,,c\nu,v,w,x,y\np,q,r,s,t\n"))["a"].to_pylist() == ["u", "p"]


def test_a_row_that_starts_with_a_hash_is_a_row(save):
    assert read_table(save("a,b\n#N/A,x\n2,y\n"))["a"].to_pylist() == [None, 2]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert read_table("-").to_pydict() == RIGHT


@given(
    st.lists(st.lists(st.text('ab ,;"\n\t纹', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_come_back_as_the_csv_module_wrote_them(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [["key", *row] for row in rows]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["a", "b", "c"], *rows])
    cells = read_file(path).cells.to_pylist()
    assert [[cell or "" for cell in row.values()] for row in cells] == rows


def test_excel(save):
    other = [["day", "flag", "code"], [datetime(2024, 2, 1), True, "007"]]
    path = save(workbook(Notes=[["Read me"]], Data=[["Title"], [], *ROWS], Other=other), "t.xlsx")
    reading = read_file(path)
    assert reading.table.to_pydict() == RIGHT
    assert not reading.from_csv and "'Data'" in reading.notes[0]
    assert read_table(path, sheet="other").to_pylist() == [
        {"day": date(2024, 2, 1), "flag": "TRUE", "code": "007"}
    ]
    with pytest.raises(InputError, match="no sheet 'Dta'.*'Data'"):
        read_table(path, sheet="Dta")


def test_a_stored_number_is_never_reread_with_a_decimal_comma(save):
    path = save(workbook(S=[["stored", "typed", "clear"], [1.234, "1.234", "2,5"]]), "t.xlsx")
    assert read_table(path).to_pylist() == [{"stored": 1.234, "typed": 1234, "clear": 2.5}]
    with pytest.raises(InputError, match="row 3 has '2,5'"):
        read_table(save(workbook(S=[["x", "y"], [1.234, "a"], ["2,5", "b"]]), "t.xlsx"))


def test_json(save):
    records = pa.table(RIGHT).to_pylist()
    assert read_table(save("\n".join(map(json.dumps, records)), "t.jsonl")).to_pydict() == RIGHT
    assert read_table(save(json.dumps(records, indent=1), "t.json")).to_pydict() == RIGHT
    table = read_table(save('{"a": {"b": 1}, "t": true}\n\n{"c": 9007199254740993}', "t.jsonl"))
    assert table.to_pydict() == {"t": ["true", None], "a.b": [1, None], "c": [None, 2**53 + 1]}


def test_parquet_keeps_its_types(tmp_path):
    stored = {
        "digits": ["12", "7"],
        "small": pa.array([1, 2], pa.uint8()),
        "single": pa.array([0.5, float("nan")], pa.float32()),
        "money": [Decimal("1.250"), None],
        "flag": [True, False],
        "moment": pa.array([1, 2000], pa.timestamp("ns", "Asia/Tokyo")),
        "coded": pa.array(["b", "a"]).dictionary_encode(),
        "nested": [[1], None],
    }
    pq.write_table(pa.table(stored), path := tmp_path / "t.parquet")
    assert read_table(path).to_pydict() == {
        "digits": ["12", "7"],
        "small": [1, 2],
        "single": [0.5, None],
        "money": [1.25, None],
        "flag": ["true", "false"],
        "moment": [datetime(1970, 1, 1, microsecond=1), datetime(1970, 1, 1, microsecond=2)],
        "coded": ["b", "a"],
        "nested": ["[1]", None],
    }


@pytest.mark.parametrize(
    "data",
    ["007,2,'31/01/2024','a b'\n0,1,?,?\n", "{0 007, 1 2, 2 '31/01/2024', 3 'a b'}\n{2 ?, 3 ?}\n"],
)
def test_arff_keeps_its_declared_types(save, data):
    head = (
        "% About\n@RELATION r\n@attribute 'the size' INTEGER\n@attribute\tgrade\t{1,2}\n"
        '@attribute day date "dd/MM/yyyy"\n@attribute note string\n@data\n'
    )
    assert read_table(save(head + data, "t.arff")).to_pydict() == {
        "the size": [7, 0],
        "grade": ["2", "1"],
        "day": [datetime(2024, 1, 31), None],
        "note": ["a b", None],
    }
    with pytest.raises(InputError, match="line 10"):
        read_table(save(head + data + "1,3,?,?\n", "t.arff"))


def test_folders_and_globs(save, tmp_path):
    save("b,a\ny,2.5\n", "set/year=2024/part-10.csv")
    save("a,b\n1,x\n", "set/year=2024/part-2.csv")
    save("", "set/_SUCCESS")
    right = {"year": [2024, 2024], "a": [1, 2.5], "b": ["x", "y"]}
    assert read_table(tmp_path / "set").to_pydict() == right
    assert read_table(tmp_path / "set/*/*.csv").to_pydict() == right
    save("a,c\n1,x\n", "set/year=2025/part-1.csv")
    with pytest.raises(InputError, match="different columns"):
        read_table(tmp_path / "set")


def test_ignored_columns_are_not_judged_but_are_copied(save):
    reading = read_file(save("day,y\n01/02/2024,a\n"), ReadOptions(ignore=["DAY"]), target=-1)
    assert reading.table.column_names == ["y"] and reading.target == "y"
    assert reading.cells.to_pylist() == [{"day": "01/02/2024", "y": "a"}]


def test_a_cell_merged_downward_is_in_every_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "region", "n"], [None, "North", 1], [None, None, 2], [None, None, 3]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(path := tmp_path / "t.xlsx")
    assert read_table(path)["region"].to_pylist() == ["North", "North", None]


@pytest.mark.parametrize("name", ["watermelon-2.0", "watermelon-2.0-alpha", "watermelon-3.0"])
def test_chinese_as_excel_saves_it(save, name):
    path = save(data_path(name).read_text(encoding="utf-8").encode("gbk"))
    assert read_table(path).to_pydict() == read_table(data_path(name)).to_pydict()


def test_a_decimal_comma_is_not_taken_for_the_separator(save):
    assert read_table(save("x\n1,5\n2\n")).to_pydict() == {"x": [1.5, 2]}
    assert read_table(save("1,5;2,5\n"), header=False).to_pydict() == {"x0": [1.5], "x1": [2.5]}
