"""The yes/no questions that a compact graph may ask."""

from itertools import combinations

import numpy as np

from dgp.data.questions import Question
from dgp.data.training import Training

_ALL_SUBSETS = 5  # a column with up to this many categories gets every subset
_MOST_SUBSETS = 96
_PRIOR_ROWS = 10.0


def make_candidates(training: Training) -> list[Question]:
    """Each cut and the likely subsets of categories; where values are missing, with them on either side."""
    questions: list[Question] = []
    for index, column in enumerate(training.columns):
        weights = training.code_weights[index]
        n_values, has_gaps = len(weights) - 1, 0 < weights[-1] < weights.sum()
        for missing in (0, 1) if has_gaps else (None,):
            if column.kind == "category":
                questions += [
                    training.category_question(index, [part], missing) for part in _subsets(training, index)
                ]
            else:
                questions += [training.cut_question(index, [code], missing) for code in range(n_values - 1)]
        if has_gaps:
            questions.append(Question(index, missing=1))
    return questions


def _subsets(training: Training, column: int) -> list[tuple[int, ...]]:
    """Single categories, and the leading ones in order of each class's share, as for CART's best split."""
    n_values = len(training.code_values[column]) - 1
    if n_values <= _ALL_SUBSETS:
        return [part for size in range(1, n_values) for part in combinations(range(n_values - 1), size)]
    counts = training.class_counts(column)[:-1]
    priors, sizes = training.class_weights / training.class_weights.sum(), counts.sum(axis=1)
    shares = (counts + _PRIOR_ROWS * priors) / (sizes + _PRIOR_ROWS)[:, None]
    labels = np.argsort(-priors, kind="stable")[: 1 if len(priors) == 2 else 8]
    lengths = np.unique(
        np.linspace(1, n_values - 1, _MOST_SUBSETS // 2 // len(labels) + 4).round().astype(int)
    )
    orders = np.argsort(-shares[:, labels], axis=0, kind="stable").T
    leading = [tuple(sorted(order[:length].tolist())) for order in orders for length in lengths]
    single = [(code,) for code in np.argsort(-sizes, kind="stable")[: _MOST_SUBSETS // 2].tolist()]
    return list(dict.fromkeys([*leading, *single]))
