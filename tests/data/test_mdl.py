import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import load_iris

import dgp
from dgp.data.mdl import entropy, split_pays
from experiments.datasets import paper_sets
from tests.strategies import seeds


def test_cuts_equal_wekas_on_every_column():
    wekas = json.loads((Path(__file__).parents[1] / "fixtures" / "weka_mdl_cuts.json").read_text())
    for name, (frame, labels) in (paper_sets() | {"iris": load_iris(return_X_y=True, as_frame=True)}).items():
        ours = [dgp.mdl_cuts(values, labels).tolist() for _, values in frame.select_dtypes("number").items()]
        assert ours == list(wekas[name].values()), name


def plain_cuts(values, labels):
    def counts(rows):
        return np.bincount(labels[rows], minlength=4)

    def spread(cut):
        return round(sum(rows.sum() * entropy(counts(rows)) for rows in (values <= cut, values > cut)), 8)

    distinct = np.unique(values)
    cut = min((distinct[1:] + distinct[:-1]) / 2, key=spread, default=None)
    if cut is None or not split_pays(counts(...), counts(low := values <= cut), counts(~low)):
        return []
    return [*plain_cuts(values[low], labels[low]), cut, *plain_cuts(values[~low], labels[~low])]


@given(seeds)
def test_cuts_equal_a_plain_search_whatever_the_order_and_weights(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(rng.choice([6, 30, 1000]), size=80).astype(float)
    labels = ((values / (values.max() + 1) * 4).astype(int) + (rng.random(80) < 0.15)) % 4
    copies, order = rng.integers(3, size=80), rng.permutation(80)
    expected = plain_cuts(values.repeat(copies), labels.repeat(copies))
    assert dgp.mdl_cuts(values[order], labels[order], copies[order]).tolist() == expected


def test_missing_values_are_left_out_and_bad_input_is_refused():
    assert dgp.mdl_cuts([1, 2, None, 7, 8] * 5, list("aabbb") * 5).tolist() == [4.5]
    assert dgp.mdl_cuts([np.nan, np.nan], ["a", "b"]).size == 0
    for values, labels in ([1, 2], ["a"]), ([1, np.inf], ["a", "b"]), ([1, 2], ["a", None]):
        with pytest.raises(ValueError, match="mdl_cuts needs"):
            dgp.mdl_cuts(values, labels)
