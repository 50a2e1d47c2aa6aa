"""The walk of section 3.2, for 512 rows at once.

Each node has one block: the rows that have *reached* it so far. One sweep lets the restarting rows fall
through the roots to the first that they have not reached, passes all rows on through the tests, each before
those that it leads to, and then through the terminals. A node passes on its old rows too, which changes
nothing, so it needs no memory of them. A row that comes to a node for the second time thus arrives nowhere
new, and restarts. A row meets at most one new terminal in a sweep, which flips the parity of those that it
has reached. Its votes are then counted down, in bit planes. Sweeps repeat until no row is left.

A link that closes a cycle of tests leads to a *relay*, which hands its rows on for the next sweep.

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
    """The state of one graph's walk. Nodes are listed when rows may first come to them."""

    reached: np.ndarray  # (nodes + tests, WORDS) the nodes, and then each test's relay
    left_by: np.ndarray  # (terminals + roots, WORDS) rows that went on from a terminal or started at a root
    votes_left: np.ndarray  # (32, WORDS) bit planes
    tests: np.ndarray  # (tests, 4) node, first set, last set + 1 and first link's gene; filled from the end
    terminals: np.ndarray  # (terminals, 2) node and next node; filled from the start
    relays: np.ndarray  # (tests,) the tests that have one
    links: np.ndarray  # (genes,) where each listed test's links lead: a node or a relay
    extent: np.ndarray  # (5,) how far the lists are filled; see the constants
    marks: np.ndarray  # (nodes,) how far the listing has come with each
    stack: np.ndarray  # (tests, 2)


FIRST_TEST, N_TERMINALS, N_ROOTS, N_RELAYS, N_FOLLOWED = range(5)  # places in `Walk.extent`
_UNLISTED, _LISTED, _OPEN, _RELAYED = range(4)  # the last two while a test's own branches are being listed


@register_jitable
def new_walk(shape: Shape) -> Walk:
    n_nodes = shape.n_tests + shape.n_terminals
    return Walk(
        new_blocks(n_nodes + shape.n_tests),
        new_blocks(shape.n_terminals + shape.n_roots),
        new_blocks(32),
        np.empty((shape.n_tests, 4), np.uint32),
        np.empty((shape.n_terminals, 2), np.uint32),
        np.empty(shape.n_tests, np.uint32),
        np.empty(shape.n_roots + shape.n_tests * (1 + shape.width), np.uint32),
        np.empty(5, np.int64),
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
    for place in range(len(walk.extent)):
        walk.extent[place] = 0
    walk.extent[FIRST_TEST] = shape.n_tests
    for node in range(len(walk.marks)):
        walk.marks[node] = _UNLISTED


@step
def _list_nodes(genes: np.ndarray, shape: Shape, first_set: np.ndarray, walk: Walk, node: int) -> None:
    """List an unlisted node and those behind it, as far as the terminals. Depth first, this sorts them."""
    marks, stack, extent = walk.marks, walk.stack, walk.extent
    depth = np.uint64(0)
    while True:
        if marks[node] == _UNLISTED and node < shape.n_tests:
            marks[node] = _OPEN
            stack[depth, 0], stack[depth, 1] = node, 0
            depth += np.uint64(1)
        elif marks[node] == _UNLISTED:
            marks[node], entry = _LISTED, np.uint64(extent[N_TERMINALS])
            walk.terminals[entry, 0] = node
            walk.terminals[entry, 1] = genes[np.uint64(shape.n_roots + shape.n_tests * shape.width + node)]
            extent[N_TERMINALS] += 1
        while True:
            if not depth:
                return
            top = depth - np.uint64(1)
            test, branch = stack[top, 0], stack[top, 1]
            gene = np.uint32(shape.n_roots + test * (1 + shape.width))
            first, stop = first_set[genes[gene]], first_set[genes[gene] + np.uint32(1)]
            if first + branch <= stop:
                break
            depth, marks[test] = top, _LISTED
            extent[FIRST_TEST] -= 1
            entry = np.uint64(extent[FIRST_TEST])
            walk.tests[entry, 0], walk.tests[entry, 1] = test, first
            walk.tests[entry, 2], walk.tests[entry, 3] = stop, gene + 1
        stack[top, 1] += 1
        link = gene + branch + np.uint32(1)
        node = walk.links[link] = genes[link]
        if marks[node] >= _OPEN:
            walk.links[link] += len(marks)
            if marks[node] == _OPEN:
                marks[node], walk.relays[extent[N_RELAYS]] = _RELAYED, node
                extent[N_RELAYS] += 1
                store(walk.reached, len(marks) + node, fill(0))


@step
def _add_rows(blocks: np.ndarray, index: int, rows: Any) -> None:
    store(blocks, index, load(blocks, index) | rows)


@step
def walk_block(
    genes: np.ndarray, shape: Shape, answers: Answers, block: int, walk: Walk, track_links: bool
) -> int:
    """Walk one block, leaving in `walk.reached` the rows that passed each node. Returns the sweeps."""
    reached = walk.reached
    tests = walk.tests
    terminals = walk.terminals
    links = walk.links
    extent = walk.extent
    sets, nobody, n_nodes = answers.sets[block], fill(0), len(walk.marks)
    for node in range(n_nodes):
        store(reached, node, nobody)
    for entry in range(extent[N_RELAYS]):
        store(reached, n_nodes + walk.relays[entry], nobody)
    if track_links:
        for way in range(len(walk.left_by)):
            store(walk.left_by, way, nobody)
    later_votes = shape.n_votes - 1 if shape.n_votes else shape.n_terminals
    n_planes = bit_length(later_votes)
    for plane in range(n_planes):
        store(walk.votes_left, plane, fill(-(later_votes >> plane & 1)))

    restarting = walking = load(answers.rows, block)
    n_sweeps, were_odd = 0, nobody
    while has_rows(walking):
        n_sweeps += 1
        for entry in range(np.uint64(extent[N_FOLLOWED]), np.uint64(extent[N_TERMINALS])):
            _list_nodes(genes, shape, answers.first_set, walk, terminals[entry, 1])
            extent[N_FOLLOWED] += 1
        for position in range(np.uint64(shape.n_roots)):
            root = genes[position]
            if np.int64(position) == extent[N_ROOTS]:  # to ask at each root would cost more than it saves
                if not has_rows(restarting):
                    break
                _list_nodes(genes, shape, answers.first_set, walk, root)
                extent[N_ROOTS] += 1
            starting = restarting & ~load(reached, root)
            restarting ^= starting
            _add_rows(reached, root, starting)
            if track_links:
                _add_rows(walk.left_by, shape.n_terminals + np.int64(position), starting)
        walking &= ~restarting  # their roots have run out

        for entry in range(np.uint64(extent[FIRST_TEST]), np.uint64(shape.n_tests)):
            rest, index, link = load(reached, tests[entry, 0]), tests[entry, 1], tests[entry, 3]
            while index != tests[entry, 2]:  # LLVM would unroll a `for`, though most tests have one set
                taking = rest & load(sets, index)
                rest ^= taking
                _add_rows(reached, links[link], taking)
                index, link = np.uint32(index + 1), np.uint32(link + 1)
            _add_rows(reached, links[link], rest)

        has_more_votes = are_odd = moving = nobody
        for plane in range(n_planes):
            has_more_votes |= load(walk.votes_left, plane) & walking
        for entry in range(np.uint64(extent[N_TERMINALS])):
            node, following = terminals[entry, 0], terminals[entry, 1]
            are_odd ^= load(reached, node)
            going_on, before = load(reached, node) & has_more_votes, load(reached, following)
            moving |= going_on & ~before
            store(reached, following, before | going_on)
            if track_links:
                _add_rows(walk.left_by, np.int64(node) - shape.n_tests, going_on)
        for entry in range(np.uint64(extent[N_RELAYS])):
            relayed = load(reached, n_nodes + walk.relays[entry])
            moving |= relayed & ~load(reached, walk.relays[entry])
            _add_rows(reached, walk.relays[entry], relayed)

        voted, were_odd = are_odd ^ were_odd, are_odd
        walking &= ~voted | has_more_votes
        restarting = walking & ~moving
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
        for entry in range(walk.extent[N_TERMINALS]):
            node = walk.terminals[entry, 0]
            for label in range(len(scores)):
                amount = points[node - shape.n_tests, label]
                for lane in range(WORDS if amount else 0):
                    place = (label * n_blocks + block) * WORDS + lane
                    add_to_rows(scores, place, walk.reached[node, lane], amount)
        for node in range(len(walk.marks) if len(seen) else 0):
            store(seen, block * len(walk.marks) + node, load(walk.reached, node))


def rows_at_nodes(genes: np.ndarray, shape: Shape, answers: Answers) -> np.ndarray:
    """The rows that pass each node, as (blocks, nodes, WORDS)."""
    seen = np.empty((len(answers.rows), shape.n_tests + shape.n_terminals, WORDS), np.uint64)
    visit(genes, shape, answers, np.empty((shape.n_terminals, 0), np.int32), np.empty((0, 0), np.int32), seen)
    return seen
