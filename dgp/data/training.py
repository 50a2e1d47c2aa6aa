"""The training set as the published method sees it: distinct rows of codes, and questions on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.rows import Rows
from dgp.data.table import Table
from dgp.data.target import cross_table
from dgp.kernels.blocks import WORDS, count_blocks, new_blocks, pack
from dgp.kernels.codes import CodeSets, fill_sets
from dgp.kernels.walk import Answers

MAX_CATEGORIES = 255  # rarer ones share a code

FindCuts = Callable[[Column, np.ndarray, Rows], Sequence[float]]


@dataclass(frozen=True, eq=False)
class Training:
    """Distinct coded rows, sorted by class and then in an order that does not depend on the input's."""

    columns: tuple[Column, ...]
    classes: np.ndarray
    code_values: tuple[np.ndarray, ...]  # for each column, a value that stands for each code; the last is NaN
    codes: np.ndarray  # (columns, rows)
    labels: np.ndarray
    weights: np.ndarray
    copies: np.ndarray  # how many of the user's rows each one stands for
    inputs: tuple[str, ...]  # the names of all the user's columns
    owners: np.ndarray  # for each of the table's rows, the distinct row that stands for it

    @cached_property
    def class_weights(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights, len(self.classes))

    def values(self, column: int) -> np.ndarray:
        """Encoded values that answer every question as the real ones do."""
        return self.code_values[column][self.codes[column]]

    @cached_property
    def code_weights(self) -> list[np.ndarray]:
        """For each column, the weight of each code."""
        return [
            np.bincount(codes, self.weights, len(values))
            for codes, values in zip(self.codes, self.code_values, strict=True)
        ]

    def class_counts(self, column: int) -> np.ndarray:
        """The weight of each code and class, as (codes, classes)."""
        n_codes = len(self.code_values[column])
        return cross_table(self.codes[column], n_codes, self.labels, len(self.classes), self.weights)

    def category_question(self, column: int, groups: Sequence[Sequence[int]]) -> Question:
        """The question that splits a column's codes into these groups and the rest.

        Unseen and missing values go with the heaviest group.
        """
        values, weights = self.code_values[column][:-1].astype(int), self.code_weights[column][:-1]
        members = [values[list(group)] for group in groups]
        n_categories = len(self.columns[column].categories)
        if n_categories > len(values):  # the last code stands for all the rare categories
            rare = np.setdiff1d(np.arange(n_categories), values[:-1])
            members = [np.union1d(group, rare) if values[-1] in group else group for group in members]
        group_weights = [weights[list(group)].sum() for group in groups]
        heaviest = int(np.argmax([weights.sum() - sum(group_weights), *group_weights])) - 1
        order = list(range(len(groups) + 1))
        if heaviest >= 0:
            members.append(np.setdiff1d(np.arange(n_categories), np.concatenate(members)))
            order = [group for group in order if group != heaviest and len(members[group])] + [heaviest]
        listed = tuple(tuple(sorted(members[group].tolist())) for group in order[:-1])
        return Question(column, groups=listed, missing=len(listed))

    def cut_question(self, column: int, codes: Sequence[int]) -> Question:
        """The question that cuts a column after these codes. Missing values follow most rows."""
        weights = np.add.reduceat(self.code_weights[column][:-1], [0, *(code + 1 for code in codes)])
        missing = int(weights.argmax())
        return Question(column, cuts=tuple(self.code_values[column][list(codes)].tolist()), missing=missing)


def make_training(table: Table, find_cuts: FindCuts) -> Training:
    """Code each column by its cuts or categories, and merge the rows that then are equal."""
    codes = np.empty((len(table.columns), len(table.rows.truth)), np.uint16)
    code_values = []
    for index, column in enumerate(table.columns):
        values = table.values(index)
        if column.kind == "category":
            stand_ins, codes[index] = _code_categories(values, len(column.categories), table.rows.weights)
        else:
            stand_ins = np.array([*find_cuts(column, values, table.rows), math.inf, math.nan])
            codes[index] = np.searchsorted(stand_ins, values)  # NaN sorts last
        code_values.append(stand_ins)

    # The class takes a signature's top ten bits, so one sort orders by both.
    keys = table.rows.truth.astype(np.uint64) << np.uint64(54) | signatures(codes) >> np.uint64(10)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=~keys[order[0]]))
    distinct, copies = order[starts], np.add.reduceat(table.rows.copies[order], starts)
    owners = np.empty(len(order), np.intp)
    owners[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    # Rounding hides the order of summing.
    weights = np.add.reduceat(table.rows.weights[order], starts).round(9).clip(1e-9)
    codes, labels = codes.take(distinct, axis=1), table.rows.truth[distinct]
    return Training(
        table.columns, table.classes, tuple(code_values), codes, labels, weights, copies, table.inputs, owners
    )


def signatures(codes: np.ndarray) -> np.ndarray:
    """A hash of each row of `codes` (columns, rows)."""
    signatures = np.zeros(codes.shape[1], np.uint64)
    for index, column in enumerate(codes):
        by_code = np.random.default_rng(index).integers(2**64, size=int(column.max()) + 1, dtype=np.uint64)
        signatures += by_code[column]
    return signatures


def _code_categories(
    values: np.ndarray, n_categories: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    positions = np.nan_to_num(values, nan=n_categories).astype(np.intp)
    coded = np.arange(n_categories)
    if n_categories > MAX_CATEGORIES:
        frequencies = np.bincount(positions, weights, n_categories + 1)[:-1]
        coded = np.argsort(-frequencies, kind="stable")[:MAX_CATEGORIES]
    code_of = np.full(n_categories + 1, len(coded) - 1)
    code_of[coded], code_of[-1] = np.arange(len(coded)), len(coded)
    return np.append(coded, math.nan), code_of[positions]


def whole_numbers(weights: np.ndarray) -> np.ndarray:
    """Weights as numbers of copies, in the same proportions."""
    if not (weights == weights.round()).all() or weights.max() > 2**31:
        weights = np.maximum(weights * (256 / weights.mean()), 1)
    return weights.round().astype(np.int64)


class Questionnaire:
    """A list of questions, sorted by column, that can be put to coded rows."""

    def __init__(self, training: Training, questions: Sequence[Question]) -> None:
        self.questions = tuple(questions)
        self.first_set = np.cumsum([0, *(question.n_branches - 1 for question in questions)], dtype=np.uint32)
        columns, members = [], [np.empty(0, np.intp)]
        for question in questions:
            for branch in range(question.n_branches - 1):
                columns.append(question.column)
                members.append(np.flatnonzero(question.takes(branch, training.code_values[question.column])))
        self._wanted = CodeSets(
            np.array(columns, np.int64),
            np.cumsum([len(codes) for codes in members]),
            np.concatenate(members).astype(np.uint16),
            np.array([len(values) for values in training.code_values]),
        )

    def answers(self, codes: np.ndarray, rows: np.ndarray) -> Answers:
        """The answers of these rows of `codes` (columns, rows)."""
        size = (count_blocks(len(rows)), len(self._wanted.column), WORDS)
        sets = new_blocks(size[0] * size[1]).reshape(size)
        fill_sets(codes, rows, self._wanted, new_blocks(int(self._wanted.n_codes.max())), sets)
        return Answers(self.first_set, sets, pack(np.ones(len(rows), bool)))
