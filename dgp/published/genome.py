"""The gene structure of section 2.2, and the variation of sections 3.1 and 3.4."""

from dataclasses import dataclass

import numpy as np

from dgp.evolution.individual import Individual, Layout
from dgp.evolution.operators import Variation
from dgp.kernels.walk import Shape
from dgp.published import kernels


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
    def _non_terminals(self) -> np.ndarray:
        shape = self.layout.shape
        return self.genes[shape.n_roots : -shape.n_terminals].reshape(shape.n_tests, -1)


def graph_layout(shape: Shape, n_questions: int) -> Layout:
    non_terminal = [n_questions] + [shape.n_tests + shape.n_terminals] * shape.width
    limits = (
        [shape.n_tests] * shape.n_roots + non_terminal * shape.n_tests + [shape.n_tests] * shape.n_terminals
    )
    return Layout(np.array(limits), shape)


@dataclass(eq=False)
class Mutation(Variation):
    """Redraw each attribute, connection and root with probability P_m."""

    rate: float

    def vary(self, genes: np.ndarray) -> None:
        kernels.mutate(genes, self.layout.limits, self.rate, self.stream)


@dataclass(eq=False)
class NodeExchange(Variation):
    """Let two parents swap each node, and each entry of the root list, with probability P_c."""

    rate: float

    def vary(self, genes: np.ndarray) -> None:
        kernels.exchange_nodes(genes, self.layout.shape, self.rate, self.stream)


def random_genes(layout: Layout, stream: np.ndarray) -> np.ndarray:
    """Section 3.1: random attributes and connections, with the first nodes as roots."""
    genes = np.zeros((1, len(layout.limits)), np.uint32)
    kernels.mutate(genes, layout.limits, 1.0, stream)
    genes[0, : layout.shape.n_roots] = np.arange(layout.shape.n_roots)
    return genes[0].view(np.int32)
