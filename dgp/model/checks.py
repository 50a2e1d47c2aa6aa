"""What a model from a file must satisfy, beyond its fields' types. Each check may rely on those before it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from dgp.data.columns import Column, Scalar, as_text, derived_by_name
from dgp.data.deciding import MOST_ODDS
from dgp.data.questions import Question
from dgp.data.scorer import Scorer
from dgp.data.target import MAX_CLASSES, MAX_SCALE, MIN_SCALE, Classes, Tariff
from dgp.graph.nodes import Graph, Terminal
from dgp.scorecard.card import MAX_POINTS, MAX_START, Scorecard
from dgp.validation.drift import Profile
from dgp.validation.record import Record
from dgp.validation.results import GRAPH

MAX_NODES, MAX_TESTS, MAX_BRANCHES = 30_000, 100_000, 1000
MAX_CARD_TESTS, MAX_CONDITIONS = 5000, 64
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_LARGEST = 1e150

Checks = Iterator[tuple[Any, str]]  # what must hold, and the fault if it does not


def check(scorer: Scorer, record: Record) -> None:
    """Raise a ValueError that names the first fault."""
    require(column_checks(scorer.inputs, scorer.columns))
    target = scorer.target
    require(_class_checks(target) if isinstance(target, Classes) else _number_checks(target))
    require(_card_checks(scorer) if isinstance(scorer, Scorecard) else _graph_checks(scorer))
    require(_record_checks(scorer, record))


def require(checks: Checks) -> None:
    for holds, fault in checks:
        if not holds:
            raise ValueError(fault)


def column_checks(inputs: Sequence[str], columns: Sequence[Column]) -> Checks:
    yield len(set(inputs)) == len(inputs), "an input is named twice"
    yield len({column.name for column in columns}) == len(columns), "a column is named twice"
    sources = {source for column in columns for source in column.sources}
    yield {source.name for source in sources} <= set(inputs), "a column is not among its inputs"
    ways = {(source.name, source.kind, source.reading) for source in sources}
    yield len(ways) == len({source.name for source in sources}), "an input is read in two ways"
    for column in (*columns, *sources):
        what = f"column {column.name!r}"
        if column.derivation or column.inputs:
            kinds = [Column(source.name, source.kind) for source in column.inputs]
            is_known = replace(column, inputs=tuple(kinds)) == derived_by_name(column.name)
            yield is_known and column not in sources, f"{what} is not derived as its name says"
        fitting = _are_values(column.categories) if column.kind == "category" else not column.categories
        yield fitting, f"{what} has categories that repeat or do not fit its kind"
        yield len(column.words) in (0, 2), f"{what} does not have one word for no and one for yes"


def question_checks(
    question: Question, columns: Sequence[Column], what: str, *by_branch: Sequence[Any]
) -> Checks:
    yield 0 <= question.column < len(columns), f"{what} tests a column that is not listed"
    is_fitting = _can_ask(question, columns[question.column])
    yield is_fitting, f"{what} has cuts or groups that do not fit its column"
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


def _is_table(rows: Sequence[Sequence[Any]], width: int) -> bool:
    return all(len(row) == width for row in rows)


def _is_profile(profile: Profile) -> bool:
    return len(profile.rows) == profile.n_bands and _are_whole(profile.rows)


def _class_checks(target: Classes) -> Checks:
    n_classes, frequencies, intercepts = len(target.labels), target.frequencies, target.intercepts
    are_classes = 2 <= n_classes <= MAX_CLASSES and _are_values(target.labels)
    yield are_classes, "its classes are not distinct values of one type"
    are_by_class = len(frequencies) == n_classes and len(intercepts) in (0, n_classes)
    yield are_by_class, "its frequencies or intercepts do not fit its classes"
    are_possible = _are_modest(frequencies, 0) and _are_modest(intercepts, -MAX_START, MAX_START)
    yield are_possible, "its frequencies or intercepts are impossible"
    are_ranks = target.ranks is None or sorted(target.ranks) == list(range(n_classes))
    yield are_ranks, "its ranks do not fit its classes"
    yield MIN_SCALE <= target.scale <= MAX_SCALE, "its scale does not suit classes"
    if scaling := target.scaling:
        is_for_counted = n_classes == 2 and target.ranks and scaling.label == target.labels[target.counted]
        yield is_for_counted, "its scaling is for no class"
        numbers = abs(scaling.points) + 1, scaling.odds, scaling.double
        yield _are_modest(numbers, 1 / _LARGEST), "its scaling is impossible"
    if decision := target.decision:
        weights = decision.weights
        yield (
            len(weights) == n_classes and 0 < min(weights) <= max(weights) < math.inf,
            "its decision lacks a weight",
        )
        yield max(weights) <= min(weights) * math.exp(MOST_ODDS + 1), "its decision's weights differ too much"
        yield not decision.recall or 0 <= decision.recall[0] < n_classes, "its decision names no class"


def _number_checks(target: Any) -> Checks:
    yield _are_modest([target.unit], 1 / _LARGEST), "its unit is impossible"


def _graph_checks(graph: Any) -> Checks:
    assert isinstance(graph, Graph)
    n_nodes, n_classes = len(graph.nodes), len(graph.target.labels)

    def are_votes(points: Sequence[Any]) -> bool:
        return len(points) == n_classes and _are_whole(points, -MAX_POINTS, MAX_POINTS)

    yield max(n_nodes, len(graph.roots)) <= MAX_NODES, f"it has more than the limit of {MAX_NODES:,} nodes"
    n_tests = sum(len(node.links) - 1 for node in graph.nodes)
    yield n_tests <= MAX_TESTS, f"it has more than the limit of {MAX_TESTS:,} tests"
    yield graph.max_votes is None or 1 <= graph.max_votes <= MAX_NODES, "its cap on votes is impossible"
    yield are_votes(graph.start) and not graph.target.ranks, "its start does not fit its classes"
    yield _are_whole(graph.roots, 0, n_nodes - 1), "a root is not one of its nodes"
    for number, (node, rows) in enumerate(zip(graph.nodes, graph.traffic, strict=True)):
        what = f"node {number}"
        yield all(link is None or 0 <= link < n_nodes for link in node.links), f"{what} links to no node"
        yield len(rows) == len(node.links) and _are_whole(rows), f"{what} lacks a count of rows"
        if isinstance(node, Terminal):
            yield are_votes(node.points), f"{what} does not have points for each class"
        else:
            yield len(node.next) > 1 and node.question.unlisted is None, f"{what} asks nothing"
            yield from question_checks(node.question, graph.columns, what, node.next)


def _card_checks(card: Scorecard) -> Checks:
    target, are_factors = card.target, isinstance(card.target, Tariff)
    n_classes = len(getattr(target, "labels", ()))

    def are_points(points: Sequence[Any], most: int = MAX_START) -> bool:
        are_possible = _are_modest(points, 1 / _LARGEST) if are_factors else _are_whole(points, -most, most)
        return are_possible and len(points) == len(target.point_titles)

    yield card.n_tests <= MAX_CARD_TESTS, f"it has more than the limit of {MAX_CARD_TESTS:,} tests"
    yield are_points(card.start, MAX_POINTS if n_classes else MAX_START), "its start does not fit its target"
    for number, test in enumerate(card.tests, 1):
        what = f"test {number}"
        yield len(test.conditions) <= MAX_CONDITIONS, f"{what} has too many conditions"
        for question in test.questions:
            yield from question_checks(question, card.columns, what)
            is_banded = card.columns[question.column].kind != "category" or question.unlisted is not None
            yield is_banded, f"{what} has no band for unknown categories"
        for condition in test.conditions:
            are_bands = _are_whole(condition.branches, 0, condition.question.n_branches - 1)
            yield condition.branches and are_bands, f"{what} hangs under no band"
        n_entries = {len(test.points), len(test.tallies or test.points)}
        yield n_entries == {test.question.n_branches}, f"{what} lacks an entry for a branch"
        yield all(map(are_points, test.points)), f"{what} has points that do not fit the target"
        for tally in test.tallies:
            is_counted = (
                _are_whole([tally.rows]) and _are_modest([tally.mass], 0) and _are_modest(tally.observed)
            )
            is_observed = tally.mass and len(tally.observed) in ([n_classes] if n_classes else [1, 2])
            yield is_counted and (is_observed or not tally.observed), f"{what} has impossible figures"
    tables = [np.array(points, float) for points in (card.start, *(test.points for test in card.tests))]
    reach = sum(np.abs(np.log(table) if are_factors else table).max() for table in tables)
    most = math.log(_LARGEST) if are_factors else 2**31 / (n_classes or 1)
    yield reach < most, "its totals could overflow"


def _record_checks(scorer: Scorer, record: Record) -> Checks:
    n_classes, n_columns = len(getattr(scorer.target, "labels", ())), len(scorer.columns)
    are_shares = len(record.importances) == n_columns and _are_modest(record.importances, 0)
    yield _are_whole([record.n_rows]) and are_shares, "its record does not fit its columns"
    is_square = len(record.confusion) == n_classes and _is_table(record.confusion, n_classes)
    yield (
        is_square and all(map(_are_whole, record.confusion)),
        "its confusion matrix does not fit its classes",
    )
    are_leads = _is_table(record.leads, 3) and all(_are_whole(row, -(2**53)) for row in record.leads)
    yield are_leads and (n_classes == 2 or not record.leads), "its leads do not fit its classes"
    yield len(set(map(len, record.history.values()))) <= 1, "its history's fields differ in length"
    are_weights = record.class_weight in (None, "balanced") or len(record.class_weight or ()) == n_classes
    yield are_weights, "its class weights do not fit its classes"
    are_profiles = len(record.profiles) in (0, n_columns) and all(map(_is_profile, record.profiles))
    yield are_profiles, "its profiles do not fit its columns"
    yield not record.spread or _is_profile(record.spread), "its totals' spread is not whole"
    if errors := record.errors:
        yield not n_classes and len(errors.intervals) == len(errors.edges) + 1, "it lacks an interval"
        tests = getattr(scorer, "tests", ())
        for test, band, _ in errors.widenings:
            yield 0 <= test < len(tests) and 0 <= band < tests[test].n_bands, "an interval is for no band"
    if found := record.validation:
        tables = found.confusion, found.calibration, found.roc, found.cutoffs
        widths = n_classes, 3, 2, 4
        are_tables = len(found.confusion) in (0, n_classes) and all(
            map(_is_table, tables, widths, strict=True)
        )
        are_trials = found.trials and all(GRAPH in trial.figures for trial in found.trials)
        is_labelled = found.label in (None, *range(n_classes))
        yield are_tables and are_trials and is_labelled, "its held-out figures are not whole"
