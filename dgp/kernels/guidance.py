"""Choosing a compact graph's next question by the residuals of the rows that would be asked it."""

from typing import NamedTuple

import numpy as np

from dgp.kernels.blocks import WORDS, add_to_rows
from dgp.kernels.chance import below, uniform
from dgp.kernels.dag import count_shared
from dgp.kernels.jit import step
from dgp.kernels.linear import back_substitute
from dgp.kernels.surrogate import TARGET_ZERO, Equations, Surrogate, to_planes, weigh_shared


class Menu(NamedTuple):
    """The questions to choose from."""

    draws: np.ndarray  # questions, each listed in proportion to its chance of being tried
    family: np.ndarray  # (questions, 2) the range of questions on the same column, in order of their cuts
    n_draws: int  # tried for each guided choice


class Residuals(NamedTuple):
    """What a structure leaves unexplained of one output, in seven levels."""

    exact: np.ndarray  # (rows,) int32
    levels: np.ndarray  # (rows,) uint8
    planes: np.ndarray  # (blocks, 3, WORDS)


@step
def find_residuals(
    output: int,
    n_features: int,
    sets: np.ndarray,
    surrogate: Surrogate,
    equations: Equations,
    residuals: Residuals,
) -> None:
    """Fill `residuals` for the structure that `explained` saw last."""
    votes, exact = equations.system[n_features], residuals.exact
    back_substitute(equations.system, n_features, n_features + output, votes)
    for row in range(len(exact)):
        exact[row] = 0
    for feature in range(n_features):
        rows, amount = sets[equations.features[feature]], np.int32(256 * votes[feature])
        for block in range(len(rows)):
            for lane in range(WORDS):
                add_to_rows(exact, block * WORDS + lane, rows[block, lane], amount)
    targets, squares = surrogate.targets[output], 0
    for row in range(len(exact)):
        exact[row] = (
            256 * (np.int32(targets[row]) - TARGET_ZERO) - np.int32(surrogate.weights[row]) * exact[row]
        )
        squares += np.int64(exact[row]) * exact[row]
    per_unit = np.float32(np.sqrt(len(exact) / max(squares, 1)))
    for row in range(len(exact)):
        level = np.float32(exact[row]) * per_unit + np.float32(4.5)
        residuals.levels[row] = np.int32(min(max(level, np.float32(1)), np.float32(7)))
    to_planes(residuals.levels, residuals.planes)


@step
def any_question(menu: Menu, graph_questions: np.ndarray, stream: np.ndarray) -> int:
    """One from the menu, or now and then one that the graph has asked."""
    if uniform(stream) < 0.15:
        return graph_questions[below(stream, len(graph_questions))]
    return menu.draws[below(stream, len(menu.draws))]


@step
def neighbour(menu: Menu, question: int, stream: np.ndarray) -> int:
    """A question on the same column, most often a near one."""
    first, stop = menu.family[question, 0], menu.family[question, 1]
    distance = 1 + int(uniform(stream) ** 3 * (stop - first) / 2)
    return first + (question - first + distance * (2 * below(stream, 2) - 1)) % (stop - first)


@step
def telling_question(
    menu: Menu,
    graph_questions: np.ndarray,
    rows: np.ndarray,
    answers: np.ndarray,
    planes: np.ndarray,
    stream: np.ndarray,
) -> int:
    """Of some questions, and then of the winner's neighbours, the best at splitting these rows' residuals."""
    n_rows, all_sum = count_shared(rows, rows), weigh_shared(rows, rows, planes)
    best, most = np.int64(0), -1.0
    for draw in range(menu.n_draws + menu.n_draws // 4):
        question = (
            any_question(menu, graph_questions, stream)
            if draw < menu.n_draws
            else neighbour(menu, best, stream)
        )
        n_yes, yes_sum = count_shared(rows, answers[question]), weigh_shared(rows, answers[question], planes)
        gain = float(yes_sum * n_rows - all_sum * n_yes) ** 2 / (n_yes * (n_rows - n_yes) + 1)
        if gain > most:
            best, most = question, gain
    return int(best)
