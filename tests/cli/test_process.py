"""What only a real process shows: imports, pipes, terminals, signals and limits."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from command_line import COMMAND, run, spawn, write_csv

import plaintree
from plaintree.cli import terminal

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
HEAVY = {"pandas", "sklearn", "scipy", "rich"}
LOADED = """
import sys
from plaintree.cli import main
status = main()
print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)
sys.exit(status)
"""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "numba", "pyarrow"}),
        ("export MODEL --to sql", {"numba", "pyarrow"}),
        ("predict MODEL loans.csv --explain", {"numba"}),
        ("evaluate MODEL loans.csv", {"numba"}),
        ("fit loans.csv", set()),
    ],
)
def test_nothing_needless_is_imported(model, arguments, unwanted):
    words = [str(model) if word == "MODEL" else word for word in arguments.split()]
    done = subprocess.run([sys.executable, "-c", LOADED, *words], capture_output=True, text=True)
    loaded = set(done.stderr.splitlines()[-1].split())
    assert done.returncode == 0 and "click" in loaded
    assert not loaded & (HEAVY | unwanted)


def test_version():
    assert spawn("--version").stdout == f"plaintree {plaintree.__version__}\n"


def test_standard_input_and_utf8_in_any_locale():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    done = spawn(
        "fit", "-", "--algorithm", "id3", input="纹理,好\n清晰,是\n模糊,否\n", env=ascii_only
    )
    assert "纹理 = 清晰" in done.stdout and "\x1b" not in done.stdout and "\r" not in done.stderr


def test_compiling_is_announced_only_when_it_happens(tmp_path):
    Path("job.py").write_text(
        "from plaintree.cli.terminal import compiling_announced\n"
        "from plaintree.kernel import kernel\n"
        "def one(): return 1\n"
        "def two(): return 2\n"
        "with compiling_announced(): kernel(one)(), kernel(two)()\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    runs = [subprocess.run([sys.executable, "job.py"], capture_output=True, env=env) for _ in "12"]
    assert runs[0].stderr.count(b"happens once") == 1 and runs[1].stderr == b""


@posix
@pytest.mark.parametrize("command", ["fit", "predict", "export"])
def test_a_closed_pipe_ends_quietly(model, command):
    arguments = {
        "fit": ["loans.csv", "--algorithm", "cart", "--save", "m.json"],
        "predict": [model, "loans.csv"],
        "export": [model],
    }[command]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, command, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert Path("m.json").exists() == (command == "fit")


def on_terminal(*arguments, interrupt_at=None):
    """The exit status and all that a terminal was sent."""
    screen, device = os.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=device,
        stderr=device,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": ""},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(device)
    shown = b""
    with suppress(OSError):
        while piece := os.read(screen, 65536):
            shown += piece
            if interrupt_at and interrupt_at in shown:
                process.send_signal(signal.SIGINT)
                interrupt_at = None
    os.close(screen)
    return process.wait(), shown.decode()


@posix
def test_a_terminal_gets_progress_and_colour():
    status, shown = on_terminal("fit", "loans.csv", "--algorithm", "cart")
    assert status == 0 and "\rReading" in shown and "\rEstimating accuracy... 40%" in shown
    assert "\x1b[1m" in shown and "more lines" in shown


def test_a_long_stage_shows_its_seconds(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(terminal, "_TICK", 0.01)
    shown, deadline = "", time.monotonic() + 30
    with terminal.progress_shown():
        terminal.progress("Learning")
        while " s)" not in shown and time.monotonic() < deadline:
            shown += capsys.readouterr().err
    assert re.match(r"(\rLearning\.\.\.)+ \(\d+ s\)", shown)
    assert capsys.readouterr().err.endswith(" \r")


@posix
def test_ctrl_c_ends_quietly_and_leaves_the_earlier_model():
    noise = np.random.default_rng(0).integers(0, 999, (6, 100_000))
    write_csv("noise.csv", dict(zip("abcdey", [*noise[:5], noise[5] % 9], strict=True)))
    Path("m.json").write_text("earlier")
    arguments = ("fit", "noise.csv", "--algorithm", "cart", "--save", "m.json")
    status, shown = on_terminal(*arguments, interrupt_at=b"Learning")
    assert status == 130 and "Traceback" not in shown
    assert Path("m.json").read_text() == "earlier"


def limited(name, size):
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (size, size))


@posix
@pytest.mark.parametrize("command", ["fit", "predict", "export"])
def test_a_full_disk_leaves_the_earlier_file(model, command):
    arguments = {
        "fit": ["loans.csv", "--algorithm", "cart", "--save"],
        "predict": [model, "loans.csv", "--output"],
        "export": [model, "--to", "html", "--output"],
    }[command]
    run(command, *arguments, "out")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = spawn(command, *arguments, "out", preexec_fn=limited("RLIMIT_FSIZE", 2000))
    assert done.returncode == 2 and "File too large" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def too_many_rows():
    import pyarrow as pa
    from pyarrow import parquet

    piece = pa.table({"x": pa.nulls(10**6, pa.int8()), "y": pa.nulls(10**6, pa.int8())})
    parquet.write_table(piece, "piece.parquet")
    Path("rows").mkdir()
    for number in range(501):
        os.link("piece.parquet", f"rows/{number}.parquet")
    return "splits", "rows"


def too_many_columns():
    return "fit", write_csv("t.csv", {f"c{n}": ["a", "b"] for n in range(100_002)})


def too_many_classes():
    return "fit", write_csv("t.csv", {"x": [1] * 5001, "y": [f"k{n}" for n in range(5001)]})


def too_large_a_model():
    with open("m.json", "wb") as file:
        file.truncate(8 * 2**30)
    return "export", "m.json"


@posix
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (too_many_rows, "500,000,000"),
        (too_many_columns, "100,000"),
        (too_many_classes, "5,000"),
        (too_large_a_model, "1,073,741,824"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(make, limit):
    done = spawn(*make(), preexec_fn=limited("RLIMIT_DATA", 2**30))
    assert done.returncode == 2 and f"the limit is {limit}." in done.stderr


@posix
def test_too_many_categories_are_refused_under_a_memory_cap():
    program = (
        "import numpy, plaintree; codes = numpy.arange(5_000_001)\n"
        "plaintree.CARTClassifier(categorical=[0]).fit(codes[:, None], codes % 2)"
    )
    cap = limited("RLIMIT_DATA", 2**30)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, preexec_fn=cap)
    assert b"5,000,001 categories in column 0, and the limit is 5,000,000." in done.stderr


@posix
@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_standard_stream(model, closed):
    done = spawn(
        "predict", model, "loans.csv", "--output", "out.csv", preexec_fn=lambda: os.close(closed)
    )
    assert done.returncode == 0 and len(Path("out.csv").read_text().splitlines()) == 601
    for command in (
        ("fit", "loans.csv", "--no-estimate"),
        ("export", model),
        ("predict", model, "loans.csv"),
    ):
        done = spawn(*command, preexec_fn=lambda: os.close(closed))
        assert done.returncode == 0 and "Traceback" not in done.stderr


@posix
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_draft(model, ending):
    command = [*COMMAND, "predict", str(model), "-", "--output", "out.csv"]

    def heed():  # Under nohup, the signal would be ignored.
        signal.signal(getattr(signal, ending), signal.SIG_DFL)

    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=heed) as process:
        while not list(Path().glob(".*.part")):
            assert process.poll() is None
        time.sleep(0.05)
        process.send_signal(getattr(signal, ending))
        assert process.wait(60) == 128 + getattr(signal, ending)
    assert not [*Path().glob(".*.part"), *Path().glob("out.csv")]


def test_the_cache_notices_an_imported_file_and_survives_damage(tmp_path):
    copy = shutil.copytree(
        Path(plaintree.__file__).parent,
        tmp_path / "plaintree",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (copy / "job.py").write_text(
        "from plaintree.kernel import kernel\nfrom plaintree.numbers import NUMBER\n"
        "@kernel\ndef get(): return NUMBER\n"
    )
    program = "from plaintree.job import get; print(get(), sum(get.stats.cache_hits.values()))"
    env = os.environ | {
        "NUMBA_CACHE_DIR": "cache",
        "NUMBA_DISABLE_JIT": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def number_and_hits(number):
        (copy / "numbers.py").write_text(f"NUMBER = {number}")
        return subprocess.check_output(
            [sys.executable, "-c", program], env=env, cwd=tmp_path
        ).split()

    assert [number_and_hits(n) for n in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
    for pattern in ("*.nbi", "*.nbc"):
        for file in (tmp_path / "cache").rglob(pattern):
            file.write_bytes(b"")
        assert [number_and_hits(2) for _ in "12"] == [[b"2", b"0"], [b"2", b"1"]]


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak as Linux gives it.")
@pytest.mark.parametrize("algorithm", ["auto", "cart", "id3", "c45"])
def test_many_classes_stay_within_the_memory_limit(algorithm):
    rng = np.random.default_rng(0)
    write_csv(
        "t.csv",
        {**dict(zip("abc", rng.random((3, 5000)), strict=True)), "y": rng.integers(0, 1000, 5000)},
    )
    # A child's peak starts at its parent's, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
    )
    arguments = [
        "fit",
        "t.csv",
        "--algorithm",
        algorithm,
        "--memory",
        "500MB",
        "--categorical",
        "y",
    ]
    done = subprocess.run(
        [sys.executable, "-c", watcher, *COMMAND, *arguments], capture_output=True, text=True
    )
    assert int(done.stdout) < 500e6 and "follows from the memory allowed" in done.stderr
