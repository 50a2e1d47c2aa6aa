"""A graph's totals.

A small graph without cycles or a cap gets a column for each node, which says whether a row passes it. Any
other is a table of links, walked by a recursive query. There a row's answers to all questions make one
string, and rows with the same string share a walk. Nodes are codes such as '#07': a walk's `todo` holds the
current node and the roots to come, and `seen` those behind it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dgp.data.questions import Question
from dgp.export.sql.query import Query, case, chain
from dgp.export.sql.reading import Reader
from dgp.graph.nodes import Graph, Terminal, Test
from dgp.graph.outline import forks, forward_order

_MOST_NODES, _MOST_LEVELS = 400, 24
_JOIN = """
  LEFT JOIN (
    WITH RECURSIVE {own}links (node, place, answer, link, vote, {point_names}) AS MATERIALIZED (VALUES
      {links}
    ),
    {own}walks (answers, todo, seen, votes, {scores}) AS (
      SELECT answers, CAST('{roots}' AS TEXT), CAST('' AS TEXT), 0, {start}
      FROM (SELECT DISTINCT {answers} AS answers FROM {source}) AS asked
      UNION ALL
      SELECT w.answers,
        CASE WHEN replace(w.seen || k.node, k.link, '') <> w.seen || k.node THEN '' ELSE k.link END
          || replace(w.todo, k.node, ''),
        w.seen || k.node, w.votes + k.vote, {sums}
      FROM {own}walks AS w JOIN {own}links AS k
        ON k.node = substr(w.todo, 1, {code_length}) AND k.answer = substr(w.answers, k.place, {digits})
      WHERE {going}
    )
    SELECT DISTINCT answers, {scores} FROM {own}walks AS w WHERE NOT ({going})
  ) AS m ON m.answers = t.{answers}"""


def graph_totals(query: Query, reader: Reader, graph: Graph) -> tuple[list[str], str]:
    """The expressions of the totals, and the join that they need."""
    order = None if graph.max_votes or len(graph.nodes) > _MOST_NODES else forward_order(graph)
    depths: dict[int | None, int] = dict.fromkeys(graph.roots, 0)
    for number in order or ():
        for link in graph.nodes[number].links if number in depths else ():
            depths[link] = max(depths.get(link, 0), depths[number] + 1)
    if order is not None and max(depths.values(), default=0) <= _MOST_LEVELS:
        return _passed(query, reader, graph, depths), ""
    if not query.dialect.is_classic:
        raise ValueError(
            "This graph has cycles or is very large, so its SQL needs SQLite, DuckDB or PostgreSQL."
        )
    return _walked(query, reader, graph)


def _passed(query: Query, reader: Reader, graph: Graph, depths: dict[int | None, int]) -> list[str]:
    ways_in: dict[int | None, list[str]] = defaultdict(list)
    totals = [[str(points)] for points in graph.start]
    for level in sorted(set(depths.values())):
        columns = []
        for number in (node for node, depth in depths.items() if depth == level and node is not None):
            node, passed = graph.nodes[number], query.column(f"node_{number}")
            ways = "1" if number in graph.roots else case([(chain(ways_in[number], "OR"), "1")], "0")
            columns.append(f"{ways} AS {passed}")
            if isinstance(node, Terminal):
                ways_in[node.next].append(f"{passed} = 1")
                for terms, points in zip(totals, node.points, strict=True):
                    terms += [f"{points} * {passed}"] * bool(points)
            else:
                for link, branches in forks(node).items():
                    ways_in[link].append(f"{passed} = 1 AND {reader.takes(node.question, branches)}")
        query.step(f"level_{level}", "whether a row passes each node", columns)
    return [chain(terms, "+") for terms in totals]


def _walked(query: Query, reader: Reader, graph: Graph) -> tuple[list[str], str]:
    questions = list(dict.fromkeys(graph.questions))
    digits = len(str(max((question.n_branches for question in questions), default=1) - 1))

    def answer(question: Question) -> str:
        codes = {branch: f"'{branch:0{digits}}'" for branch in range(question.n_branches)}
        otherwise = codes.pop(question.otherwise)
        return case([(reader.takes(question, [branch]), code) for branch, code in codes.items()], otherwise)

    def each(pattern: str) -> list[str]:
        return [pattern.format(label) for label in range(len(graph.start))]

    answers, stop = query.column("answers"), "CAST('.' AS TEXT)"
    joined = chain([*map(answer, questions), stop], "||")
    query.step("asked", "the branch of each question", [f"{joined} AS {answers}"])
    links = (f"({', '.join(map(query.dialect.literal, row))})" for row in _links(graph, questions, digits))
    join = _JOIN.format(
        own=query.prefix,
        source=query.source,
        links=",\n      ".join(links),
        roots="".join(_code(graph, root) for root in dict.fromkeys(graph.roots)),
        start=", ".join(map(str, graph.start)),
        answers=answers,
        code_length=len(_code(graph, 0)),
        digits=digits,
        going="w.todo <> ''" + (f" AND w.votes < {graph.max_votes}" if graph.max_votes else ""),
        point_names=", ".join(each("p{}")),
        scores=", ".join(each("s{}")),
        sums=", ".join(each("w.s{0} + k.p{0}")),
    )
    return each("m.s{}"), join


def _links(graph: Graph, questions: Sequence[Question], digits: int) -> Iterator[tuple[str | int, ...]]:
    """For each link: its node, where to look in the answers and for what, its target, votes and points."""
    places = {question: 1 + digits * place for place, question in enumerate(questions)}
    no_vote = (0,) * (1 + len(graph.start))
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
