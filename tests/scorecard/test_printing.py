"""The printout, read by someone who knows nothing else of the model."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgp
from dgp.data.columns import Column
from tests.awkward import as_model, as_table, edge_rows
from tests.strategies import mixed_table, random_card, seeds

COLUMNS = (Column("a", "number"), Column("b", "number"), Column("c", "category", tuple("pqrstu")))
CUTS = (-1.5, math.nextafter(2, 0), math.nextafter(30, 0))
VALUES = {"a": [-2, 0, 5, 40], "b": [-2, 0, 5, 40], "c": list("pqrstu")}


def is_within(text, value):
    if isinstance(value, str):
        return (value in re.findall(r"\w+", text)) != text.startswith("not ")

    def holds(part):
        if found := re.fullmatch(r"(\S+) or (more|less)", part):
            return value >= float(found[1]) if found[2] == "more" else value <= float(found[1])
        low, _, high = (
            part.rpartition(" to ") if not part.startswith("above") or " to " in part else (part, "", "")
        )
        is_above = not low or (value > float(low[6:]) if low.startswith("above") else value >= float(low))
        return is_above and (
            not high or (value < float(high[6:]) if high.startswith("below") else value <= float(high))
        )

    return text == "any value" or text == "not missing" or any(map(holds, text.split(", or ")))


def band_of(bands, value):
    named = [
        band
        for band in bands
        if value is not None
        and band not in ("missing", "any other *")
        and is_within(band.removesuffix(" *"), value)
    ]
    return (
        named
        or ["missing"] * (value is None and "missing" in bands)
        or [band for band in bands if band.endswith("*")]
    )[0]


def with_a_pencil(printout, row):
    """The total of a card with one column of points."""
    opening, table, *_ = printout.split("\n\n")
    tests, start = [], re.search(r"Start at (\S+),\s+and", " ".join(opening.split()))
    for part in re.split(r"\n(?=\d)", table)[1:]:
        condition, part = re.fullmatch(r"\d+ +(?:only if (.*?):\n)? *(.*)", part, re.DOTALL).groups()
        bands = re.findall(r"^ +(\S.*?)  +(?:× )?([+-]?[\d,.]+)  +[\d.]+%", " " + part[1:], re.MULTILINE)
        tests.append(
            (
                " ".join((condition or "").split()),
                part[0],
                {band: float(points.replace(",", "")) for band, points in bands},
            )
        )
    total, is_product = float(start[1].replace(",", "")) if start else 0, "multiply" in opening
    for place, (condition, column, bands) in enumerate(tests):
        clauses = re.split(r";? and (?=[abc] is)", condition) if condition else []
        for at, clause in enumerate(clauses):
            above = next(
                own
                for said, name, own in tests[:place]
                if name == clause[0]
                and (re.split(r";? and (?=[abc] is)", said) if said else []) == clauses[:at]
            )
            band, said = band_of(above, row[clause[0]]), clause[5:]
            if band == "missing":
                is_met = said.endswith("missing") and said != "not missing" or "missing or unknown" in said
            else:  # a value of that band stands in for a missing or unknown one
                value = next((own for own in VALUES[clause[0]] if band_of(above, own) == band), "unknown")
                said = said.removesuffix(", or missing").replace("missing or unknown", "unknown")
                is_met = said == "not missing" or (
                    said != "missing"
                    and is_within(said if value == "unknown" else said.removesuffix(", or unknown"), value)
                )
            if not is_met:
                break
        else:
            points = bands[band_of(bands, row[column])]
            total = total * points if is_product else total + points
    return total


@given(seeds, st.sampled_from([(), ("no", "yes")]))
def test_the_printout_and_a_pencil_give_the_models_total(seed, classes):
    model = as_model(random_card(seed, COLUMNS, CUTS, classes, is_tidy=True))
    rows, printout = edge_rows(model.scorer, 25), str(model)
    assert [with_a_pencil(printout, row) for row in rows] == pytest.approx(model.totals(as_table(rows)))


@pytest.mark.parametrize("scaling", [None, (600, 50, 20)])
def test_every_total_can_be_looked_up(scaling):
    frame, labels = mixed_table(0, 3000)
    model = dgp.CompactGraphClassifier(scaling=scaling, random_state=0).fit(frame, labels).model_
    parts = re.findall(r"^total +(.*)\n.*?, % +(.*)", str(model).replace("|", ""), re.MULTILINE)
    cells = [pair for totals, chances in parts for pair in zip(totals.split(), chances.split(), strict=True)]
    for total, chance in zip(model.totals(frame), model.predict_proba(frame)[:, 1], strict=True):
        (said,) = (
            said for span, said in cells if int(span.split("-")[0]) <= total <= int(span.split("-")[-1])
        )
        ends = [float(end) for end in said.replace("<", "0-").replace(">", "100-").split("-")]
        assert min(ends) - 0.5 <= 100 * chance <= max(ends) + 0.5


def test_the_heading_names_the_file_without_its_path(tmp_path):
    frame, labels = mixed_table(0)
    frame.assign(risk=labels).to_csv(tmp_path / "loans.csv", index=False)
    table = dgp.read_table(tmp_path / "loans.csv")
    model = dgp.CompactGraphClassifier(random_state=0).fit(table.drop(columns="risk"), table["risk"]).model_
    assert str(model).startswith("A scorecard for risk, from loans.csv: ")


def test_the_table_counts_each_bands_rows_and_events():
    frame, labels = mixed_table(0, 500)
    model = dgp.CompactGraphClassifier(random_state=0).fit(frame, labels).model_
    values, table = model.scorer.encode(frame)[0], model.to_frame()
    for number, test in enumerate(model.scorer.tests, 1):
        bands = [test.band(row) for row in np.transpose(values)]
        events = (labels == "class 1").groupby(pd.Series(bands))
        assert table[table["test"] == number]["rows"].tolist() == events.size().tolist()
        assert table[table["test"] == number]["rate of class 1"].tolist() == pytest.approx(
            events.mean().tolist()
        )


def test_wide_letters_line_up_as_narrow_ones_of_the_same_width():
    wide = {
        "agexxx": "年齢層",
        "town": "都市",
        "tokyox": "東京都",
        "nara": "奈良",
        "goodxx": "良好だ",
        "poor": "不良",
    }
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"agexxx": rng.integers(18, 80, 400), "town": rng.choice(["tokyox", "nara"], 400)})
    labels = np.where((frame["agexxx"] > 40) & (frame["town"] == "nara"), "goodxx", "poor")

    def printed(model, frame, labels):
        return "\n".join(map(str, [model, model.explain(frame.iloc[0]), model.evaluate(frame, labels)]))

    def widened(text):
        return re.sub("|".join(wide), lambda found: wide[found[0]], text)

    narrow = dgp.CompactGraphClassifier(random_state=0).fit(frame, labels).model_
    card = narrow.scorer
    columns = tuple(
        replace(column, name=wide[column.name], categories=tuple(map(wide.get, column.categories)))
        for column in card.columns
    )
    target = replace(card.target, labels=tuple(map(wide.get, card.target.labels)))
    model = dgp.Model(replace(card, columns=columns, target=target, inputs=("年齢層", "都市")), narrow.record)
    text = printed(model, frame.replace(wide).rename(columns=wide), list(map(wide.get, labels)))
    assert card.n_tests >= 2 and text == widened(printed(narrow, frame, labels))
