"""Peak memory of streamed fits, and their speed beside Spark MLlib's.

    python benchmarks/scale.py [--size 0.1] [--only memory|speed] [--folder DIR]

At full size it writes up to 8 GB of Parquet, and the fits use twice that in temporary files.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

DEPTH = 8
MEMORY_TRIALS = [(6_000_000, 16, "600MB"), (50_000_000, 20, "2GB")]
SPEED_TRIAL = (5_000_000, 20, "1GB")
ROWS_PER_FILE = 1_250_000
ROWS_PER_GROUP = 125_000


def write_table(folder, n_rows, width):
    """Two classes of two Gaussian clusters each, in half of the columns. The others are noise."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, informative = np.random.default_rng(0), width // 2
    centres = rng.choice([-1.0, 1.0], (4, informative))
    mixing = rng.uniform(-1, 1, (4, informative, informative))
    schema = pa.schema({**{f"x{at}": pa.float64() for at in range(width)}, "y": pa.int64()})
    folder.mkdir()
    for first in range(0, n_rows, ROWS_PER_FILE):
        stop = min(first + ROWS_PER_FILE, n_rows)
        with pq.ParquetWriter(folder / f"{first}.parquet", schema, use_dictionary=False) as writer:
            for start in range(first, stop, ROWS_PER_GROUP):
                X = rng.normal(size=(min(ROWS_PER_GROUP, stop - start), width))
                clusters = rng.integers(0, 4, len(X))
                for cluster in range(4):
                    own = clusters == cluster
                    X[own, :informative] = X[own, :informative] @ mixing[cluster] + centres[cluster]
                writer.write_table(pa.table([*X.T, clusters % 2], schema=schema))


def make_table(scratch, n_rows, width):
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_table, Path(scratch, "table"), n_rows, width).result()
    return str(Path(scratch, "table"))


def measure_memory(scratch, n_rows, width, memory):
    """Of the command line, with nothing compiled beforehand."""
    command = [sys.executable, "-m", "plaintree", "fit", make_table(scratch, n_rows, width)]
    command += ["--algorithm", "cart", "--max-depth", str(DEPTH), "--memory", memory]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, "compiled"))}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{n_rows:,} x {width}, --memory {memory}: peak {peak / 1e6:,.0f} MB, "
        f"{time.perf_counter() - start:.0f} s with compiling and the estimate",
        flush=True,
    )


def measure_speed(scratch, n_rows, width, memory):
    """Each fit starts from the Parquet files, after a small one to warm it up."""
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    from plaintree import CARTClassifier

    path, small = make_table(scratch, n_rows, width), Path(scratch, "small")
    write_table(small, 400_000, width)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    assembler = VectorAssembler(inputCols=[f"x{at}" for at in range(width)], outputCol="features")

    def mllib(path, _):
        rows = assembler.transform(spark.read.parquet(path))
        return DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH).fit(rows)

    def on_spark(path, memory):
        return CARTClassifier(max_depth=DEPTH).fit(spark.read.parquet(path), "y", memory=memory)

    def streamed(path, memory):
        return CARTClassifier(max_depth=DEPTH).fit(path, "y", memory=memory)

    fits = {
        "MLlib, 32 bins": (mllib, None),
        "on Spark": (on_spark, None),
        f"on Spark, memory={memory}": (on_spark, memory),
        f"streamed, memory={memory}": (streamed, memory),
    }
    seconds, models = [], []
    print(f"{n_rows:,} x {width}, depth {DEPTH}:")
    for name, (fit, limit) in fits.items():
        fit(str(small), "500MB")
        start = time.perf_counter()
        models.append(fit(path, limit))
        seconds.append(time.perf_counter() - start)
        ratio = seconds[0] / seconds[-1]
        print(f"  {name:22} {seconds[-1]:6.1f} s  {ratio:4.1f}x MLlib's speed", flush=True)
    spark.stop()
    if any(model.tree_ != models[1].tree_ for model in models[2:]):
        sys.exit("The exact trees differ.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=float, default=1.0, help="multiplies every number of rows")
    parser.add_argument("--only", choices=["memory", "speed"])
    parser.add_argument("--folder", help="where to write the tables")
    options = parser.parse_args()
    trials = [(measure_memory, *trial) for trial in MEMORY_TRIALS if options.only != "speed"]
    trials += [(measure_speed, *SPEED_TRIAL)] * (options.only != "memory")
    for measure, n_rows, width, memory in trials:
        with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
            measure(scratch, round(n_rows * options.size), width, memory)


if __name__ == "__main__":
    main()
