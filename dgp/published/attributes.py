"""The attributes that the published method's nodes judge: MDL intervals and nominal values."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from dgp.data.cuts import encode_cuts, entropy_cuts, quantile_cuts
from dgp.data.mdl import split_pays
from dgp.data.questions import Question
from dgp.data.settings import require_whole
from dgp.data.table import Table
from dgp.data.training import Training, make_training

_FALLBACK_BINS, _MOST_CUTS = 4, 256


def discretise(table: Table, cuts: Any = None) -> Training:
    """Code the table by MDL cuts, or by quartiles if no column tells anything alone, as in XOR.

    `cuts` is a number of quantiles for every column, or the cuts of some columns by name.
    """
    if isinstance(cuts, Mapping):
        columns = {column.name: column for column in table.columns if column.kind != "category"}
        if strange := [name for name in cuts if str(name) not in columns]:
            raise ValueError(f"cuts names {strange[0]!r}, which is no column of numbers or dates.")
        given = {
            str(name): encode_cuts(columns[str(name)], edges, _MOST_CUTS) for name, edges in cuts.items()
        }
        return make_training(
            table, lambda column, *rows: given.get(column.name) or entropy_cuts(column, *rows)
        )
    if cuts is not None:
        require_whole(2, _MOST_CUTS, cuts=cuts)
        return make_training(table, partial(quantile_cuts, n_bins=cuts))
    training = make_training(table, entropy_cuts)
    if any(_is_informative(training, column) for column in range(len(training.columns))):
        return training
    return make_training(table, partial(quantile_cuts, n_bins=_FALLBACK_BINS))


def _is_informative(training: Training, column: int) -> bool:
    if training.columns[column].kind != "category":
        return len(training.code_values[column]) > 2
    counts = training.class_counts(column)[:-1]
    whole = counts.sum(axis=0)
    return any(0 < part.sum() < whole.sum() and split_pays(whole, part, whole - part) for part in counts)


def make_questions(training: Training, multiway: bool) -> list[Question]:
    """Figure 4: one k-way question a column, or one yes/no question for each cut and each nominal value."""
    questions = []
    for index, column in enumerate(training.columns):
        n_values = len(training.code_values[index]) - 1
        if n_values < 2:
            continue
        if column.kind != "category":
            cuts = range(n_values - 1)
            questions += [
                training.cut_question(index, codes) for codes in ([cuts] if multiway else zip(cuts))
            ]
        elif multiway or n_values == 2:
            questions.append(training.category_question(index, [[code] for code in range(n_values - 1)]))
        else:
            questions += [training.category_question(index, [[code]]) for code in range(n_values)]
    return questions or [Question(0)]  # constant columns leave a question with one answer
