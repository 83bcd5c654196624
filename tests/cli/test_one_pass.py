"""A large file is scored as it is read, with the result that reading it whole gives."""

import numpy as np
import pandas as pd
import pytest

from plaintree import CARTClassifier
from plaintree.cli import main
from plaintree.files import delimited
from plaintree.table import scored_file

HEADER = "amount,kind,day,remark"
ROWS = [f"{at * 37 % 2000},{'abc'[at % 3]},2024-01-{1 + at % 28:02},note {at}" for at in range(600)]


def with_row(row, at=500):
    return "\n".join([HEADER, *ROWS[:at], row, *ROWS[at:]]) + "\n"


PLAIN = with_row("7,a,2024-01-02,")
FILES = {
    "plain": PLAIN,
    "no last line end": PLAIN.rstrip(),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "a title and a footnote": f"Sales\n\n{PLAIN},,,\nSource: our own files\n\n",
    "an empty line": with_row(""),
    "empty cells": with_row(",,,"),
    "the header again": with_row(HEADER),
    "a semicolon": with_row("7,a,2024-01-02,x;=1+1"),
    "quotes": with_row('"1,250.5",a,2024-01-02,"two\nlines"'),
    "semicolons": PLAIN.replace(",", ";"),
    "a late decimal comma": with_row("1.250,a,2024-01-02,", 9).replace(",", ";") + "2,5;a;;\n",
    "an undecided mark": with_row("1.250,a,2024-01-02,").replace(",", ";"),
    "a late day first": with_row("7,a,02/01/2024,", 9) + "7,a,25/01/2024,\n",
    "a late word": with_row("many,a,2024-01-02,"),
    "a short row": with_row("7,a"),
    "a column with no name": PLAIN.replace("\n", ",\n"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": rng.integers(2000, size=200), "kind": rng.choice(list("abc"), 200)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(40, size=200), "D")
    path = tmp_path_factory.mktemp("model") / "model.json"
    CARTClassifier().fit(X, rng.choice(["no", "yes"], 200)).tree_.save(path)
    return path


@pytest.mark.parametrize("name", FILES)
def test_one_pass_gives_what_a_whole_read_does(name, model, tmp_path, monkeypatch, capsys):
    table, output = tmp_path / "table.csv", tmp_path / "scored.csv"
    table.write_bytes(FILES[name].encode())

    def outcome():
        output.unlink(missing_ok=True)
        status = main(["predict", str(model), str(table), "-o", str(output)])
        return status, capsys.readouterr().err, output.exists() and output.read_bytes()

    whole = outcome()
    assert (whole[0] == 0) == (name not in ("an undecided mark", "a late word", "a short row"))
    monkeypatch.setattr(scored_file, "_WHOLE_BYTES", 0)
    monkeypatch.setattr(delimited, "BATCH_BYTES", 2**12)
    assert outcome() == whole
