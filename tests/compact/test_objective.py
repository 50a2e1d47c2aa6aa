"""The loss, the scan and the rounding, each against a plain version."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import minimize
from scipy.special import log_softmax

import dgp
from dgp.compact.loss import RIDGE, drop_losses
from dgp.compact.proposals import proposals, with_proposal
from dgp.compact.rounding import whole_points
from dgp.compact.search import LocalSearch
from dgp.compact.structure import clause, parents, without
from dgp.graph.lines import answer
from tests.strategies import mixed_table, seeds


@pytest.fixture(scope="module", params=[2, 4, 10])
def toolbox(request):
    return dgp.make_compact_toolbox(
        *mixed_table(0, 600, request.param), max_tests=7, teacher=None, random_state=0
    )


def random_structure(toolbox, seed):
    individual = toolbox.individual()
    individual.genes = np.random.default_rng(seed).integers(individual.limits)
    individual.parents[:] //= 3
    return toolbox.structure(individual)


def plain_loss(toolbox, structure):
    """The penalised log loss and its gradient, as functions of all votes; and which of those are free."""
    targets = toolbox.objective.loss.targets.toarray().T.astype(float)
    features = np.transpose([np.ones(len(targets)), *map(toolbox.objective.steps, structure)])
    ridges = RIDGE * np.append(0, features.max(axis=0)[1:])[:, None] ** 2
    free = np.array([np.isin(range(targets.shape[1]), voted) for voted in [range(99), *structure.values()]])

    def loss(votes):
        votes = votes.reshape(free.shape) * free
        log_shares = log_softmax(features @ votes, axis=1)
        slope = features.T @ (np.exp(log_shares) * targets.sum(axis=1, keepdims=True) - targets)
        return (ridges * votes**2).sum() / 2 - (targets * log_shares).sum(), (
            (slope + ridges * votes) * free
        ).ravel()

    return loss, free


@given(seeds)
@settings(max_examples=10)
def test_votes_are_those_of_a_plain_logistic_regression(toolbox, seed):
    structure = random_structure(toolbox, seed)
    votes, (loss, free) = toolbox.objective.fit(structure).votes, plain_loss(toolbox, structure)
    least = minimize(loss, np.zeros(free.size), jac=True, method="L-BFGS-B").fun
    assert not votes.values[~free].any()
    assert votes.loss == pytest.approx(least, abs=0.2)
    assert loss(votes.values)[0] == pytest.approx(least, abs=0.2)


def test_each_candidate_counts_the_steps_that_its_question_does(toolbox):
    objective, training = toolbox.objective, toolbox.training
    for number in np.flatnonzero(objective.question_prices < math.inf)[::7].tolist():
        question, steps = objective.candidates.question(number)
        branches = question.branches(training.values(question.column))
        assert (np.take(steps, branches) == objective.steps(clause(number))).all()


@pytest.mark.parametrize("size", [0, 1, 2])
def test_the_scan_proposes_nearly_the_best_line_that_trying_all_would_find(size):
    objective = dgp.make_compact_toolbox(*mixed_table(1, 900), max_depth=1, teacher=None).objective
    rng = np.random.default_rng(0)
    fit = LocalSearch(objective, {}, size, rng).run()
    costs = [
        objective.fit(dict(sorted((fit.structure | {clause(number): (1,)}).items()))).cost
        for number in np.flatnonzero(objective.question_prices < math.inf).tolist()
    ]
    proposed = objective.fit(with_proposal(objective, fit.structure, next(proposals(objective, fit, rng))))
    assert proposed.cost - min(costs) <= 0.2 * abs(fit.cost - min(costs)) + 0.5


def test_a_small_votes_worth_is_foreseen():
    toolbox = dgp.make_compact_toolbox(*mixed_table(0, 600), max_depth=1, teacher=None)
    checked = 0
    for structure in (random_structure(toolbox, seed) for seed in range(30)):
        fit = toolbox.objective.fit(structure)
        for own, foreseen in zip(structure, drop_losses(fit.votes)[1:, 1], strict=True):
            if 0.5 < (lost := toolbox.objective.fit(without(structure, own)).votes.loss - fit.votes.loss) < 4:
                assert foreseen == pytest.approx(lost, rel=0.35)
                checked += 1
    assert checked > 3


def test_whole_points_keep_the_loss(toolbox):
    toolbox.stream[0] = 0  # whichever tests have drawn from it
    objective, structure = toolbox.objective, toolbox.structure(toolbox.individual())
    votes, (loss, _) = objective.fit(structure).votes, plain_loss(toolbox, structure)
    needed = np.array([own not in parents(structure) for own in structure])
    points, unit = whole_points(votes, needed, objective.fit({}).cost)
    with_starts = lambda starts: loss(np.vstack([starts, unit * points]))[0]  # noqa: E731
    assert minimize(with_starts, votes.values[0]).fun < 1.035 * votes.loss
    assert points[needed].any(axis=1).all() and np.abs(points).max() <= 30


@given(seeds)
@settings(max_examples=25)
def test_any_genes_freeze_into_a_page_without_an_idle_line(toolbox, seed):
    individual = toolbox.individual()
    individual.genes = toolbox.layout.encode(random_structure(toolbox, seed))
    graph = toolbox.freeze(individual).graph
    named = {earlier for line in graph.lines for earlier in line.after}
    for place, (line, (_, steps)) in enumerate(
        zip(graph.lines, answer(graph.lines, toolbox.values(graph)), strict=True)
    ):
        assert steps.any() and (any(line.points) or place in named)
        assert np.count_nonzero(line.points) <= 3
