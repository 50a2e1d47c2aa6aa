"""A compact graph as the search edits it: clauses, each of which holds the clauses that lead to it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Clause(NamedTuple):
    """A `dgp.graph.nodes.Line` without its points. Sorted, each stands after those that it names."""

    depth: int
    question: int  # a position among the candidates
    after: tuple[Clause, ...] = ()
    negated: bool = False


Structure = dict[Clause, tuple[int, ...]]  # the classes that each clause counts for; sorted by clause


def clause(question: int, after: tuple[Clause, ...] = (), negated: bool = False) -> Clause:
    after = tuple(sorted(set(after)))
    return Clause(1 + after[-1].depth if after else 1, question, after, negated and bool(after))


def ancestors(own: Clause) -> Iterator[Clause]:
    for parent in own.after:
        yield parent
        yield from ancestors(parent)


def parents(structure: Structure) -> set[Clause]:
    """The clauses that others name."""
    return {parent for own in structure for parent in own.after}


def joined(structure: Structure, more: Structure) -> Structure:
    """Both structures' clauses; where they have the same one, with the classes of `more`."""
    return dict(sorted((structure | more).items()))


def without(structure: Structure, dropped: Clause) -> Structure:
    """The structure less a clause and all that follow from it."""
    return {
        own: voted for own, voted in structure.items() if own != dropped and dropped not in ancestors(own)
    }


def replaced(structure: Structure, old: Clause, new: Clause) -> Structure:
    """The structure with another clause in the place of one, also where it is named."""
    renamed = {old: new}
    for own in structure:
        if own != old:
            renamed[own] = clause(own.question, tuple(renamed[parent] for parent in own.after), own.negated)
    return dict(sorted((renamed[own], voted) for own, voted in structure.items()))
