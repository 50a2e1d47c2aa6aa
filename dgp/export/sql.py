"""One SELECT that adds a prediction and probabilities to a table's columns.

A small graph without cycles or a cap becomes plain sums of CASEs. With no portable way to name a part of an
expression, those repeat themselves, so every other graph is a table that a recursive query walks.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from dgp.data.columns import as_text
from dgp.export.conditions import condition, identifier, literal
from dgp.export.source import plain_labels
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.wording import forks

_PLAIN_TESTS, _PLAIN_LENGTH = 64, 100_000  # the most tests and characters of a plain query
_MAX_EXPONENT = 700  # PostgreSQL's exp raises an error where it would overflow or underflow
_NAME_BYTES = 63  # PostgreSQL cuts longer names short


def to_sql(graph: Graph, table: str | Sequence[str]) -> str:
    """The query for a table, which is named as `name`, `schema.name`, or a tuple of such parts."""
    if isinstance(table, str):
        table = table.split(".") if re.fullmatch(r"\w+(\.\w+)+", table) else [table]
    if not table or not all(table):
        raise ValueError("The table's name is empty.")
    source = f"{'.'.join(map(identifier, table))} AS t"
    if not (outputs := _plain_outputs(graph)):
        # The query's own tables must not hide the user's.
        prefix = "own_" if table[-1].lower().startswith("dgp_") else "dgp_"
        outputs, source = _walked_outputs(graph, source, prefix)
    named = [f"{output} AS {name}" for output, name in zip(outputs, _output_names(graph), strict=True)]
    return "SELECT\n  " + ",\n  ".join(["t.*", *named]) + f"\nFROM {source}\n"


def _output_names(graph: Graph) -> list[str]:
    """Names that stay apart from each other and from the inputs, even when cut short and with case ignored."""
    taken, names = {name.lower() for name in graph.inputs}, []
    for wanted in ["prediction", *(f"probability_{as_text(label)}" for label in graph.classes)]:
        for suffix in ["", *(f"_{number}" for number in range(2, len(taken) + 3))]:
            name = wanted.encode()[: _NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix
            if name.lower() not in taken:
                break
        taken.add(name.lower())
        names.append(identifier(name))
    return names


def _choice(graph: Graph, wins: Sequence[str]) -> str:
    """The label of the first class, in the order in which they take ties, whose condition holds."""
    labels = [literal(plain_labels(graph)[label]) for label in graph.preference]
    whens = "".join(f"WHEN {test} THEN {label} " for test, label in zip(wins, labels[:-1], strict=True))
    return f"CASE {whens}ELSE {labels[-1]} END"


def _plain_outputs(graph: Graph) -> list[str] | None:
    """The outputs as expressions of one row, if they are short enough."""
    reach = _reach(graph) if graph.max_votes is None and graph.n_tests <= _PLAIN_TESTS else None
    if reach is None:
        return None
    votes = [(when, node.points) for n, when in reach.items() if isinstance(node := graph.nodes[n], Terminal)]
    widest = sum(max(points) - min(points) for _, points in [("", graph.base), *votes])
    n_classes, order = len(graph.classes), graph.preference
    length = sum(len(when) + 40 for when, _ in [("", ()), *votes]) * n_classes * (n_classes - 1) * 3 // 2
    if length > _PLAIN_LENGTH or widest * graph.scale > _MAX_EXPONENT:
        return None

    def lead(one: int, other: int) -> str:
        terms = [
            f"\n    + CASE WHEN {when} THEN {points[one] - points[other]} ELSE 0 END"
            for when, points in votes
            if points[one] != points[other]
        ]
        return f"({graph.base[one] - graph.base[other]}{''.join(terms)}\n  )"

    def odds(one: int, other: int) -> str:
        tie = float(graph.tie_offsets[one] - graph.tie_offsets[other])
        return f"exp({literal(graph.scale)} * {lead(one, other)} + {tie:.3e})"

    wins = [
        " AND ".join(f"{lead(one, other)} >= 0" for other in order[i + 1 :]) for i, one in enumerate(order)
    ]
    shares = [
        f"1 / (1 + {' + '.join(odds(other, one) for other in order if other != one)})"
        for one in range(n_classes)
    ]
    return [_choice(graph, wins[:-1]), *shares]


def _reach(graph: Graph) -> dict[int, str] | None:
    """For each node, the condition on which a row passes it; None if there is a cycle or one grows too long."""
    links = {n: [link for link in node.links if link is not None] for n, node in enumerate(graph.nodes)}
    try:
        order = [*TopologicalSorter(links).static_order()][::-1]
    except CycleError:
        return None
    ways: dict[int | None, list[str]] = defaultdict(list, {root: ["TRUE"] for root in graph.roots})
    reach = {}
    for number in filter(ways.__contains__, order):
        # With the longest first, brackets nest to the left, which SQLite's parser takes more of.
        node, arrivals = graph.nodes[number], sorted(ways[number], key=len, reverse=True)
        when = arrivals[-1] if len(arrivals) == 1 or "TRUE" in arrivals else f"({' OR '.join(arrivals)})"
        if len(when) > _PLAIN_LENGTH:
            return None
        reach[number] = when
        if isinstance(node, Terminal):
            ways[node.next].append(when)
            continue
        for link, branches in forks(node).items():
            met = condition(graph.columns[node.question.column], node.question, branches)
            ways[link].append(met if when == "TRUE" else f"{when} AND {met}")
    return dict(sorted(reach.items()))


def _walked_outputs(graph: Graph, source: str, prefix: str) -> tuple[list[str], str]:
    """The outputs and their FROM clause. Rows that answer all questions alike share one walk.

    A walk's `todo` lists the nodes still to start from, the current one first, and `seen` those behind it.
    """
    questions = list(dict.fromkeys(node.question for node in graph.nodes if isinstance(node, Test)))
    digits = len(str(max((question.n_branches for question in questions), default=1) - 1))
    places = {question: 1 + digits * place for place, question in enumerate(questions)}
    cases = [
        "CASE "
        + "".join(
            f"WHEN {condition(graph.columns[question.column], question, [branch])} THEN '{branch:0{digits}}' "
            for branch in range(question.n_branches)
            if branch != question.missing
        )
        + f"ELSE '{question.missing:0{digits}}' END"
        for question in questions
    ]
    answers, width = _concatenate([*cases, "'.'"]), len(str(len(graph.nodes))) + 1

    def code(number: int | None) -> str:
        return "" if number is None else f"#{number:0{width - 1}}"

    links, nothing = [], (0,) * len(graph.classes)
    for number, node in enumerate(graph.nodes):
        for branch, link in enumerate(node.links):
            if isinstance(node, Test):
                row = (places[node.question], f"{branch:0{digits}}", code(link), 0, *nothing)
            else:  # every row's answers end in a full stop
                row = (1 + digits * len(questions), ".", code(link), 1, *node.points)
            links.append(f"({', '.join(map(literal, (code(number), *row)))})")
    links = links or [f"('#', 1, '', '', 0, {', '.join(map(str, nothing))})"]

    classes = range(len(graph.classes))

    def each(pattern: str, separator: str = ", ") -> str:
        return separator.join(pattern.format(label) for label in classes)

    going = "w.todo <> ''" + (f" AND w.votes < {graph.max_votes}" if graph.max_votes else "")
    roots = "".join(map(code, dict.fromkeys(graph.roots)))
    scale, floor = literal(graph.scale), -int(_MAX_EXPONENT / graph.scale)
    odds = ",\n      ".join(
        f"exp({scale} * CASE WHEN s{i} - best < {floor} THEN {floor} ELSE s{i} - best END + {tie:.3e}) AS e{i}"
        for i, tie in enumerate(graph.tie_offsets)
    )
    rows = ",\n    ".join(links)
    joined = f"""{source}
LEFT JOIN (
  WITH RECURSIVE {prefix}links (node, place, answer, link, vote, {each("p{}")}) AS MATERIALIZED (VALUES
    {rows}
  ),
  {prefix}walks (answers, todo, seen, votes, {each("s{}")}) AS (
    SELECT answers, CAST('{roots}' AS TEXT), CAST('' AS TEXT), 0, {", ".join(map(str, graph.base))}
    FROM (SELECT DISTINCT {answers} AS answers FROM {source}) AS asked
    UNION ALL
    SELECT w.answers,
      CASE WHEN w.seen || k.node LIKE '%' || k.link || '%' THEN '' ELSE k.link END || replace(w.todo, k.node, ''),
      w.seen || k.node, w.votes + k.vote, {each("w.s{0} + k.p{0}")}
    FROM {prefix}walks AS w JOIN {prefix}links AS k
      ON k.node = substr(w.todo, 1, {width}) AND k.answer = substr(w.answers, k.place, {digits})
    WHERE {going}
  ),
  {prefix}classes (c) AS (VALUES {each("({})")}),
  {prefix}scores AS MATERIALIZED (
    SELECT answers, {each("s{}")}, max(CASE c {each("WHEN {0} THEN s{0}", " ")} END) AS best
    FROM {prefix}walks AS w CROSS JOIN {prefix}classes WHERE NOT ({going}) GROUP BY answers, {each("s{}")}
  ),
  {prefix}odds AS MATERIALIZED (
    SELECT answers, {_choice(graph, [f"s{i} = best" for i in graph.preference[:-1]])} AS label,
      {odds}
    FROM {prefix}scores
  )
  SELECT o.*, {_concatenate([f"e{i}" for i in classes], " + ")} AS total FROM {prefix}odds AS o
) AS m ON m.answers = {answers}"""
    return ["m.label", *(f"m.e{i} / m.total" for i in classes)], joined


def _concatenate(parts: Sequence[str], operator: str = "\n      || ") -> str:
    """A long chain in brackets, because SQLite and DuckDB limit the depth of an expression."""
    while len(parts) > 100:
        parts = [f"({operator.join(parts[start : start + 100])})" for start in range(0, len(parts), 100)]
    return operator.join(parts)
