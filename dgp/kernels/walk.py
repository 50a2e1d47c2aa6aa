"""The walk of section 3.2, for 512 rows at once.

Each node has two blocks: the rows *pending* there, and the rows that have *seen* it. One sweep lets the
restarting rows fall through the roots to the first that they have not seen, moves all rows through the tests
in an order where most links point forward, and then through the terminals. A row that arrives at a node it
has seen restarts. A row meets at most one terminal in a sweep, so its votes are counted down once a sweep,
in bit planes. Sweeps repeat until no row is left.

Genes are one flat array: the roots; then for each test its question and `width` next nodes; then each
terminal's next node, which must be a test. Tests are numbered before terminals.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from dgp.kernels.blocks import WORDS, add_to_rows, fill, has_rows, load, new_blocks, store
from dgp.kernels.jit import kernel, step


class Shape(NamedTuple):
    """The sizes that all graphs of a population share."""

    n_roots: int
    n_tests: int
    n_terminals: int
    width: int
    n_votes: int  # 0 for no cap


class Answers(NamedTuple):
    """Which rows take which branch. A question's last branch has no set: it takes the rows that are left."""

    first_set: np.ndarray  # (questions + 1,) where each question's sets start
    sets: np.ndarray  # (blocks, sets, WORDS)
    rows: np.ndarray  # (blocks, WORDS) the rows that exist


class Walk(NamedTuple):
    """The state of one graph's walk."""

    pending: np.ndarray  # (nodes, WORDS)
    seen: np.ndarray  # (nodes, WORDS)
    left_by: np.ndarray  # (terminals + roots, WORDS) rows that went on from a terminal or started at a root
    votes_left: np.ndarray  # (32, WORDS) bit planes
    tests: np.ndarray  # (tests, 4) node, first set, last set + 1 and first link's gene; filled from the end
    terminals: np.ndarray  # (terminals, 2) node and next node; filled from the start
    extent: np.ndarray  # (3,) the first listed test, the listed terminals, the listed roots
    listed: np.ndarray  # (nodes,)
    stack: np.ndarray  # (tests, 2)


@register_jitable
def new_walk(shape: Shape) -> Walk:
    n_nodes = shape.n_tests + shape.n_terminals
    return Walk(
        new_blocks(n_nodes),
        new_blocks(n_nodes),
        new_blocks(shape.n_terminals + shape.n_roots),
        new_blocks(32),
        np.empty((shape.n_tests, 4), np.uint32),
        np.empty((shape.n_terminals, 2), np.uint32),
        np.empty(3, np.int64),
        np.empty(n_nodes, np.uint8),
        np.empty((shape.n_tests, 2), np.uint32),
    )


@step
def bit_length(number: int) -> int:
    length = 0
    while number >> length:
        length += 1
    return length


@step
def forget_graph(shape: Shape, walk: Walk) -> None:
    """Make ready for another graph."""
    walk.extent[0], walk.extent[1], walk.extent[2] = shape.n_tests, 0, 0
    for node in range(len(walk.listed)):
        walk.listed[node] = 0


@step
def _list_terminal(genes: np.ndarray, shape: Shape, walk: Walk, node: int) -> None:
    walk.terminals[walk.extent[1], 0] = node
    walk.terminals[walk.extent[1], 1] = genes[shape.n_roots + shape.n_tests * shape.width + node]
    walk.extent[1] += 1


@step
def _list_nodes(genes: np.ndarray, shape: Shape, first_set: np.ndarray, walk: Walk, root: int) -> None:
    """List the nodes that a root adds, depth first, so that a test stands before those it leads to."""
    listed, stack = walk.listed, walk.stack
    start, followed = np.int64(root), walk.extent[1]
    while True:
        depth = 0
        if not listed[start]:
            listed[start] = 1
            if start < shape.n_tests:
                stack[0, 0], stack[0, 1], depth = start, 0, 1
            else:
                _list_terminal(genes, shape, walk, start)
        while depth:
            top = np.uint64(depth - 1)
            node, branch = stack[top, 0], stack[top, 1]
            gene = np.uint32(shape.n_roots + node * (1 + shape.width))
            first, stop = first_set[genes[gene]], first_set[genes[gene] + np.uint32(1)]
            if first + branch > stop:
                depth -= 1
                walk.extent[0] -= 1
                entry = np.uint64(walk.extent[0])
                walk.tests[entry, 0], walk.tests[entry, 1] = node, first
                walk.tests[entry, 2], walk.tests[entry, 3] = stop, gene + 1
                continue
            stack[top, 1] += 1
            target = genes[gene + branch + np.uint32(1)]
            if not listed[target]:
                listed[target] = 1
                if target < shape.n_tests:
                    stack[depth, 0], stack[depth, 1] = target, 0
                    depth += 1
                else:
                    _list_terminal(genes, shape, walk, np.int64(target))
        if followed == walk.extent[1]:
            return
        start = np.int64(walk.terminals[followed, 1])
        followed += 1


@step
def _add_rows(blocks: np.ndarray, index: int, rows: Any) -> None:
    store(blocks, index, load(blocks, index) | rows)


@step
def walk_block(
    genes: np.ndarray, shape: Shape, answers: Answers, block: int, walk: Walk, track_links: bool
) -> int:
    """Walk one block, leaving in `walk.seen` the rows that passed each node. Returns the number of sweeps."""
    pending, seen, tests, terminals = walk.pending, walk.seen, walk.tests, walk.terminals
    sets, nobody = answers.sets[block], fill(0)
    for node in range(len(seen)):
        store(seen, node, nobody)
    if track_links:
        for way in range(len(walk.left_by)):
            store(walk.left_by, way, nobody)
    later_votes = shape.n_votes - 1 if shape.n_votes else shape.n_terminals
    n_planes = bit_length(later_votes)
    for plane in range(n_planes):
        store(walk.votes_left, plane, fill(-(later_votes >> plane & 1)))

    restarting = walking = load(answers.rows, block)
    n_sweeps = first_root = 0
    while has_rows(walking):
        n_sweeps += 1
        while first_root < walk.extent[2] and not has_rows(walking & ~load(seen, genes[first_root])):
            first_root += 1  # every row has been there
        for position in range(np.uint64(first_root), np.uint64(shape.n_roots)):
            if not has_rows(restarting):
                break
            root = genes[position]
            if np.int64(position) == walk.extent[2]:
                _list_nodes(genes, shape, answers.first_set, walk, np.int64(root))
                walk.extent[2] += 1
            starting = restarting & ~load(seen, root)
            restarting ^= starting
            _add_rows(pending, root, starting)
            if track_links:
                _add_rows(walk.left_by, shape.n_terminals + np.int64(position), starting)
        walking &= ~restarting  # their roots have run out
        restarting = nobody

        for entry in range(np.uint64(walk.extent[0]), np.uint64(shape.n_tests)):
            node, first, stop, link = tests[entry, 0], tests[entry, 1], tests[entry, 2], tests[entry, 3]
            arrived, before = load(pending, node), load(seen, node)
            store(pending, node, nobody)
            store(seen, node, before | arrived)
            restarting |= arrived & before
            rest = arrived & ~before
            for index in range(first, stop):
                taking = rest & load(sets, index)
                rest ^= taking
                _add_rows(pending, genes[link], taking)
                link = np.uint32(link + 1)
            _add_rows(pending, genes[link], rest)

        has_more_votes = voted = nobody
        for plane in range(n_planes):
            has_more_votes |= load(walk.votes_left, plane)
        for entry in range(np.uint64(walk.extent[1])):
            node, following = terminals[entry, 0], terminals[entry, 1]
            arrived, before = load(pending, node), load(seen, node)
            store(pending, node, nobody)
            store(seen, node, before | arrived)
            restarting |= arrived & before
            voting = arrived & ~before
            voted |= voting
            going_on = voting & has_more_votes
            looping = going_on & load(seen, following)  # caught here, they lose no sweep
            restarting |= looping
            _add_rows(pending, following, going_on ^ looping)
            if track_links:
                _add_rows(walk.left_by, np.int64(node) - shape.n_tests, going_on)

        walking &= ~voted | has_more_votes
        for plane in range(n_planes):  # subtract one, with `voted` as the borrow
            digits = load(walk.votes_left, plane)
            store(walk.votes_left, plane, digits ^ voted)
            voted &= ~digits
    return n_sweeps


@kernel
def visit(
    genes: np.ndarray,
    shape: Shape,
    answers: Answers,
    points: np.ndarray,
    scores: np.ndarray,
    seen: np.ndarray,
) -> None:
    """Add the `points` (terminals, classes) of each row's walk to its `scores` (classes, padded rows).

    If `seen` (blocks, nodes, WORDS) is not empty, it gets the rows that passed each node.
    """
    walk = new_walk(shape)
    forget_graph(shape, walk)
    n_blocks = len(answers.rows)
    for block in range(n_blocks):
        walk_block(genes, shape, answers, block, walk, np.bool_(False))
        for entry in range(walk.extent[1]):
            node = walk.terminals[entry, 0]
            for label in range(len(scores)):
                amount = points[node - shape.n_tests, label]
                for lane in range(WORDS if amount else 0):
                    add_to_rows(
                        scores, (label * n_blocks + block) * WORDS + lane, walk.seen[node, lane], amount
                    )
        for node in range(len(walk.seen) if len(seen) else 0):
            store(seen, block * len(walk.seen) + node, load(walk.seen, node))
