"""Any graph as a table of links, walked by a recursive query.

A row's answers to all questions make one string, and rows with the same string share a walk. Nodes are codes
such as '#07': a walk's `todo` holds the current node and the roots to come, `seen` those behind it.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from dgp.data.columns import Scalar
from dgp.data.questions import Question
from dgp.export.source import plain_labels
from dgp.export.sql.dialects import Dialect, Sql, chain
from dgp.export.sql.terms import MAX_EXPONENT, by_branch
from dgp.graph.nodes import Graph, Test

_JOIN = """
LEFT JOIN (
  WITH RECURSIVE {own}links (node, place, answer, link, vote, {point_names}) AS MATERIALIZED (VALUES
    {links}
  ),
  {own}walks (answers, todo, seen, votes, {scores}) AS (
    SELECT answers, CAST('{roots}' AS TEXT), CAST('' AS TEXT), 0, {base}
    FROM (SELECT DISTINCT {answers} AS answers FROM {source}) AS asked
    UNION ALL
    SELECT w.answers,
      CASE WHEN replace(w.seen || k.node, k.link, '') <> w.seen || k.node THEN '' ELSE k.link END
        || replace(w.todo, k.node, ''),
      w.seen || k.node, w.votes + k.vote, {sums}
    FROM {own}walks AS w JOIN {own}links AS k
      ON k.node = substr(w.todo, 1, {code_length}) AND k.answer = substr(w.answers, k.place, {digits})
    WHERE {going}
  ),
  {own}classes (c) AS (VALUES {classes}),
  {own}scores AS MATERIALIZED (
    SELECT answers, {scores}, max(CASE c {score_of_class} END) AS best,
      max(CASE c {merit_of_class} END) AS chosen
    FROM {own}walks AS w CROSS JOIN {own}classes WHERE NOT ({going}) GROUP BY answers, {scores}
  ),
  {own}odds AS MATERIALIZED (
    SELECT answers, CASE chosen {label_of_merit} END AS label,
      {odds}
    FROM {own}scores
  )
  SELECT o.*, {total} AS total FROM {own}odds AS o
) AS m ON m.answers = {answers}"""


def walked_outputs(dialect: Dialect, graph: Graph, source: str, prefix: str) -> tuple[list[Sql], str]:
    """The prediction and the probabilities, and the FROM clause that they need."""

    def literal(value: Scalar) -> str:
        return dialect.write(dialect.literal(value))

    questions = list(dict.fromkeys(node.question for node in graph.nodes if isinstance(node, Test)))
    digits = len(str(max((question.n_branches for question in questions), default=1) - 1))
    answers = [_answer(dialect, graph, question, digits) for question in questions]
    scale, floor = f"CAST({literal(graph.scale)} AS FLOAT8)", -int(MAX_EXPONENT / graph.scale)

    def each(pattern: str) -> list[str]:
        return [
            pattern.format(i=label, tie=tie, bonus=graph.bonus[label])
            for label, tie in enumerate(graph.tie_offsets)
        ]

    labels = plain_labels(graph)
    lag = f"CASE WHEN s{{i}} - best < {floor} THEN {floor} ELSE s{{i}} - best END"
    join = _JOIN.format(
        own=prefix,
        source=source,
        links=",\n    ".join(f"({', '.join(map(literal, row))})" for row in _links(graph, questions, digits)),
        roots="".join(_code(graph, root) for root in dict.fromkeys(graph.roots)),
        base=", ".join(map(str, graph.base)),
        answers=dialect.write(chain(exp.DPipe, [*answers, dialect.literal(".")])),
        code_length=len(_code(graph, 0)),
        digits=digits,
        going="w.todo <> ''" + (f" AND w.votes < {graph.max_votes}" if graph.max_votes else ""),
        point_names=", ".join(each("p{i}")),
        scores=", ".join(each("s{i}")),
        sums=", ".join(each("w.s{i} + k.p{i}")),
        classes=", ".join(each("({i})")),
        score_of_class=" ".join(each("WHEN {i} THEN s{i}")),
        merit_of_class=" ".join(each("WHEN {i} THEN s{i} + ({bonus})")),
        label_of_merit=" ".join(
            f"WHEN s{at} + ({graph.bonus[at]}) THEN {literal(labels[at])}" for at in graph.preference
        ),
        odds=",\n      ".join(each(f"exp({scale} * {lag} + {{tie:.16e}}) AS e{{i}}")),
        total=dialect.write(chain(exp.Add, list(map(exp.column, each("e{i}"))))),
    )
    return list(map(exp.var, ["m.label", *each("m.e{i} / m.total")])), source + join


def _answer(dialect: Dialect, graph: Graph, question: Question, digits: int) -> Sql:
    codes = [f"{branch:0{digits}}" for branch in range(question.n_branches)]
    return by_branch(dialect, graph.columns[question.column], question, codes)


def _links(graph: Graph, questions: Sequence[Question], digits: int) -> Iterator[tuple[str | int, ...]]:
    """For each link: its node, where to look in the answers and for what, its target, votes and points."""
    places = {question: 1 + digits * place for place, question in enumerate(questions)}
    no_vote = (0,) * (1 + len(graph.classes))
    if not graph.nodes:  # VALUES needs a row
        yield "#", 1, "", "", *no_vote
    for number, node in enumerate(graph.nodes):
        for branch, link in enumerate(node.links):
            source, target = _code(graph, number), _code(graph, link)
            if isinstance(node, Test):
                yield source, places[node.question], f"{branch:0{digits}}", target, *no_vote
            else:  # all answers end in a full stop
                yield source, 1 + digits * len(questions), ".", target, 1, *node.points


def _code(graph: Graph, number: int | None) -> str:
    return "" if number is None else f"#{number:0{len(str(len(graph.nodes)))}}"
