"""A page's lines in words, for the printout, the picture and explanations alike."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

from dgp.data.columns import Column
from dgp.data.levels import sorted_ranges
from dgp.graph.nodes import Graph, Line
from dgp.graph.outline import letters
from dgp.graph.wording import category_name, name, number, predicate, spoken_bound, vote, voted_name

_LONGEST_LIST, _WIDEST_LIST = 8, 56  # categories and characters; more are a named group
_FEW_LEVELS = 3  # are named one by one, though they have an order


def times(steps: int) -> str:
    return {1: "once", 2: "twice"}.get(steps, f"{steps} times")


def either(words: Sequence[str], joint: str = "or") -> str:
    """As in "a, b or c"."""
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else words[0]


def votes(graph: Graph, points: Sequence[int]) -> str:
    """A line's points: one number for two classes, else the classes that it counts for, the most first."""
    if len(points) <= 2 or not any(points):
        return vote(graph, points)
    voted = sorted((label for label, amount in enumerate(points) if amount), key=lambda label: -points[label])
    return ", ".join(f"{voted_name(graph, graph.classes[label])} {points[label]:+}" for label in voted)


def gate(line: Line) -> str:
    """Of which rows a line is asked, as in "line 1 or 2 applies"."""
    first, *more = (str(earlier + 1) for earlier in line.after)
    if not line.negated:
        return f"line {either([first, *more])} applies"
    return (
        f"neither line {first} nor {either(more, 'nor')} applies" if more else f"line {first} does not apply"
    )


def _policy(graph: Graph) -> Iterator[str]:
    steering, scaling, sentences = graph.steering, graph.scaling, []
    if scaling:
        sentences.append(
            f"A total of {number(scaling.points)} is odds of {number(scaling.odds)} to 1 for "
            f"{name(scaling.label)}, and each {number(scaling.double)} points double them."
        )
    for direction, never in ((1, "lowers"), (-1, "raises")):
        sign = direction if graph.counted or graph.is_numeric else -direction
        if names := [name(column) for column, own in steering.monotonic if own == sign]:
            sentences.append(f"By design, more {either(names)} never {never} the total.")
    for title, columns in (("Required", steering.require), ("Left out", steering.exclude)):
        sentences += [f"{title}: {', '.join(map(name, columns))}."] if columns else []
    if given := [name(column) for column, _ in steering.cuts]:
        sentences.append(f"The thresholds of {either(given, 'and')} were chosen from a given list.")
    yield from [" ".join(sentences)] * bool(sentences)


class Phrases:
    """Each line's `texts`, and the `notes` that those rely on. `traffic` tells where training had gaps."""

    def __init__(self, graph: Graph, traffic: Sequence[Sequence[int]]) -> None:
        self.graph, self.lines = graph, graph.lines or ()
        self._had_gaps = [
            rows[line.question.missing] > 0 for line, rows in zip(self.lines, traffic, strict=True)
        ]
        self._groups: dict[str, str] = {}
        self._levels: dict[str, str] = {}
        self._letters = letters()
        self._is_written = False
        self.texts = [self._text(place) for place in range(len(self.lines))]
        self._is_written = True  # an outcome may now name only the groups that the page spells out

    @property
    def notes(self) -> list[str]:
        """The named groups, the order of levels, what missing values do, and what the analyst laid down."""
        groups = [f"Group {letter}: {members}." for members, letter in self._groups.items()]
        return [
            *[" ".join(groups)] * bool(groups),
            *self._levels.values(),
            self._footnote(),
            *_policy(self.graph),
        ]

    def outcome(self, place: int, branch: int) -> str:
        """What is true of a row that takes this branch of a line."""
        line = self.lines[place]
        steps, subject = line.steps[branch], name(self._column(line).name)
        if line.is_ladder:
            rungs = self._even_rungs(line)
            if branch == line.question.missing:
                return f"{subject} is missing"
            if not rungs:
                return f"{subject} {self._predicate(line, steps)}"
            return f"{subject}: {steps} of {max(line.steps)} steps, one for each {rungs}"
        if branch == line.question.missing:
            return f"{subject} is missing"
        if steps or not (others := self._predicate(line, 0)):
            return self.texts[place].removesuffix(" (or missing)")
        return f"{subject} {others}"

    def _column(self, line: Line) -> Column:
        return self.graph.columns[line.question.column]

    def _text(self, place: int) -> str:
        line = self.lines[place]
        subject, if_missing = name(self._column(line).name), line.steps[line.question.missing]
        says_missing = if_missing and self._had_gaps[place]
        if line.is_ladder:
            gaps = f" ({self._amount(line, if_missing)} if missing)" if says_missing else ""
            return f"{subject}: {self._ladder(line)}{gaps}"
        if not (said := self._predicate(line, 1)):
            return f"{subject} is missing"
        return f"{subject} {said}" + " (or missing)" * says_missing

    def _ladder(self, line: Line) -> str:
        top = max(line.steps)
        if not (rungs := self._even_rungs(line)):
            return "; ".join(self._rungs(line))
        if len(line.points) > 2:
            return f"each {rungs}, up to {top} times"
        return f"{self._amount(line, 1)} for each {rungs}, up to {top} times"

    def _amount(self, line: Line, steps: int) -> str:
        """What so many steps count: of two classes their points, and else how often the line's points."""
        return (
            vote(self.graph, [steps * amount for amount in line.points])
            if len(line.points) <= 2
            else times(steps)
        )

    def _footnote(self) -> str:
        is_binary = len(self.graph.classes) <= 2
        counted = [
            f"{place + 1}"
            + (f" ({self._amount(line, steps)})" if is_binary else f" (×{steps})") * line.is_ladder
            for place, line in enumerate(self.lines)
            if (steps := line.steps[line.question.missing])
            and not self._had_gaps[place]
            and line.question.otherwise
        ]
        listed = (
            f"lines {either(counted, 'and')} count" if len(counted) > 1 else f"line {''.join(counted)} counts"
        )
        exceptions = f"; but {listed} even then" if counted else ""
        unless = " unless it says otherwise" * any("missing" in text for text in self.texts)
        return f"Skip a line whose value is missing{unless}{exceptions}."

    def _predicate(self, line: Line, steps: int) -> str:
        """Which values count so many steps, missing ones aside; empty where none does."""
        column, question = self._column(line), line.question
        branches = [branch for branch in range(question.otherwise + 1) if line.steps[branch] == steps]
        if not question.groups or len(branches) in (0, question.otherwise + 1):
            return predicate(column, question, branches, strict=True)
        is_negated = question.otherwise in branches
        listed = sorted(
            member
            for branch, group in enumerate(question.groups)
            if (branch in branches) != is_negated
            for member in group
        )
        if is_negated and len(column.categories) == 2 and len(listed) == 1 and not steps:
            listed, is_negated = [1 - listed[0]], False
        members = self._members(column, listed, _WIDEST_LIST // max(line.steps))
        members = f"in {members}" if members.removeprefix("group ") in self._groups.values() else members
        return f"is not {members}" if is_negated else f"is {members}"

    def _members(self, column: Column, places: Sequence[int], width: int) -> str:
        """Some of a column's categories: by name, as a stretch of its levels, or as a named group."""
        categories = column.categories
        names = [category_name(column, categories[at]) for at in places]
        is_stretch = column.ordered and len(places) == places[-1] + 1 - places[0]
        if is_stretch and len(places) > _FEW_LEVELS and (places[0] == 0 or places[-1] == len(categories) - 1):
            self._note_levels(column)
            return f"{names[-1]} or below" if places[0] == 0 else f"{names[0]} or above"
        if len(names) == 1 or (len(names) <= _LONGEST_LIST and len(either(names)) <= width):
            return either(names)
        if (members := ", ".join(names)) not in self._groups:
            if self._is_written:
                return either(names) if len(names) <= _LONGEST_LIST else "one that the line names"
            self._groups[members] = next(self._letters)
        return f"group {self._groups[members]}"

    def _note_levels(self, column: Column) -> None:
        categories = column.categories
        speak_for_themselves = [span.text for span in sorted_ranges(categories)] == list(categories)
        if not speak_for_themselves:
            levels = ", ".join(map(name, categories))
            self._levels[column.name] = f"The levels of {name(column.name)}, from the lowest: {levels}."

    def _rungs(self, line: Line) -> Iterator[str]:
        for steps in range(1, max(line.steps) + 1):
            if said := self._predicate(line, steps):
                yield f"{self._amount(line, steps)} for {re.sub('^is (in (?=group))?', '', said)}"

    def _even_rungs(self, line: Line) -> str | None:
        """A ladder's steps, as in "full 20 below 170", if they are even and go one way."""
        column, question, top = self._column(line), line.question, max(line.steps)
        if column.kind == "number":
            steps, edges = line.steps[: question.otherwise + 1], [spoken_bound(cut) for cut in question.cuts]
            upward = steps[0] == 0
            if any(is_strict != upward for _, is_strict in edges):
                return None
            marks = [Decimal(repr(edge)) for edge, _ in edges]
        elif (
            column.ordered
            and sum(map(len, question.groups)) > _FEW_LEVELS
            and not line.steps[question.otherwise]
        ):
            by_level = [line.steps[question.branch(level)] for level in range(len(column.categories))]
            upward = by_level[0] == 0
            changes = [level for level in range(1, len(by_level)) if by_level[level] != by_level[level - 1]]
            steps, marks = (
                (by_level[0], *(by_level[at] for at in changes)),
                [Decimal(at - (not upward)) for at in changes],
            )
        else:
            return None
        strides = {high - low for low, high in pairwise(marks)}
        if len(strides) != 1 or list(steps) != sorted(range(top + 1), reverse=not upward):
            return None
        stride, side = strides.pop(), "above" if upward else "below"
        origin = marks[0] - stride if upward else marks[-1] + stride
        if column.kind == "number":
            return f"full {'unit' if stride == 1 else number(float(stride))} {side} {number(float(origin))}"
        if not 0 <= origin < len(column.categories):
            return None
        self._note_levels(column)
        step = "level" if stride == 1 else f"full {stride} levels"
        return f"{step} {side} {name(column.categories[int(origin)])}"
