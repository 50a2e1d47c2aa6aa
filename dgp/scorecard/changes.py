"""What was changed between two versions of a card, in words."""

from collections.abc import Iterator

from dgp.data.wording import name
from dgp.scorecard.card import Scorecard
from dgp.scorecard.table import bands_of


def _described(card: Scorecard) -> dict[str, tuple[str, dict[str, str]]]:
    """By reason code: a test's title, and the points of each band."""
    found: dict[str, tuple[str, dict[str, str]]] = {}
    for band in bands_of(card):
        code = card.tests[band.test - 1].code
        title = name(band.column) + f" if {band.condition}" * bool(band.condition)
        found.setdefault(code, (title, {}))[1][band.band + " *" * band.is_marked] = card.vote(band.points)
    return found


def changes(old: Scorecard, new: Scorecard) -> Iterator[str]:
    before, after = _described(old), _described(new)
    reasons = {test.code: test.reason for test in old.tests}

    def listed(bands: dict[str, str], others: dict[str, str]) -> str:
        return "; ".join(f"{band} ({points})" for band, points in bands.items() if others.get(band) != points)

    yield from (f"Dropped the test of {title}." for code, (title, _) in before.items() if code not in after)
    for test, (code, (title, bands)) in zip(new.tests, after.items(), strict=True):
        former_title, formers = before.get(code, ("", {}))
        if not formers:
            yield f"Added a test of {title}: {listed(bands, {})}."
            continue
        if former_title != title:
            yield f"The test of {former_title} became one of {title}."
        if formers != bands:
            gone, come = listed(formers, bands) or "nothing", listed(bands, formers) or "nothing"
            yield f"In the test of {title}, {gone} became {come}."
        if test.reason != reasons[code]:
            yield f"The reason for {title} became {test.reason!r}."
    if (start := new.vote(new.start)) != old.vote(old.start):
        yield f"The start went from {old.vote(old.start)} to {start}."
