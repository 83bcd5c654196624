import shutil

import pytest
from command_line import LOANS, run


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LOANS, "loans.csv")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    run("fit", LOANS, "--algorithm", "cart", "--max-depth", 5, "--save", path)
    return path
