"""The gene structure of section 2.2, and the variation of sections 3.1 and 3.4."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.settings import require_whole
from dgp.evolution import operators
from dgp.evolution.individual import Individual, Layout
from dgp.evolution.operators import Variation
from dgp.kernels.walk import Shape
from dgp.published import kernels
from dgp.published.showing import Shown, links_of


class DecisionGraph(Individual):
    """An individual of the published method.

    Nodes are numbered with the non-terminals (root and internal nodes) first, then the transient terminals.
    The properties are views of `genes`: write to them to change the graph. A terminal's class is no gene,
    since each sample sets it.
    """

    @property
    def roots(self) -> np.ndarray:
        """The non-terminals that walks start from, in order."""
        return self.genes[: self.layout.shape.n_roots]

    @property
    def attributes(self) -> np.ndarray:
        """Each non-terminal's question, as a position in `toolbox.questions`."""
        return self._non_terminals[:, 0]

    @property
    def connections(self) -> np.ndarray:
        """The node that follows each branch of each non-terminal, as (non-terminals, most branches)."""
        return self._non_terminals[:, 1:]

    @property
    def terminal_connections(self) -> np.ndarray:
        """The non-terminal that follows each terminal."""
        return self.genes[-self.layout.shape.n_terminals :]

    @property
    def active(self) -> np.ndarray:
        """For each node, whether any training row reaches it."""
        if self.layout.scoring is None:
            raise ValueError(
                "This graph has left its training rows behind; `toolbox.adopt(graph)` knows them again."
            )
        return self.layout.scoring.traffic(self)[0] > 0

    def subgraph(self, node: int) -> list[int]:
        """A node and all that its branches lead to, as far as the terminals; the node comes first."""
        require_whole(0, len(self.attributes) + len(self.terminal_connections) - 1, node=node)
        found = [int(node)]
        for member in found:
            if member < len(self.attributes):
                found += [link for link in dict.fromkeys(links_of(self, member)) if link not in found]
        return found

    def __str__(self) -> str:
        return "\n".join(Shown(self).lines())

    def plot(self, path: Any = None, *, busiest: int | None = None) -> Any:
        """Draw the active nodes under their numbers, or only the `busiest`; save that if a path is given."""
        from dgp.plot.picture import Picture

        require_whole(1, busiest=1 if busiest is None else busiest)
        picture = Picture([Shown(self).dot(busiest, downward) for downward in (True, False)])
        if path is not None:
            picture.save(path)
        return picture

    @property
    def _non_terminals(self) -> np.ndarray:
        shape = self.layout.shape
        return self.genes[shape.n_roots : -shape.n_terminals].reshape(shape.n_tests, -1)


def graph_layout(shape: Shape, questions: Sequence[Question], columns: Sequence[Column]) -> Layout:
    non_terminal = [len(questions)] + [shape.n_tests + shape.n_terminals] * shape.width
    limits = (
        [shape.n_tests] * shape.n_roots + non_terminal * shape.n_tests + [shape.n_tests] * shape.n_terminals
    )
    key = hashlib.sha1(repr((shape, questions, columns)).encode(errors="replace")).digest()
    return Layout(np.array(limits), shape, questions, columns, key)


@dataclass(eq=False)
class GeneMutation(Variation):
    """Redraw each gene of one kind, "attributes", "connections" or "roots", with probability `rate`."""

    kind: str
    rate: float

    @cached_property
    def mask(self) -> np.ndarray:
        """Which genes are of that kind."""
        marked = DecisionGraph(np.zeros(len(self.layout.limits), bool), self.layout)
        getattr(marked, self.kind)[:] = True
        marked.terminal_connections[:] = self.kind == "connections"
        return marked.genes

    def vary(self, genes: np.ndarray) -> None:
        kernels.mutate(genes, self.layout.limits, self.mask * float(self.rate), self.stream)


class Mutation(operators.Mutation):
    """In one pass over the genes, while all three are dgp's own."""

    def vary(self, genes: np.ndarray) -> None:
        rates = np.zeros(len(self.layout.limits))
        for part in self.parts().values():
            rates[part.mask] = part.rate
        kernels.mutate(genes, self.layout.limits, rates, self.stream)


@dataclass(eq=False)
class NodeExchange(Variation):
    """Let two parents swap each node, and each entry of the root list, with probability P_c."""

    rate: float

    def vary(self, genes: np.ndarray) -> None:
        kernels.exchange_nodes(genes, self.layout.shape, self.rate, self.stream)


def random_genes(layout: Layout, stream: np.ndarray) -> np.ndarray:
    """Section 3.1: random attributes and connections, with the first nodes as roots."""
    genes = np.zeros((1, len(layout.limits)), np.uint32)
    kernels.mutate(genes, layout.limits, np.ones(len(layout.limits)), stream)
    genes[0, : layout.shape.n_roots] = np.arange(layout.shape.n_roots)
    return genes[0].view(np.int32)
