"""The text from which a person can work out any row's prediction."""

from collections.abc import Iterator

import numpy as np

from dgp.data.scorer import Scorer
from dgp.data.target import Classes
from dgp.data.wording import count, grouped, name, rounded
from dgp.graph.nodes import Graph
from dgp.graph.rules import rules
from dgp.scorecard.bands import describe
from dgp.scorecard.card import Scorecard
from dgp.scorecard.lookup import Lookup, lookup
from dgp.scorecard.printing import lookup_lines, paragraph, sheet_of, table_lines
from dgp.scorecard.table import condition_of
from dgp.validation.intervals import COVERAGE, Errors
from dgp.validation.record import Record


def headline(scorer: Scorer, record: Record) -> str:
    """The model in one sentence."""
    subject = "" if scorer.target.name is None else f" for {name(scorer.target.name)}"
    subject += "" if record.source is None else f", from {name(record.source)}"
    if not scorer.n_tests:
        (outcome,) = scorer.target.predict(np.array([scorer.row_totals([0.0] * len(scorer.columns))]).T)
        said = name(outcome) if isinstance(scorer.target, Classes) else grouped(outcome)
        return f"A constant model{subject}: it predicts {said} for every row"
    size = count(scorer.n_tests, "test")
    if isinstance(scorer, Graph) and scorer.n_idle_tests:
        size += f", and {scorer.n_idle_tests:,} that no training row reaches,"
    return f"A {scorer.kind}{subject}: {size} on {count(len(scorer.sources), 'column')}"


def printout(scorer: Scorer, record: Record) -> str:
    """See `Model.rules`."""
    if not scorer.n_tests:
        return " ".join([f"{headline(scorer, record)}.", *remarks(scorer, record)])
    if isinstance(scorer, Graph):
        return rules(scorer, headline(scorer, record), remarks(scorer, record))
    assert isinstance(scorer, Scorecard)
    sheet, table = sheet_of(scorer, record.n_rows), closing_table(scorer, record)
    notes = [" ".join([scorer.rule(), *remarks(scorer, record)]), *sheet.notes]
    opening = map(str.strip, [*paragraph(f"{headline(scorer, record)}."), *paragraph(sheet.instruction)])
    closing = [*(lookup_lines(table) if table else ()), *(line for note in notes for line in paragraph(note))]
    return "\n".join([*opening, "", *table_lines(sheet), "", *closing])


def _printed_errors(scorer: Scorer, record: Record) -> Errors | None:
    """With an exposure a row's own rate is mostly chance, so the bands' figures speak instead."""
    return None if getattr(scorer.target, "exposure", None) else record.errors


def closing_table(card: Scorecard, record: Record) -> Lookup | None:
    """From totals to probabilities, or from some predictions to the two ends of their intervals."""
    if (errors := _printed_errors(card, record)) is None:
        return lookup(card)
    examples = np.unique(errors.examples or errors.edges or [float(card.target.worth(card.start[0]))])
    pairs = zip(examples, errors.around(examples, card), strict=True)
    cells = [[grouped(example), *map(rounded, ends)] for example, ends in pairs]
    return Lookup(["for a prediction of", f"{COVERAGE:.0%} of true values lie from", "to"], cells)


def remarks(scorer: Scorer, record: Record) -> Iterator[str]:
    """How far off a numeric model is; or a warning, if all training rows get the same label."""
    if (errors := _printed_errors(scorer, record)) and isinstance(scorer, Scorecard):
        rows = "On rows held out" if errors.is_held_out else "Going by its own rows"
        yield f"{rows}, half are within {grouped(errors.typical)}, and R² is {errors.r2:z.2f}."
        for place, band, factor in errors.widenings:
            test = scorer.tests[place]
            said = describe(scorer.column_of(test), test.question, [band], names_missing=False, is_brief=True)
            where = [condition_of(scorer, test), said]
            yield f"Where {' and '.join(filter(None, where))}, the interval is {factor:g} times as wide."
    if record.edits:
        yield f"The card has had {count(len(record.edits), 'change')} since its fit; see the report."
    predicted = np.flatnonzero(np.sum(record.confusion, axis=0))
    if len(predicted) == 1 and record.is_current and scorer.n_tests and isinstance(scorer.target, Classes):
        label = name(scorer.target.labels[predicted[0]])
        yield f"On its training rows the model is constant: it predicts {label} for all of them."
