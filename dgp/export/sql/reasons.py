"""A row's main reasons. Each test's cost becomes a unique key, and the largest keys are picked."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dgp.export.sql.query import Query, case, packed
from dgp.scorecard.reasons import THOUSANDTHS, Reasons


def add_reasons(query: Query, reasons: Reasons, bands: Sequence[str], total: str, by_prediction: Any) -> None:
    """`bands` are the columns with each test's band, from 1. A row whose `total` is NULL gets no reasons."""
    dialect, card, room = query.dialect, reasons.card, 10 ** len(str(len(bands)))

    def towards(result: Callable[[int, int], str], place: int) -> str:
        if reasons.label is not None:
            return result(place, reasons.label)
        return by_prediction([result(place, label) for label in range(len(reasons.costs[place]))])

    def key(place: int, label: int) -> str:
        costs = enumerate(reasons.costs[place][label].tolist(), 1)
        whens = [(str(band), str(cost * room + room - 1 - place)) for band, cost in costs if cost > 0]
        return case(whens, "0", bands[place])

    def text(place: int, label: int) -> str:
        return dialect.literal(reasons.text(place, label) if reasons.costs[place][label].max() > 0 else "")

    keys = [query.column(f"cost_{place + 1}") for place in range(len(bands))]
    remark = "each cost in thousandths, and then digits that break ties"
    query.step("costs", remark, [f"{towards(key, place)} AS {column}" for place, column in enumerate(keys)])
    former = None
    for rank in range(1, reasons.n + 1):
        rivals = [case([(f"{column} < {former}", column)], "0") for column in keys] if former else keys
        largest, former = f"nullif({dialect.largest(rivals or ['0'])}, 0)", query.column(f"reason_{rank}")
        query.step(f"rank_{rank}", "", [f"{case([(f'{total} IS NOT NULL', largest)])} AS {former}"])
        texts = [towards(text, place) for place in range(len(keys))]
        for ending, results in (("", texts), ("_code", [dialect.literal(test.code) for test in card.tests])):
            whens = [f"WHEN {column} THEN {result}" for column, result in zip(keys, results, strict=True)]
            chosen = packed([f"CASE {former}", *whens, "END"], "", "\n    ") if whens else "NULL"
            query.output(f"reason_{rank}{ending}", chosen)
        cost = f"floor({dialect.real(former)} / {room})"
        if card.target.combine is np.multiply:
            size = f"exp({cost} / {THOUSANDTHS * (-1 if reasons.label else 1)})"
        else:
            times, over = getattr(card.target, "ratio", (1.0, 1.0))
            unit = f" * {dialect.literal(times)} / {dialect.literal(over)}" if times != over else ""
            size = f"{cost}{unit} / {THOUSANDTHS}"
        query.output(f"reason_{rank}_points", size)
