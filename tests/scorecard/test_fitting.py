"""The losses and Newton's method, against scikit-learn and finite differences."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, TweedieRegressor

from dgp.data.losses import AdjacentCategories, Logistic, Multinomial, SquaredError, Terms, Tweedie
from dgp.scorecard.newton import Block, scores_of, solve

RNG = np.random.default_rng(0)
STEPS, WEIGHTS = (
    RNG.integers(2, size=(3, 2000)).astype(np.float32),
    RNG.uniform(0.5, 2, 2000).astype(np.float32),
)
SIGNAL = [1, -0.5, 0] @ STEPS
AMOUNTS, GRADES = RNG.gamma(2, np.exp(SIGNAL)), np.digitize(SIGNAL + RNG.logistic(size=2000), [-0.5, 1])
FEATURES = np.vstack([np.ones_like(STEPS[:1]), STEPS])


def fitted_means(loss, truth, features, owners):
    blocks = [
        Block(features[:, part], loss.response(truth[part]), WEIGHTS[part])
        for part in (slice(700), slice(700, None))
    ]
    terms = Terms(np.array(owners), np.arange(len(owners)))
    found = solve(loss, blocks, terms, np.full(len(owners), 1e-4), np.zeros(len(owners)), 1e-5)
    return loss.amounts(scores_of(loss, features, terms, found.coefficients))


@pytest.mark.parametrize("power", [0, 1, 1.5, 2])
def test_numbers_get_the_glms_fit(power):
    loss = Tweedie(AMOUNTS, WEIGHTS, power) if power else SquaredError(AMOUNTS, WEIGHTS)
    oracle = TweedieRegressor(power=power, alpha=0, tol=1e-8) if power else LinearRegression()
    expected = oracle.fit(STEPS.T.astype(float), AMOUNTS, WEIGHTS).predict(STEPS.T)
    assert fitted_means(loss, AMOUNTS, FEATURES, [0] * 4)[0] == pytest.approx(expected, rel=2e-3)


def test_classes_get_logistic_regressions_fit():
    oracle = LogisticRegression(alpha=1e-6, tol=1e-8)
    expected = oracle.fit(STEPS.T, GRADES, WEIGHTS).predict_proba(STEPS.T).T
    found = fitted_means(
        Multinomial(GRADES, WEIGHTS, 3), GRADES, np.tile(FEATURES, (3, 1)), np.arange(12) // 4
    )
    assert found == pytest.approx(expected, abs=2e-3)
    expected = oracle.fit(STEPS.T, flags := 1 * (GRADES > 0), WEIGHTS).predict_proba(STEPS.T)[:, 1]
    assert fitted_means(Logistic(flags, WEIGHTS), flags, FEATURES, [0] * 4)[0] == pytest.approx(
        expected, abs=2e-3
    )


def test_grades_match_each_share_and_each_bands_mean_rank():
    """These equations define the maximum of the likelihood."""
    loss = AdjacentCategories(GRADES, WEIGHTS, (0, 1, 2))
    shares = fitted_means(loss, GRADES, np.vstack([FEATURES[[0, 0, 0]], STEPS]), [1, 2, 3, 0, 0, 0])
    assert shares @ WEIGHTS == pytest.approx(np.bincount(GRADES, WEIGHTS), rel=1e-3)
    assert STEPS @ (WEIGHTS * ([0, 1, 2] @ shares)) == pytest.approx(STEPS @ (WEIGHTS * GRADES), rel=1e-3)
