"""Real Spark, on loopback, with two executor processes."""

import datetime as dt
import os
import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from every_kind import LEVELS, as_columns, rows_of_every_kind, shape_of
from export_checks import ROW_ID, Answers, assert_agrees, sql_answers
from scale_checks import (
    Tiny,
    assert_same_tree,
    awkward_table,
    from_store,
    in_memory,
    random_cart,
    random_regression,
)
from shared_data import load_set

from plaintree import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    ID3Classifier,
    InputError,
    TreeClassifier,
)
from plaintree.fitting import fit
from plaintree.learn.c45 import C45
from plaintree.learn.cart import Cart
from plaintree.learn.id3 import Id3
from plaintree.table.roles import Examples

pytestmark = [pytest.mark.filterwarnings("ignore:.*continuous"), pytest.mark.xdist_group("spark")]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    scratch = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch),
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.executorEnv.PYTHONPATH": os.path.dirname(os.path.dirname(__file__)),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        with builder.config(map=settings).getOrCreate() as session:
            session.sparkContext.setLogLevel("OFF")
            yield session


def fit_on_spark(learner, frame, budget):
    return from_store(learner, frame, frame.columns, budget)


def test_there_are_two_executor_processes(spark):
    def parent(_):
        return [os.getppid()]

    parents = spark.sparkContext.parallelize(range(2), 2).barrier().mapPartitions(parent).collect()
    assert len(set(parents)) == 2


@pytest.mark.parametrize("seed", range(6))
def test_random_tables(spark, seed):
    rng = np.random.default_rng(seed)
    weights = [None, "whole", "fractional"][seed % 3]
    table = awkward_table(rng, 150, 2 + seed % 2, weights)
    learner = random_cart(rng, weights != "fractional") if seed % 5 else Id3(max_depth=3)
    frame = spark.createDataFrame(table)
    frame = frame.repartitionByRange(3, "y") if seed % 2 else frame.repartition(2)
    found = fit_on_spark(learner, frame, Tiny(summary_bytes=50_000, capacity=80))
    assert_same_tree(found, in_memory(learner, table))


@pytest.mark.parametrize(
    ("learner", "order", "n_partitions"), [(Cart(), "age", 2), (Id3(max_depth=2), "y", 10)]
)
def test_adult(spark, learner, order, n_partitions):
    X, y = load_set("adult")
    table = pa.Table.from_pandas(X.drop(columns="fnlwgt").assign(y=y))
    frame = spark.createDataFrame(table).repartitionByRange(n_partitions, order, "hours-per-week")
    budget = Tiny(block_bytes=400_000, summary_bytes=4_000_000, capacity=15_000)
    assert_same_tree(fit_on_spark(learner, frame, budget), in_memory(learner, table))


def test_tasks_that_fail_once_give_the_same_tree(spark, tmp_path, monkeypatch):
    from plaintree.scale.spark import SparkStore

    def fail_once(items):
        from pyspark import TaskContext

        task = TaskContext.get()
        for at, item in enumerate(items):
            if at == 1 and task.partitionId() == 0 and task.attemptNumber() == 0:
                (tmp_path / str(task.stageId())).touch()
                raise OSError("lost, part of the way through")
            yield item

    def summarise(self, stage, summary_of, merge, real=SparkStore.summarise):
        return real(self, stage, lambda blocks: summary_of(fail_once(blocks)), merge)

    def regroup(self, n_groups, pieces_of, finish, check, real=SparkStore.regroup):
        def flaky_finish(group, pieces, workers):
            return finish(group, fail_once(pieces), workers)

        return real(self, n_groups, pieces_of, flaky_finish, check)

    monkeypatch.setattr(SparkStore, "summarise", summarise)
    monkeypatch.setattr(SparkStore, "regroup", regroup)
    x = np.random.default_rng(0).normal(size=(2, 300))
    table = pa.table({"a": x[0], "b": x[1], "y": x[0] + x[1] / 3 > 0})
    frame = spark.createDataFrame(table).repartition(2)
    found = fit_on_spark(Cart(), frame, Tiny(capacity=250))
    assert_same_tree(found, in_memory(Cart(), table))
    assert len(list(tmp_path.iterdir())) >= 4  # The survey, a count, a look and the finish.


def awkward_rows():
    rng = np.random.default_rng(3)
    words = ["it's", '"q"', "a\\b", "${x}", "纹理", "A", "a", "a ", "x\ny", None]
    rows = [
        {
            "a.b `c`": None if rng.random() < 0.1 else float(rng.normal()),
            "Prediction": words[rng.integers(len(words))],
            "n": None if rng.random() < 0.1 else int(rng.integers(9)),
            "day": dt.date(2020, 1, 1) + dt.timedelta(int(rng.integers(50))),
            "flag": bool(rng.integers(2)),
        }
        for _ in range(120)
    ]
    return rows, [words[at] for at in rng.integers(0, 4, len(rows))]


def numbered_frame(spark, rows):
    return spark.createDataFrame(
        pa.Table.from_pylist([{ROW_ID: at} | row for at, row in enumerate(rows)])
    )


@pytest.mark.parametrize("learner", [Cart(max_depth=6), Id3(max_depth=2), C45()])
def test_scoring_and_the_sql_export_agree_with_the_tree(spark, learner):
    rows, labels = awkward_rows()
    tree = fit(learner, Examples(rows, labels)).tree
    rows += [rows[0] | {"Prediction": "unseen"}, dict.fromkeys(rows[0])]
    frame = numbered_frame(spark, rows)
    frame.createOrReplaceTempView("input")
    scored, queried = tree.predict(frame), spark.sql(tree.to_sql("input", "spark"))
    assert scored.columns[:9] == queried.columns[:9]  # SQL cannot name a column "${x}".
    assert scored.columns[:7] == [*frame.columns, "tree_prediction"]
    for result in (scored, queried):
        assert_agrees(tree, rows, sql_answers(tree, sorted(result.collect()), len(frame.columns)))


def test_the_estimators_take_and_give_spark_frames(spark):
    rows, _ = awkward_rows()
    labels, weights = [at % 3 for at in range(len(rows))], [1 + at % 2 for at in range(len(rows))]
    table = pa.Table.from_pylist(rows).append_column("y", [labels]).append_column("w", [weights])
    model = CARTClassifier(max_depth=4).fit(spark.createDataFrame(table), "y", "w")
    assert_same_tree(model.tree_, in_memory(Cart(max_depth=4), table))
    scored = sorted(model.predict_proba(numbered_frame(spark, rows)).collect())
    found = Answers(*([row[name] for row in scored] for name in ("tree_prediction", "rule")), None)
    assert_agrees(model.tree_, rows, found)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_a_default_answers_for_unseen_categories(spark):
    tree = C45Classifier().fit([{"c": "p"}, {"c": "q"}] * 4, ["a", "b"] * 4).tree_
    scored = tree.predict(spark.createDataFrame(pa.table({"c": ["q", "new"]})), default=None)
    assert [row.prediction for row in scored.collect()] == ["b", None]
    with pytest.raises(InputError, match="no column 'c'"):
        tree.predict(spark.range(1))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT id, id / 7 AS y FROM range(9)", "continuous"),
        ("SELECT id, nullif(id % 3, 0) AS y FROM range(9)", "3 missing labels"),
        ("SELECT id, id AS y FROM range(0)", "no rows"),
        ("SELECT id, id AS yy FROM range(9)", "no column 'y'"),
        ("SELECT array(id) AS x, id AS y FROM range(9)", "'x' has a cell that is not a single"),
    ],
)
def test_bad_input_is_an_input_error_on_the_driver(spark, query, message):
    with pytest.raises(InputError, match=message):
        CARTClassifier().fit(spark.sql(query), "y")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("learner", [CARTClassifier, TreeClassifier])
def test_every_kind_of_column_gives_one_tree_and_one_answer(spark, learner, as_text):
    def for_spark(rows, as_text):
        columns = as_columns(rows, as_text)  # Its type for clock times is not yet switched on.
        return pa.table(columns | {"clock": as_columns(rows, True)["clock"]})

    rows, later = rows_of_every_kind(0, 900), rows_of_every_kind(1, 100, later=True)
    frame = spark.createDataFrame(for_spark(rows, as_text)).repartition(3)
    tree = learner(ordered=LEVELS).fit(frame, "y").tree_
    in_memory = learner(ordered=LEVELS).fit(pa.table(as_columns(rows)), "y").tree_
    assert shape_of(tree) == shape_of(in_memory)
    frame = numbered_frame(spark, for_spark(later, False).to_pylist())
    frame.createOrReplaceTempView("input")
    for result in (tree.predict(frame), spark.sql(tree.to_sql("input", "spark"))):
        assert_agrees(tree, later, sql_answers(tree, sorted(result.collect()), len(frame.columns)))


def test_a_column_that_arrow_cannot_carry_is_passed_on(spark):
    tree = CARTClassifier().fit({"x": [0, 1]}, ["a", "b"]).tree_
    frame = spark.sql(
        "SELECT id AS x, IF(id = 0, NULL, INTERVAL '1-2' YEAR TO MONTH) AS term, "
        "make_interval(1, 2, 0, 3) AS span, array(INTERVAL 3 MONTH) AS terms FROM range(2)"
    )
    scored = tree.predict(frame)
    assert scored.dtypes[:4] == frame.dtypes

    def as_text(rows):
        return sorted(rows.select([rows[name].cast("string") for name in frame.columns]).collect())

    assert as_text(scored) == as_text(frame)
    assert sorted(map(tuple, scored.select("x", "prediction").collect())) == [(0, "a"), (1, "b")]


@pytest.mark.parametrize("learner", [CARTClassifier, ID3Classifier])
def test_sql_on_dates_does_not_depend_on_the_sessions_zone(spark, learner):
    moments = [dt.datetime(2024, 1, 1, hour) for hour in range(4)]
    tree = learner().fit({"x": moments}, list("abcd")).tree_
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        for form in ("TIMESTAMP '{}Z'", "TIMESTAMP_NTZ '{}'", "'{}'"):
            cells = ", ".join(f"({form.format(moment)})" for moment in moments)
            query = f"SELECT {tree.to_sql_expression('spark')} FROM VALUES {cells} AS t (x)"
            assert [label for (label,) in spark.sql(query).collect()] == list("abcd")
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize("seed", [1, 2])
def test_regression_gives_the_same_tree(spark, seed):
    learner, table = random_regression(np.random.default_rng(seed))
    learner, frame = replace(learner, max_depth=3), spark.createDataFrame(table).repartition(3)
    budget = Tiny(block_bytes=10**4, summary_bytes=10**6, capacity=40)
    assert_same_tree(fit_on_spark(learner, frame, budget), in_memory(learner, table))


def test_a_regression_tree_scores_a_frame_and_runs_as_sql(spark):
    rows = [{"x": at / 7, "c": "abc"[at % 3], "y": at % 3 + at / 99} for at in range(60)]
    tree = CARTRegressor(max_depth=3).fit(spark.createDataFrame(rows), "y").tree_
    rows[0]["c"] = "new"
    frame = spark.createDataFrame(rows)
    frame.createOrReplaceTempView("numbers")
    for scored in (tree.predict(frame), spark.sql(tree.to_sql("numbers", "spark"))):
        assert_agrees(tree, rows, sql_answers(tree, scored.orderBy("x").collect(), 3))
    found = tree.predict(frame, default=None).orderBy("x").collect()
    assert [row.prediction for row in found] == [None, *tree.predict(rows[1:])]


def test_pickles_cross_from_a_frame_to_an_rdd_by_sparks_private_route(spark):
    from plaintree.scale.spark import _unpickled

    things = [bytes(range(256)), {"é": None}, 1.5]
    frame = spark.createDataFrame([(pickle.dumps(thing),) for thing in things], "block binary")
    assert _unpickled(frame).collect() == things
