import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a scratch file, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def save_column(save):
    """Write cells as the column `x`, beside a column that keeps empty rows from being dropped."""

    def write(cells, separator=","):
        lines = [f"x{separator}other", *(f'"{cell}"{separator}word' for cell in cells)]
        return save("\n".join(lines) + "\n")

    return write
