import csv
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plaintree.files.writing import writing_table


def written(path, table, copied=0):
    with writing_table(path) as writer:
        for part in (table.slice(0, 1), table.slice(1)):
            given = part.select(range(copied or part.num_columns))
            added = part.select(range(given.num_columns, part.num_columns))
            writer.write(given, added, from_csv=copied > 0)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file)), writer.notes


@pytest.mark.parametrize("encode", [pa.array, lambda cells: pa.array(cells).dictionary_encode()])
def test_formulas_are_guarded_unless_copied(tmp_path, encode):
    risky, safe = ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1", " =1"], ["+", "-", "-3", "+1.5e3", "a"]
    table = pa.table({"=in": risky + safe, "=out": encode(risky + safe)})
    rows, notes = written(tmp_path / "out.csv", table, copied=1)
    assert rows == [["=in", "'=out"]] + [[c, f"'{c}"] for c in risky] + [[c, c] for c in safe]
    assert "7 cells" in notes[0]


@given(st.lists(st.tuples(st.text('a,;"\r\n 纹=') | st.none(), st.floats(allow_nan=False))))
def test_the_csv_module_reads_back_every_cell(tmp_path_factory, rows):
    words, numbers = [row[0] for row in rows], [row[1] for row in rows]
    table = pa.table({'a,"b': pa.array(words, pa.string()), "n": pa.array(numbers, pa.float64())})
    (header, *back), notes = written(tmp_path_factory.getbasetemp() / "out.csv", table, copied=1)
    assert header == ['a,"b', "n"] and not notes
    assert [(word, float(number)) for word, number in back] == [(w or "", n) for w, n in rows]


def test_other_destinations(tmp_path, capsysbinary):
    table = pa.table({"label": [1.0, None], "text": ["=x", "y"]})
    for path in (None, tmp_path / "out.csv.gz", tmp_path / "out.parquet"):
        with writing_table(path) as writer:
            writer.write(table)
    right = b"label,text\n1.0,'=x\n,y\n"
    assert capsysbinary.readouterr().out == right
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == right
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_earlier_file(save, name):
    path = save("earlier", name)
    with pytest.raises(KeyboardInterrupt), writing_table(path) as writer:
        writer.write(pa.table({"a": [1]}))
        raise KeyboardInterrupt
    assert path.read_text() == "earlier" and list(path.parent.iterdir()) == [path]
