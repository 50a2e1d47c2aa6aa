"""Tables made to order: hard cases for compact graphs, and tables of any size for timing."""

import numpy as np
import pandas as pd
from sklearn import datasets

from experiments.datasets import Dataset


def _dataset(rows: np.ndarray, labels: np.ndarray) -> Dataset:
    return pd.DataFrame(rows).add_prefix("column "), pd.Series(labels, name="class")


def chessboard(n_squares: int, n_rows: int, n_noise: int, seed: int) -> Dataset:
    """Squares of alternating class on two columns, among columns of noise. Two squares a side is XOR."""
    rows = np.random.default_rng(seed).random((n_rows, 2 + n_noise))
    return _dataset(rows, (rows[:, :2] * n_squares).astype(int).sum(axis=1) % 2)


def noise(n_rows: int, n_columns: int, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    return _dataset(rng.normal(size=(n_rows, n_columns)), rng.integers(2, size=n_rows))


def clusters(
    n_rows: int, shares: list[float], seed: int, separation: float = 1.5, n_columns: int = 12
) -> Dataset:
    """Two Gaussian clusters a class in six of the columns."""
    made = datasets.make_classification(
        n_rows,
        n_columns,
        n_informative=6,
        n_classes=len(shares),
        weights=shares,
        flip_y=0,
        class_sep=separation,
        random_state=seed,
    )
    return _dataset(*made)


def many_classes(n_rows: int, n_classes: int, seed: int) -> Dataset:
    """One Gaussian blob a class, in 20 columns."""
    return _dataset(*datasets.make_blobs(n_rows, 20, centers=n_classes, cluster_std=4, random_state=seed))


def with_rare_class(dataset: Dataset, label: int, n_rows: int) -> Dataset:
    """The set with only the first few rows of one class."""
    frame, labels = dataset
    kept = (labels != label) | ((labels == label).cumsum() <= n_rows)
    return frame[kept], labels[kept]


def hard_cases(seed: int) -> dict[str, Dataset]:
    """Sets with many classes or a rare one."""
    digits, iris, wine, cancer = (
        load(return_X_y=True, as_frame=True)
        for load in (
            datasets.load_digits,
            datasets.load_iris,
            datasets.load_wine,
            datasets.load_breast_cancer,
        )
    )
    return {
        "digits": digits,
        "5 clusters": clusters(2000, [0.2] * 5, seed),
        "2 % of 2 classes": clusters(3000, [0.98, 0.02], seed),
        "2 % of 2, overlapping": clusters(3000, [0.98, 0.02], seed + 1, separation=0.8),
        "2 % of 4 classes": clusters(2000, [0.48, 0.3, 0.2, 0.02], seed),
        "2 % of 12,000 rows": clusters(12_000, [0.58, 0.4, 0.02], seed),
        "digits, 2 % eights": with_rare_class(digits, 8, 33),
        "cancer, 2 % malignant": with_rare_class(cancer, 0, 8),
        "iris, 2 setosa": with_rare_class(iris, 0, 2),
        "wine, 3 of a class": with_rare_class(wine, 2, 3),
    }


def table_of_size(
    n_rows: int, n_columns: int, n_classes: int, n_categories: int = 0, seed: int = 0
) -> Dataset:
    """Numbers, five of which decide the class by a sum, a product and a step; optionally a category."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_columns, n_rows)).round(4).T
    codes = rng.zipf(1.2, n_rows) % max(n_categories, 1)
    signal = rows[:, 0] + rows[:, 1] * rows[:, 2] + np.abs(rows[:, 3]) + (rows[:, 4] > 0.5) + codes % 2
    ranks = (signal + rng.normal(scale=0.3, size=n_rows)).argsort().argsort()
    frame, labels = _dataset(rows, ranks * n_classes // n_rows)
    if n_categories:
        frame[frame.columns[-1]] = pd.Series(codes).astype(str).radd("kind ")
    return frame, labels
