"""The inner loops of selection, and the check of a whole population's genes."""

import numpy as np

from dgp.kernels.jit import kernel
from dgp.kernels.rng import below


@kernel
def tournaments(merits: np.ndarray, size: int, stream: np.ndarray, winners: np.ndarray) -> None:
    """Fill `winners` by tournaments among `size` entrants drawn with replacement."""
    for tournament in range(len(winners)):
        winner = below(stream, len(merits))
        for _ in range(size - 1):
            entrant = below(stream, len(merits))
            winner = entrant if merits[entrant] > merits[winner] else winner
        winners[tournament] = winner


@kernel
def within_limits(population: np.ndarray, limits: np.ndarray) -> bool:
    """Whether every (unsigned) gene is below its limit."""
    outside = False
    for graph in range(len(population)):
        for gene in range(len(limits)):
            outside |= population[graph, gene] >= limits[gene]
    return not outside


@kernel
def pareto_ranks(values: np.ndarray) -> np.ndarray:
    """Each row's front, from 0. The rows are distinct, and in lexicographic order from the best."""
    ranks = np.zeros(len(values), np.int64)
    for later in range(len(values)):
        for earlier in range(later):
            dominates = True
            for objective in range(1, values.shape[1]):
                dominates &= values[earlier, objective] >= values[later, objective]
            ranks[later] = max(ranks[later], (ranks[earlier] + 1) * dominates)
    return ranks


@kernel
def lexicase(
    solvers: np.ndarray, cases: np.ndarray, everyone: np.ndarray, stream: np.ndarray, finalists: np.ndarray
) -> None:
    """Fill each row of `finalists` with the set that is left after the `cases`, taken in a random order.

    `solvers` (cases, words) holds who gets each case right, as bits. A case that no one left gets right is
    passed over.
    """
    for left in finalists:
        for word in range(len(left)):
            left[word] = everyone[word]
        for step in range(len(cases)):
            drawn = step + below(stream, len(cases) - step)
            cases[step], cases[drawn] = cases[drawn], cases[step]
            right, n_words, several = solvers[cases[step]], 0, np.uint64(0)
            for word in range(len(left)):
                bits = left[word] & right[word]
                n_words += bits != 0
                several |= bits & (bits - np.uint64(1))
            for word in range(len(left) if n_words else 0):
                left[word] &= right[word]
            if n_words == 1 and not several:
                break


@kernel
def areas_under_curve(
    votes: np.ndarray, labels: np.ndarray, copies: np.ndarray, counts: np.ndarray, areas: np.ndarray
) -> None:
    """`counts` (2, leads) is room for a class's rows and the others' at each lead. Ties count half."""
    n_classes, middle = votes.shape[1], counts.shape[1] // 2
    for graph in range(len(votes)):
        summed = n_measured = 0.0
        for label in range(n_classes == 2, n_classes):
            for lead in range(counts.shape[1]):
                counts[0, lead] = counts[1, lead] = 0
            for row in range(len(labels)):
                rival = votes[graph, int(label == 0), row]
                for other in range(n_classes if n_classes > 2 else 0):
                    rival = rival if other == label else max(rival, votes[graph, other, row])
                counts[
                    np.uint64(labels[row] == label), np.uint64(middle + votes[graph, label, row] - rival)
                ] += copies[row]
            pairs = others = members = 0.0
            for lead in range(counts.shape[1]):
                pairs += counts[1, lead] * (others + counts[0, lead] / 2)
                others, members = others + counts[0, lead], members + counts[1, lead]
            if others * members:
                summed, n_measured = summed + pairs / (others * members), n_measured + 1
        areas[graph] = summed / n_measured if n_measured else 0.5
