"""The published method as one would first write it: the baselines for the bit-parallel kernel."""

import random
from typing import Any

import numpy as np
from deap import algorithms, base, tools
from numba import njit

from dgp.evolution.individual import Fitness


def accuracy(
    roots: Any, tests: Any, terminals: Any, answers: Any, labels: Any, n_classes: int, n_votes: int
) -> float:
    """Walk each row once, noting its terminals; then set their classes and vote."""
    n_tests = len(tests)
    last_row_at = [-1] * (n_tests + len(terminals))
    counts = [0] * (len(terminals) * n_classes)
    visits = [0] * (len(labels) * n_votes)
    n_visits = [0] * len(labels)
    for row in range(len(labels)):
        cast = 0
        for node in roots:
            while last_row_at[node] != row and cast < n_votes:
                last_row_at[node] = row
                if node < n_tests:
                    node = tests[node][1 + answers[row][tests[node][0]]]
                else:
                    counts[(node - n_tests) * n_classes + labels[row]] += 1
                    visits[row * n_votes + cast] = node - n_tests
                    cast += 1
                    node = terminals[node - n_tests]
            if cast == n_votes:
                break
        n_visits[row] = cast
    classes, votes, right = [0] * len(terminals), [0] * n_classes, 0
    for terminal in range(len(terminals)):
        for label in range(n_classes):
            if counts[terminal * n_classes + label] > counts[terminal * n_classes + classes[terminal]]:
                classes[terminal] = label
    for row in range(len(labels)):
        for label in range(n_classes):
            votes[label] = 0
        for visit in range(n_visits[row]):
            votes[classes[visits[row * n_votes + visit]]] += 1
        winner = 0
        for label in range(n_classes):
            winner = label if votes[label] > votes[winner] else winner
        right += winner == labels[row]
    return right / len(labels)


compiled_accuracy = njit(accuracy)


def arguments(graph: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A `DecisionGraph`'s roots, tests and terminals."""
    return graph.roots, np.column_stack([graph.attributes, graph.connections]), graph.terminal_connections


def training_rows(toolbox: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each training row's branch at each question, and its label."""
    training = toolbox.training
    answers = np.column_stack(
        [list(map(question.branch, training.values(question.column))) for question in toolbox.questions]
    )
    return answers.astype(np.uint8).repeat(training.copies, axis=0), training.labels.repeat(training.copies)


class ListGraph(list):
    fitness: Fitness


def plain_deap_generation(graphs: list[Any], answers: np.ndarray, labels: np.ndarray) -> None:
    """One generation on nested lists, with DEAP's own selection, cloning and `varOr`."""
    rows, truth, n_questions = answers.tolist(), labels.tolist(), answers.shape[1]

    def mate(first: Any, second: Any) -> tuple[Any, Any]:
        for mine, theirs in zip(first, second, strict=True):
            tools.cxUniform(mine, theirs, 0.1)
        return first, second

    def mutate(graph: Any) -> tuple[Any]:
        roots, tests, terminals = graph
        for test in tests:
            tools.mutUniformInt(test, 0, [n_questions - 1, *[len(tests) + len(terminals) - 1] * 2], 0.02)
        for links in (roots, terminals):
            tools.mutUniformInt(links, 0, len(tests) - 1, 0.02)
        return (graph,)

    toolbox = base.Toolbox()
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    population = [ListGraph(part.tolist() for part in arguments(graph)) for graph in graphs]
    for individual in population:
        individual.fitness = Fitness((random.random(),))
    for child in algorithms.varOr(
        tools.selTournament(population, len(graphs), 7), toolbox, len(graphs), 0.4, 0.6
    ):
        child.fitness.values = (accuracy(child[0], child[1], child[2], rows, truth, max(truth) + 1, 10),)
