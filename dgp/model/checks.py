"""What a model from a file must satisfy, beyond its fields' types. Each check may rely on those before it."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from dgp.data.columns import Column, Scalar, as_text
from dgp.data.deciding import MOST_ODDS
from dgp.data.derived import PARTS
from dgp.data.questions import Question
from dgp.data.scorer import Scorer
from dgp.data.target import MAX_SCALE, MIN_SCALE, Classes, Number, Tariff
from dgp.graph.nodes import Graph, Terminal
from dgp.scorecard.card import MAX_POINTS, MAX_START, Scorecard
from dgp.validation.record import Record
from dgp.validation.results import GRAPH

MAX_CLASSES, MAX_NODES, MAX_TESTS, MAX_BRANCHES = 1000, 30_000, 100_000, 1000
MAX_CARD_TESTS, MAX_CONDITIONS = 5000, 64
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_LARGEST = 1e150

Checks = Iterator[tuple[Any, str]]  # what must hold, and the fault if it does not


def check(scorer: Scorer, record: Record) -> None:
    """Raise a ValueError that names the first fault."""
    require(column_checks(scorer.inputs, scorer.columns))
    require(
        _class_checks(scorer.target) if isinstance(scorer.target, Classes) else _number_checks(scorer.target)
    )
    require(_card_checks(scorer) if isinstance(scorer, Scorecard) else _graph_checks(scorer))
    require(_record_checks(scorer, record))


def require(checks: Checks) -> None:
    for holds, fault in checks:
        if not holds:
            raise ValueError(fault)


def column_checks(inputs: Sequence[str], columns: Sequence[Column]) -> Checks:
    names = {column.name for column in columns}
    yield len(set(inputs)) == len(inputs), "an input is named twice"
    yield len(names) == len(columns), "a column is named twice"
    yield {column.source.name for column in columns} <= set(inputs), "a column is not among its inputs"
    for column in columns:
        part = column.derivation and column.derivation[1]
        yield (
            not part or (part in PARTS and column == column.source.derived(part)),
            f"column {column.name!r} is no part of a date",
        )
        fitting = _are_values(column.categories) if column.kind == "category" else not column.categories
        yield fitting, f"column {column.name!r} has categories that repeat or do not fit its kind"
        yield (
            len(column.words) in (0, 2),
            f"column {column.name!r} does not have one word for no and one for yes",
        )


def question_checks(
    question: Question, columns: Sequence[Column], what: str, *by_branch: Sequence[Any]
) -> Checks:
    yield 0 <= question.column < len(columns), f"{what} tests a column that is not listed"
    yield (
        _can_ask(question, columns[question.column]),
        f"{what} has cuts or groups that do not fit its column",
    )
    yield 0 <= question.missing <= question.n_present <= MAX_BRANCHES, f"{what} has a branch that cannot be"
    yield all(len(part) == question.n_branches for part in by_branch), f"{what} lacks an entry for a branch"


def _can_ask(question: Question, column: Column) -> bool:
    cuts, groups = question.cuts, question.groups
    if column.kind == "category":
        members = [place for group in groups for place in group]
        are_known = all(0 <= place < len(column.categories) for place in members)
        are_filled = all(group or at == question.unlisted for at, group in enumerate(groups))
        is_whole = are_filled and question.unlisted in (None, *range(len(groups)))
        return not cuts and are_known and is_whole and len(set(members)) == len(members)
    low, high = (-math.inf, math.inf) if column.kind == "number" else (_YEAR_1 - 2, _YEAR_10000 - 1)
    return not groups and question.unlisted is None and all(a < b for a, b in pairwise([low, *cuts, high]))


def _are_values(values: Sequence[Any]) -> bool:
    kinds = {float if type(value) is int else type(value) for value in values}
    are_plain = all(
        isinstance(value, Scalar) and (type(value) is not float or math.isfinite(value)) for value in values
    )
    return len(kinds) <= 1 and are_plain and len(set(map(as_text, values))) == len(values)


def _are_whole(numbers: Sequence[Any], low: float = 0, high: float = 2**53) -> bool:
    return all(type(number) is int and low <= number <= high for number in numbers)


def _are_modest(numbers: Sequence[float], low: float = -_LARGEST, high: float = _LARGEST) -> bool:
    return all(low <= number <= high for number in numbers)


def _class_checks(target: Classes) -> Checks:
    n_classes, scaling, decision = len(target.labels), target.scaling, target.decision
    yield (
        2 <= n_classes <= MAX_CLASSES and _are_values(target.labels),
        "its classes are not distinct values of one type",
    )
    per_class = (target.frequencies, target.intercepts or target.labels)
    yield (
        all(len(part) == n_classes for part in per_class),
        "its frequencies or intercepts do not fit its classes",
    )
    yield (
        target.ranks is None or sorted(target.ranks) == list(range(n_classes)),
        "its ranks do not fit its classes",
    )
    yield (
        _are_modest(target.frequencies, 0) and _are_modest(target.intercepts, -MAX_START, MAX_START),
        "its frequencies or intercepts are impossible",
    )
    yield MIN_SCALE <= target.scale <= MAX_SCALE, "its scale does not suit classes"
    if scaling:
        yield (
            n_classes == 2 and target.ranks and scaling.label == target.labels[target.counted],
            "its scaling is for no class",
        )
        yield (
            _are_modest((abs(scaling.points) + 1, scaling.odds, scaling.double), 1 / _LARGEST),
            "its scaling is impossible",
        )
    if decision:
        weights = decision.weights
        yield (
            len(weights) == n_classes and all(0 < weight < math.inf for weight in weights),
            "its decision lacks a weight",
        )
        yield max(weights) <= min(weights) * math.exp(MOST_ODDS + 1), "its decision's weights differ too much"
        yield not decision.recall or 0 <= decision.recall[0] < n_classes, "its decision names no class"


def _number_checks(target: Any) -> Checks:
    yield _are_modest([target.unit], 1 / _LARGEST), "its unit is impossible"


def _graph_checks(graph: Any) -> Checks:
    assert isinstance(graph, Graph)
    n_nodes, n_classes = len(graph.nodes), len(graph.target.labels)
    yield max(n_nodes, len(graph.roots)) <= MAX_NODES, f"it has more than the limit of {MAX_NODES:,} nodes"
    yield (
        sum(len(node.links) - 1 for node in graph.nodes) <= MAX_TESTS,
        f"it has more than the limit of {MAX_TESTS:,} tests",
    )
    yield graph.max_votes is None or 1 <= graph.max_votes <= MAX_NODES, "its cap on votes is impossible"
    yield (
        len(graph.start) == n_classes
        and _are_whole(graph.start, -MAX_POINTS, MAX_POINTS)
        and not graph.target.ranks,
        "its start does not fit its classes",
    )
    yield _are_whole(graph.roots, 0, n_nodes - 1), "a root is not one of its nodes"
    for number, (node, rows) in enumerate(zip(graph.nodes, graph.traffic, strict=True)):
        what = f"node {number}"
        yield all(link is None or 0 <= link < n_nodes for link in node.links), f"{what} links to no node"
        yield len(rows) == len(node.links) and _are_whole(rows), f"{what} lacks a count of rows"
        if isinstance(node, Terminal):
            yield (
                len(node.points) == n_classes and _are_whole(node.points, -MAX_POINTS, MAX_POINTS),
                f"{what} does not have points for each class",
            )
        else:
            yield len(node.next) > 1 and node.question.unlisted is None, f"{what} asks nothing"
            yield from question_checks(node.question, graph.columns, what, node.next)


def _card_checks(card: Scorecard) -> Checks:
    target, n_totals = card.target, len(card.target.point_titles)

    def are_points(points: Sequence[Any], most: int) -> bool:
        are_factors = isinstance(target, Tariff)
        return len(points) == n_totals and (
            _are_modest(points, 1 / _LARGEST) if are_factors else _are_whole(points, -most, most)
        )

    yield card.n_tests <= MAX_CARD_TESTS, f"it has more than the limit of {MAX_CARD_TESTS:,} tests"
    yield (
        are_points(card.start, MAX_START if isinstance(target, Number) else MAX_POINTS),
        "its start does not fit its target",
    )
    n_observed = (0, len(target.labels)) if isinstance(target, Classes) else (0, 1, 2)
    for number, test in enumerate(card.tests, 1):
        what = f"test {number}"
        yield len(test.conditions) <= MAX_CONDITIONS, f"{what} has too many conditions"
        for question in test.questions:
            yield from question_checks(question, card.columns, what)
            is_banded = card.columns[question.column].kind != "category" or question.unlisted is not None
            yield is_banded, f"{what} has no band for unknown categories"
        yield from question_checks(
            test.question, card.columns, what, test.points, test.tallies or test.points
        )
        yield (
            all(
                condition.branches and _are_whole(condition.branches, 0, condition.question.n_branches - 1)
                for condition in test.conditions
            ),
            f"{what} hangs under no band",
        )
        yield (
            all(are_points(band, MAX_START) for band in test.points),
            f"{what} has points that do not fit the target",
        )
        for tally in test.tallies:
            is_counted = (
                _are_whole([tally.rows]) and _are_modest([tally.mass], 0) and _are_modest(tally.observed)
            )
            yield (
                is_counted and len(tally.observed) in n_observed and (tally.mass or not tally.observed),
                f"{what} has impossible figures",
            )
    sizes = [
        max(
            abs(target.linear(amount) if isinstance(target, Tariff) else amount)
            for band in points
            for amount in band
        )
        for points in ([card.start], *(test.points for test in card.tests))
    ]
    yield (
        sum(sizes)
        < (
            math.log(_LARGEST)
            if isinstance(target, Tariff)
            else 2**31 / n_observed[-1] * (1 + isinstance(target, Number))
        ),
        "its totals could overflow",
    )


def _record_checks(scorer: Scorer, record: Record) -> Checks:
    n_classes, n_columns = len(getattr(scorer.target, "labels", ())), len(scorer.columns)
    yield (
        _are_whole([record.n_rows])
        and len(record.importances) == n_columns
        and _are_modest(record.importances, 0),
        "its record does not fit its columns",
    )
    yield (
        len(record.confusion) == n_classes
        and all(len(row) == n_classes and _are_whole(row) for row in record.confusion),
        "its confusion matrix does not fit its classes",
    )
    yield (
        all(n_classes == 2 and len(row) == 3 and _are_whole(row, -(2**53)) for row in record.leads),
        "its leads do not fit its classes",
    )
    yield (
        len({len(values) for values in record.history.values()}) <= 1,
        "its history's fields differ in length",
    )
    yield (
        record.class_weight in (None, "balanced") or len(record.class_weight or ()) == n_classes,
        "its class weights do not fit its classes",
    )
    are_whole = all(
        len(profile.rows) == profile.n_bands and _are_whole(profile.rows) for profile in record.profiles
    )
    yield len(record.profiles) in (0, n_columns) and are_whole, "its profiles do not fit its columns"
    yield (
        not record.spread
        or (len(record.spread.rows) == record.spread.n_bands and _are_whole(record.spread.rows)),
        "its totals' spread is not whole",
    )
    if errors := record.errors:
        yield not n_classes and len(errors.intervals) == len(errors.edges) + 1, "it lacks an interval"
        tests = getattr(scorer, "tests", ())
        yield (
            all(
                0 <= test < len(tests) and 0 <= band < tests[test].n_bands
                for test, band, _ in errors.widenings
            ),
            "an interval is for no band",
        )
    if found := record.validation:
        widths = ((found.confusion, n_classes), (found.calibration, 3), (found.roc, 2), (found.cutoffs, 4))
        yield (
            {GRAPH in trial.figures for trial in found.trials} == {True}
            and found.label in (None, *range(n_classes))
            and len(found.confusion) in (0, n_classes)
            and all(len(row) == width for table, width in widths for row in table),
            "its held-out figures are not whole",
        )
