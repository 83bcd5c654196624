import json
import warnings

import numpy as np
import pandas as pd
import pytest
from shared_data import data_path, load_set, shared

from plaintree import ID3Classifier, entropy, information_gain, rank_splits


def test_worked_zoo_tree():
    worked = json.loads(shared("reference", "worked-examples.json").read_text(encoding="utf-8"))
    worked = worked["reference ID3 on Zoo"]
    zoo = pd.read_csv(data_path("zoo"), header=None).to_numpy()[:, 1:].astype(int)
    tree = ID3Classifier().fit(zoo[:80, :-1], zoo[:80, -1]).tree_
    assert json.loads(json.dumps(tree.to_dict())) == worked["tree"]
    assert list(tree.to_dict()[12]) == [0, 2, 4, 6, 8]
    unseen = zoo[80:, :-1]
    assert tree.predict(unseen, default=-1).tolist() == worked["predictions"]
    assert [tree.predict_one(dict(enumerate(row)), -1) for row in unseen] == worked["predictions"]
    with_majority = worked["with_node_majority_for_unseen_values"]["predictions"]
    assert tree.predict(unseen).tolist() == with_majority


def test_gains_on_play_tennis_are_quinlans():
    splits = rank_splits(*load_set("play-tennis"))
    assert [split.column for split in splits] == ["outlook", "humidity", "windy", "temperature"]
    assert [round(split.gain, 4) for split in splits] == [0.2467, 0.1518, 0.0481, 0.0292]
    assert round(splits[0].gain_ratio, 3) == 0.156
    assert splits[0].gini_decrease == pytest.approx(90 / 196 - 10 / 14 * 0.48)


def test_watermelon_figures_are_the_books():
    X, y = load_set("watermelon-2.0")
    assert round(entropy(y), 3) == 0.998
    assert round(information_gain(X["纹理"], y), 3) == 0.381
    density = next(s for s in rank_splits(*load_set("watermelon-3.0")) if s.column == "密度")
    assert (round(density.gain, 3), density.threshold) == (0.262, 0.38)


def test_information_gain_takes_numbers_as_categories():
    assert information_gain([1, 2, 3, 4], ["a", "b", "a", "b"]) == 1
    assert information_gain([1, 1, 1, 1], ["a", "b", "a", "b"]) == 0
    assert entropy(["a", "a"]) == 0


def test_a_continuous_column_draws_a_warning_unless_it_is_declared():
    X, y = {"size": np.linspace(0, 1, 30), "legs": np.arange(30) % 4}, np.arange(30) % 2
    with pytest.warns(UserWarning, match="^'size': this column looks continuous"):
        ID3Classifier().fit(X, y)
    with warnings.catch_warnings(action="error"):
        ID3Classifier(categorical=["size"]).fit(X, y)
