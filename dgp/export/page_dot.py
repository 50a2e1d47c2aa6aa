"""A page in DOT: a card for each line, with arrows from the lines that it lies under.

Ids are those of the nodes and links that a row passes, as in `dgp.export.dot`; a tilde only keeps them apart.
"""

import math
from collections.abc import Iterator

from dgp.export import cards
from dgp.graph.explain import Explanation
from dgp.graph.lines import landmarks
from dgp.graph.nodes import Graph, Line
from dgp.graph.page import share_of_rows, start
from dgp.graph.phrases import Phrases, gate, votes
from dgp.graph.record import Record
from dgp.graph.rules import decision, headline
from dgp.graph.wording import amount, count, name

_QUESTION_WIDTH = 36
_LADDER_WIDTH = 36  # characters


class PageDrawing:
    """The cards stand in rows, in the order of the page."""

    def __init__(self, graph: Graph, record: Record, walk: Explanation | None) -> None:
        self.graph, self.record, self.walk = graph, record, walk
        self.phrases, self.landmarks = Phrases(graph, record.traffic), landmarks(graph)
        self.passed = dict(graph.walk(walk.row)) if walk else {}

    def lines(self) -> Iterator[str]:
        n_parts = sum(not line.after for line in self.phrases.lines)
        yield from cards.opening(self._title(), True, n_parts)
        for place, line in enumerate(self.phrases.lines):
            own = self.landmarks[place][0]
            yield f"  n{own} {cards.attributes(id=f'n{own}', label=self._card(place, line))}"
            for earlier in line.after:
                yield self._arrow(earlier, place, line.negated)
        yield "}"

    def _steps(self, place: int) -> int | None:
        """How many steps the walk counts on a line; None if it is not asked."""
        branch = self.passed.get(self.landmarks[place][0])
        return None if branch is None else self.phrases.lines[place].steps[branch]

    def _title(self) -> str:
        graph, has_two = self.graph, len(self.graph.classes) <= 2
        whose = f" for {name(graph.classes[graph.counted])}" if has_two else ""
        arrows = " Ask a card with arrows only if one leads to it." * any(
            line.after for line in self.phrases.lines
        )
        sentences = [
            f"Add the {'amount' if graph.is_numeric else f'points{whose}'} of each card that applies.{arrows}"
        ]
        sentences += (
            [f"Start at {amount(graph, graph.base[graph.counted])}."]
            if graph.scaling or graph.is_numeric
            else [start(graph)] * (not has_two)
        )
        sentences += [decision(graph)]
        notes = [*self.phrases.notes, "Percentages are of the training rows."]
        return cards.title(headline(graph, self.record), sentences, notes, self.walk)

    def _card(self, place: int, line: Line) -> str:
        own, *terminals = self.landmarks[place]
        is_lit = not self.walk or own in self.passed
        ink, outcomes = cards.INK if is_lit else cards.PALE, list(enumerate([None, *terminals]))
        cells = [
            self._cell(place, line, *outcome) for outcome in (outcomes if line.is_ladder else outcomes[::-1])
        ]
        # An arrow from a no cannot say "neither", or "was not even asked".
        is_unclear = line.negated and (len(line.after) > 1 or self.phrases.lines[line.after[0]].after)
        said = f"{gate(line)}, and " if is_unclear else ""
        said += self.phrases.texts[place].replace("<=", "≤").replace(">=", "≥")
        share = cards.font(
            share_of_rows(line, self.record.traffic[place], self.record), cards.GREY if is_lit else ink, 9
        )
        question = f"{cards.font(cards.text(said, _QUESTION_WIDTH), ink)}  {share}"
        across = self._cells_across(line)
        rows = [[cards.cell(question, colspan=across, bgcolor=cards.PAPER)]]
        rows += [cells[first : first + across] for first in range(0, len(cells), across)]
        if line.is_ladder and len(line.points) > 2:
            each = cards.text(f"each time: {votes(self.graph, line.points)}", _QUESTION_WIDTH)
            rows.append([cards.cell(cards.font(each, ink), colspan=across)])
        return cards.card(rows, str(place + 1), cards.LINE if line.after else cards.INK, is_lit)

    def _cells_across(self, line: Line) -> int:
        """A long ladder's steps take several rows, or its card would be as wide as the picture."""
        top = max(line.steps)
        widest = len(votes(self.graph, [top * own for own in line.points])) if len(line.points) <= 2 else 2
        n_rows = math.ceil((top + 1) * (widest + 1) / _LADDER_WIDTH) if line.is_ladder else 1
        return math.ceil((top + 1) / n_rows)

    def _cell(self, place: int, line: Line, steps: int, terminal: int | None) -> str:
        points = [steps * own for own in line.points]
        if line.is_ladder:
            said = votes(self.graph, points) if len(points) <= 2 else f"{steps}×"
        else:
            said = f"yes: {votes(self.graph, points)}" if steps else "no"
        rows = sum(n for n, own in zip(self.record.traffic[place], line.steps, strict=True) if own == steps)
        is_taken = self._steps(place) == steps
        return cards.outcome(
            cards.text(said, _QUESTION_WIDTH),
            cards.vote_colour(self.graph, points),
            is_lit=is_taken or not self.walk,
            is_taken=is_taken,
            id=cards.link_id(self.landmarks[place][0], terminal),
            title=count(rows, "training row"),
            port=f"p{steps}",
        )

    def _arrow(self, source: int, target: int, negated: bool) -> str:
        (own, first, *_), (following, *_) = self.landmarks[source], self.landmarks[target]
        is_followed = following in self.passed if negated else bool(self._steps(source))
        style = cards.attributes(
            id=f"n{following}~{source}" if negated else f"{cards.link_id(own, first)}~{target}",
            arrowsize=0.55,
            style="dashed" if negated else "solid",
            color=cards.arrow_colour(is_followed, self.walk is not None),
        )
        return f"  n{own}:p{int(not negated)}:s -> n{following}:n {style}"
