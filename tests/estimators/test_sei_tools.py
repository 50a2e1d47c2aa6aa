import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import dgp

FRAME, LABELS = load_iris(return_X_y=True, as_frame=True)


@parametrize_with_checks(
    [dgp.HSOMTreeClassifier(random_state=0, max_depth=3), dgp.SEISelector(max_exhaustive=2, cv=2)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", ["information_gain", "sei"])
def test_the_hsom_tree_learns_iris(criterion):
    tree = dgp.HSOMTreeClassifier(criterion, random_state=0)
    assert cross_val_score(tree, FRAME, LABELS).mean() > 0.8
    result = dgp.sei(tree.fit(FRAME, LABELS), FRAME, LABELS)
    assert result.counts.tolist() == [tree.counts_[leaf].tolist() for leaf in result.leaves.index]
    assert result.error_rate == pytest.approx(1 - tree.score(FRAME, LABELS))


@pytest.mark.parametrize(
    ("criterion", "measure"), [("information_gain", "information_gain"), ("sei", "value")]
)
def test_no_level_of_an_hsom_tree_lowers_its_criterion(criterion, measure):
    trees = [dgp.HSOMTreeClassifier(criterion, max_depth=depth, random_state=0) for depth in range(1, 5)]
    values = [getattr(dgp.sei(tree.fit(FRAME, LABELS), FRAME, LABELS), measure) for tree in trees]
    assert values == sorted(values)


def test_the_scorer_chooses_a_shallow_tree_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [1, 2, 3]}, scoring=dgp.sei_scorer)
    assert search.fit(FRAME, LABELS).best_estimator_[-1].max_depth > 1
    assert dgp.sei(search, FRAME, LABELS).value == dgp.sei_scorer(search.best_estimator_, FRAME, LABELS)


def test_estimators_are_measured_by_their_model_and_others_are_refused():
    fitted = dgp.CompactGraphClassifier(4, generations=1, random_state=0).fit(FRAME, LABELS)
    assert dgp.sei(fitted, FRAME, LABELS).value == dgp.sei(fitted.model_, FRAME, LABELS).value > 1
    with pytest.raises(TypeError, match="RandomForestClassifier"):
        dgp.sei(RandomForestClassifier(), FRAME, LABELS)
    with pytest.raises(NotFittedError):
        dgp.sei(dgp.DecisionGraphClassifier(), FRAME, LABELS)


@pytest.mark.parametrize("n_noise", [0, 8])
def test_the_selector_keeps_petal_measurements(n_noise):
    noise = np.random.default_rng(0).normal(size=(n_noise, 150))
    frame = FRAME.assign(**{f"noise {i}": column for i, column in enumerate(noise)})
    selector = dgp.SEISelector().fit(frame, LABELS)
    assert {name.split()[0] for name in selector.get_feature_names_out()} == {"petal"}
    assert len(selector.scores_) == (0 if n_noise else 15)
    assert dgp.SEISelector(n_features_to_select=3).fit_transform(frame, LABELS).shape == (150, 3)
