"""Scoring graphs on a sample: terminal classes (section 3.2), the majority vote (3.3) and the structure.

One walk serves both of the paper's passes. A terminal's class counts are population counts of the rows that
saw it, and the vote is a bit-sliced sum and comparison. A sample holds each distinct row once, sorted by
class, with its number of copies in bit planes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from dgp.kernels.blocks import ROWS, WORDS, add_to_rows, fill, has_rows, load, new_blocks, store, tally, total
from dgp.kernels.index import Parameters, level_factor, measure_leaves
from dgp.kernels.jit import kernel, step, tuple_kernel
from dgp.kernels.walk import (
    FIRST_TEST,
    N_ROOTS,
    N_TERMINALS,
    Answers,
    Shape,
    Walk,
    bit_length,
    forget_graph,
    new_walk,
    walk_block,
)

MEASURES = ("accuracy", "balanced_accuracy", "sei", "size")
VOTE, STRUCTURE = 1, 2  # the parts of the work: the first two measures need one, the last two the other
PRUNED = 4  # with STRUCTURE: the size counts only the tests that send rows to different nodes
PLANES = 8  # with VOTE: `hits` gets the bit planes of each class's votes
GINI = 16  # a further column of `measures` gets the Gini index of the terminals
UNREACHED = 2**30
NO_HITS = np.empty((0, 0, WORDS), np.uint64)


class Sample(NamedTuple):
    """The labelled rows that graphs are scored on."""

    copies: np.ndarray  # (blocks, planes, WORDS)
    classes: np.ndarray  # (blocks, classes, WORDS)
    class_span: np.ndarray  # (blocks, 2) the classes that a block holds
    class_rows: np.ndarray  # (classes,)
    preference: np.ndarray  # (classes,) the order in which classes win ties


class Details(NamedTuple):
    """What scoring found out about one graph."""

    counts: np.ndarray  # (terminals + 1, classes); the last row is the votes never cast
    levels: np.ndarray  # (nodes + 1,)
    terminal_classes: np.ndarray  # (terminals,) -1 where no row came
    confusion: np.ndarray  # (true class, predicted class)
    right: np.ndarray  # (blocks, WORDS) the rows that the vote got right


def new_sample(labels: np.ndarray, copies: np.ndarray, preference: np.ndarray) -> Sample:
    """The sample of rows with these sorted labels and whole numbers of copies."""
    n_planes = int(copies.max()).bit_length()
    planes, classes, span, class_rows = _pack_sample(labels, copies, n_planes, len(preference))
    return Sample(planes, classes, span, class_rows, preference)


@tuple_kernel
def _pack_sample(labels: np.ndarray, copies: np.ndarray, n_planes: int, n_classes: int) -> tuple[Any, ...]:
    n_blocks = -(-len(labels) // ROWS)
    planes = new_blocks(n_blocks * n_planes).reshape(n_blocks, n_planes, WORDS)
    classes = new_blocks(n_blocks * n_classes).reshape(n_blocks, n_classes, WORDS)
    span, class_rows = np.empty((n_blocks, 2), np.int64), np.zeros(n_classes)
    for row in range(len(labels)):
        block, lane, bit = row // ROWS, row % ROWS // 64, np.uint64(row % 64)
        for plane in range(n_planes):
            planes[block, plane, lane] |= np.uint64(copies[row] >> plane & 1) << bit
        classes[block, labels[row], lane] |= np.uint64(1) << bit
        span[block, 0], span[block, 1] = labels[block * ROWS], labels[row] + 1
        class_rows[labels[row]] += copies[row]
    return planes, classes, span, class_rows


@step
def weigh(rows: Any, planes: np.ndarray) -> Any:
    """The tally of rows, each counted as often as its bit planes say."""
    lanes = fill(0)
    for plane in range(len(planes)):
        lanes += tally(rows & load(planes, plane)) << fill(plane)
    return lanes


@step
def _count_classes(shape: Shape, sample: Sample, block: int, walk: Walk, counts: np.ndarray) -> None:
    for label in range(sample.class_span[block, 0], sample.class_span[block, 1]):
        members, copies, voters = load(sample.classes[block], label), sample.copies[block], fill(0)
        cast = 0
        for entry in range(walk.extent[N_TERMINALS]):
            node = walk.terminals[entry, 0]
            rows = load(walk.reached, node) & members
            count = total(weigh(rows, copies))
            counts[np.uint64(node - shape.n_tests), np.uint64(label)] += count
            cast += count
            voters |= rows
        if shape.n_votes:
            counts[-1, label] += total(weigh(members, copies)) * shape.n_votes - cast
        else:
            counts[-1, label] += total(weigh(members & ~voters, copies))


@step
def _choose_classes(sample: Sample, details: Details) -> None:
    """Equations 1 and 2."""
    for terminal in range(len(details.terminal_classes)):
        best, most = -1, 0.0
        for label in sample.preference:
            count = details.counts[terminal, label]
            best = label if count > most else best
            most = max(most, count)
        details.terminal_classes[terminal] = best


@step
def _vote(
    shape: Shape,
    sample: Sample,
    block: int,
    walk: Walk,
    visits: np.ndarray,
    votes: np.ndarray,
    details: Details,
) -> None:
    """Add one block to the confusion matrix. `votes` is room for each class's bit planes, and one more."""
    n_classes, n_planes = len(sample.preference), bit_length(shape.n_votes)
    stride = n_planes + 1
    for index in range(len(votes)):
        store(votes, index, fill(0))
    for entry in range(walk.extent[N_TERMINALS]):
        terminal = np.uint64(walk.terminals[entry, 0] - shape.n_tests)
        label = details.terminal_classes[terminal]
        carry, first = load(visits, terminal), max(label, 0) * stride  # one without a class has no rows
        for plane in range(first, first + n_planes):
            digits = load(votes, plane)
            store(votes, plane, digits ^ carry)
            carry &= digits

    most = n_classes * stride
    for label in sample.preference:
        ahead = fill(0)
        for plane in range(n_planes):
            mine, best = load(votes, label * stride + plane), load(votes, most + plane)
            ahead = mine & ~best | ahead & ~(mine ^ best)
        for plane in range(n_planes):
            best = load(votes, label * stride + plane) & ahead | load(votes, most + plane) & ~ahead
            store(votes, most + plane, best)
        store(votes, label * stride + n_planes, ahead)

    undecided, right = fill(-1), fill(0)
    for rank in range(n_classes - 1, -1, -1):  # the last class to pull ahead has won
        label = sample.preference[rank]
        won = undecided & load(votes, label * stride + n_planes) if rank else undecided
        undecided ^= won
        right |= won & load(sample.classes[block], label)
        for truth in range(sample.class_span[block, 0], sample.class_span[block, 1]):
            rows = won & load(sample.classes[block], truth)
            details.confusion[truth, label] += total(weigh(rows, sample.copies[block]))
    store(details.right, block, right)


@step
def _mark_links(genes: np.ndarray, shape: Shape, sets: np.ndarray, walk: Walk, used: np.ndarray) -> None:
    """Mark the genes of the roots and links that this block's rows used."""
    for position in range(walk.extent[N_ROOTS]):
        used[position] |= has_rows(load(walk.left_by, shape.n_terminals + position))
    for entry in range(np.uint64(walk.extent[FIRST_TEST]), np.uint64(shape.n_tests)):
        rest, link = load(walk.reached, walk.tests[entry, 0]), walk.tests[entry, 3]
        used[np.uint32(link - 1)] |= has_rows(rest)
        for index in range(walk.tests[entry, 1], walk.tests[entry, 2]):
            used[link] |= has_rows(rest & load(sets, index))
            rest &= ~load(sets, index)
            link = np.uint32(link + 1)
        used[link] |= has_rows(rest)
    for terminal in range(shape.n_terminals):
        used[len(genes) - shape.n_terminals + terminal] |= has_rows(load(walk.left_by, terminal))


@step
def _find_levels(
    genes: np.ndarray, shape: Shape, walk: Walk, used: np.ndarray, links: np.ndarray, levels: np.ndarray
) -> int:
    """Shortest paths over the used links, by relaxation, which needs no branches. Returns the live tests."""
    for node in range(len(levels)):
        levels[node] = UNREACHED
    levels[-1] = 1  # the votes never cast
    for position in range(walk.extent[N_ROOTS]):
        levels[genes[position]] *= 1 - used[position]
    size, n_links = 0, np.uint64(0)
    for entry in range(np.uint64(walk.extent[FIRST_TEST]), np.uint64(shape.n_tests)):
        n_sets, link = np.int64(walk.tests[entry, 2] - walk.tests[entry, 1]), walk.tests[entry, 3]
        size += n_sets * used[np.uint32(link - 1)]
        for gene in range(np.uint64(link), np.uint64(link + n_sets + 1)):
            links[n_links, 0] = walk.tests[entry, 0]
            links[n_links, 1] = genes[gene]
            links[n_links, 2] = n_sets > 0
            n_links += np.uint64(used[gene])
    for entry in range(walk.extent[N_TERMINALS]):
        node = walk.terminals[entry, 0]
        links[n_links, 0], links[n_links, 1], links[n_links, 2] = node, walk.terminals[entry, 1], 0
        n_links += np.uint64(used[np.uint64(len(genes) - shape.n_terminals - shape.n_tests + node)])
    changed = True
    while changed:
        changed = False
        for link in range(n_links):
            level, known = levels[links[link, 0]] + np.int64(links[link, 2]), levels[links[link, 1]]
            changed |= level < known
            levels[links[link, 1]] = min(level, known)
    return size


@step
def _count_splits(genes: np.ndarray, shape: Shape, walk: Walk, used: np.ndarray) -> int:
    """The size, less the tests whose rows all go on to one node."""
    size = 0
    for entry in range(np.uint64(walk.extent[FIRST_TEST]), np.uint64(shape.n_tests)):
        n_sets, link = np.int64(walk.tests[entry, 2] - walk.tests[entry, 1]), walk.tests[entry, 3]
        least, most = np.int64(UNREACHED), np.int64(-1)
        for gene in range(np.uint64(link), np.uint64(link + n_sets + 1)):
            target = np.int64(genes[gene])
            least = target if used[gene] and target < least else least
            most = target if used[gene] and target > most else most
        size += int(n_sets * (least < most))
    return size


@step
def _accuracies(confusion: np.ndarray, class_rows: np.ndarray) -> tuple[float, float]:
    right = rows = recalls = present = 0.0
    for label in range(len(class_rows)):
        if class_rows[label]:
            right += confusion[label, label]
            rows += class_rows[label]
            recalls += confusion[label, label] / class_rows[label]
            present += 1
    return right / rows, recalls / present


@register_jitable
def gini_index(counts: np.ndarray) -> float:
    """The mean impurity of leaves with these counts (leaves, classes), by their rows."""
    impurity = all_rows = 0.0
    for leaf in range(len(counts)):
        rows = squares = 0.0
        for label in range(counts.shape[1]):
            rows, squares = rows + counts[leaf, label], squares + counts[leaf, label] ** 2
        impurity, all_rows = impurity + (rows - squares / rows if rows else 0.0), all_rows + rows
    return impurity / all_rows


@kernel
def spread_planes(planes: np.ndarray, votes: np.ndarray) -> None:
    """Add `planes` (graphs, blocks, classes, planes + 1, WORDS) to `votes` (graphs, classes, padded rows)."""
    n_graphs, n_blocks, n_classes, stride, _ = planes.shape
    for graph in range(n_graphs):
        for label in range(n_classes):
            for block in range(n_blocks):
                for lane in range(WORDS):
                    place = ((graph * n_classes + label) * n_blocks + block) * WORDS + lane
                    for plane in range(stride - 1):
                        add_to_rows(
                            votes, place, planes[graph, block, label, plane, lane], np.int32(1 << plane)
                        )


@step
def _clear(array: np.ndarray) -> None:
    for index in range(array.size):
        array.flat[index] = 0


@tuple_kernel
def score_graphs(
    population: np.ndarray,
    shape: Shape,
    answers: Answers,
    sample: Sample,
    parameters: Parameters,
    work: int,
    measures: np.ndarray,
    hits: np.ndarray,
) -> Details:
    """Fill `measures` (graphs, MEASURES) as far as `work` asks, and return the last graph's details.

    If `hits` (graphs, blocks, WORDS) is not empty, it gets the rows that each graph's vote got right.
    """
    n_blocks, n_classes, n_terminals = len(answers.rows), len(sample.preference), shape.n_terminals
    walk = new_walk(shape)
    details = Details(
        np.empty((n_terminals + 1, n_classes)),
        np.empty(shape.n_tests + n_terminals + 1, np.int64),
        np.empty(n_terminals, np.int64),
        np.empty((n_classes, n_classes)),
        new_blocks(n_blocks),
    )
    visits = new_blocks((n_blocks - 1) * n_terminals if work & VOTE else 0)
    stride = bit_length(shape.n_votes) + 1
    votes = new_blocks((n_classes + 1) * stride)
    used, links = np.empty(population.shape[1], np.uint8), np.empty((population.shape[1], 3), np.uint32)
    leaves, sums, factors = np.empty((2, n_terminals + 1)), np.empty((2, 3)), np.empty(shape.n_tests + 1)
    for level in range(len(factors) if work & STRUCTURE else 0):
        factors[level] = level_factor(level, parameters)
    terminal_levels = details.levels[shape.n_tests :]

    for graph in range(len(population)):
        genes = population[graph]
        forget_graph(shape, walk)
        _clear(details.counts)
        _clear(used)
        for block in range(n_blocks):
            walk_block(genes, shape, answers, block, walk, work & STRUCTURE != 0)
            _count_classes(shape, sample, block, walk, details.counts)
            if work & STRUCTURE:
                _mark_links(genes, shape, answers.sets[block], walk, used)
            for terminal in range(n_terminals if work & VOTE and block < n_blocks - 1 else 0):
                store(visits, block * n_terminals + terminal, load(walk.reached, shape.n_tests + terminal))
        if work & VOTE:
            _choose_classes(sample, details)
            _clear(details.confusion)
            for block in range(n_blocks):
                seen = (
                    visits[block * n_terminals :] if block < n_blocks - 1 else walk.reached[shape.n_tests :]
                )
                _vote(shape, sample, block, walk, seen, votes, details)
                for plane in range(n_classes * stride if work & PLANES else 0):
                    store(hits, (graph * n_blocks + block) * n_classes * stride + plane, load(votes, plane))
            measures[graph, 0], measures[graph, 1] = _accuracies(details.confusion, sample.class_rows)
            for block in range(n_blocks if len(hits) and not work & PLANES else 0):
                store(hits, graph * n_blocks + block, load(details.right, block))
        if work & GINI:
            measures[graph, 4] = gini_index(details.counts)
        if work & STRUCTURE:
            measures[graph, 3] = _find_levels(genes, shape, walk, used, links, details.levels)
            if work & PRUNED:
                measures[graph, 3] = _count_splits(genes, shape, walk, used)
            for terminal in range(n_terminals + 1):
                leaves[1, terminal] = factors[np.uint64(min(terminal_levels[terminal], shape.n_tests))]
            measures[graph, 2] = measure_leaves(
                details.counts, sample.class_rows, parameters.lopsided, leaves, sums
            )
    return details
