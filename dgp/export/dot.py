"""A model in Graphviz's DOT language, from which every picture of it is made."""

import math

from dgp.data.scorer import Scorer
from dgp.export.card_dot import card_lines
from dgp.export.graph_dot import GraphDrawing
from dgp.graph.nodes import Graph
from dgp.scorecard.card import Scorecard
from dgp.text.explanation import Explanation
from dgp.validation.record import Record


def layouts(scorer: Scorer, record: Record, walk: Explanation | None = None) -> list[str]:
    """DOT texts of different shapes, pale but for a row's `walk` if there is one. The first suits most."""
    if isinstance(scorer, Graph):
        drawings = [GraphDrawing(scorer, record, walk, downward) for downward in (True, False)]
        found = [drawing.lines(grid) for drawing in drawings for grid in (False, True)]
    else:
        assert isinstance(scorer, Scorecard)
        square = math.isqrt(scorer.n_tests)
        found = [card_lines(scorer, record, walk, max(square + more, 1)) for more in (0, 1, 2, -1, -2)]
    return list(dict.fromkeys("\n".join(lines) + "\n" for lines in found))
