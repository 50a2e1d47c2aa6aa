"""Paired tests for cross-validation, whose training sets overlap."""

import numpy as np
import pandas as pd
from scipy import stats


def corrected_t_test(gaps: pd.Series, test_to_train: float) -> tuple[float, float, float]:
    """The mean of paired differences, its standard error and the two-sided p-value.

    `gaps` is indexed by "dataset" and the runs, and the mean is over the sets. This is Nadeau and Bengio's
    corrected resampled t-test: each set's variance is widened by the ratio of test rows to training rows.
    The sets are independent, and their degrees of freedom are pooled as by Welch and Satterthwaite.
    """
    by_set = gaps.groupby("dataset")
    variances = by_set.var() * (1 / by_set.size() + test_to_train)
    mean, error = float(by_set.mean().mean()), float(np.sqrt(variances.sum()) / len(variances))
    if not error:
        return mean, error, float(mean == 0)
    freedom = variances.sum() ** 2 / (variances**2 / (by_set.size() - 1)).sum()
    return mean, error, float(2 * stats.t.sf(abs(mean) / error, freedom))


def paired_table(results: pd.DataFrame, test_to_train: float) -> pd.DataFrame:
    """Each model's means over the sets, and its accuracy against the first model's on the same folds."""
    models = results["model"].unique()
    accuracy = 100 * results.pivot_table("accuracy", ["dataset", "seed", "fold"], "model")
    means = results.groupby(["model", "dataset"])[["training_accuracy", "accuracy", "tests"]].mean()
    rows = {}
    for model in models:
        gap, error, p_value = corrected_t_test(accuracy[model] - accuracy[models[0]], test_to_train)
        training, test, tests = means.loc[model].mean()
        rows[model] = {
            "training, %": f"{100 * training:.1f}",
            "test, %": f"{100 * test:.1f}",
            "against the first": f"{gap:+.1f} ± {error:.1f}" * (model != models[0]),
            "p": f"{p_value:.2g}" * (model != models[0]),
            "tests": f"{tests:.0f}",
        }
    return pd.DataFrame(rows).T
