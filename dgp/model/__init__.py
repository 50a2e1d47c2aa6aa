"""The public model: what the estimators freeze into."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.data import deciding
from dgp.data.atomic import write_atomically
from dgp.data.columns import Column
from dgp.data.extras import pd
from dgp.data.scorer import Scorer
from dgp.export import export
from dgp.model import file
from dgp.scorecard.card import Scorecard
from dgp.scorecard.reasons import Reasons
from dgp.scorecard.table import to_frame
from dgp.text.explanation import Explanation, explain
from dgp.text.printout import headline, printout
from dgp.validation.drift import Drift
from dgp.validation.record import Record, recounted
from dgp.validation.results import Validation

if TYPE_CHECKING:
    from dgp.plot.picture import Picture
    from dgp.validation.evaluation import Evaluation

Path = str | os.PathLike[str]


class Model:
    """A frozen scorecard or decision graph. It predicts, explains, draws, saves and exports itself.

    Rows come as a DataFrame, a dict or a list of dicts, matched by column name, or as an array with the
    training table's columns in order.
    """

    def __init__(self, scorer: Scorer, record: Record) -> None:
        self.scorer = scorer
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.scorer, self.record)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.scorer == other.scorer

    def __hash__(self) -> int:
        return hash(self.scorer)

    def __repr__(self) -> str:
        return f"<{headline(self.scorer, self.record)}>"

    def __str__(self) -> str:
        return self.rules()

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.scorer.target.of_classes("classes").array

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the model reads, with their kinds and categories."""
        return self.scorer.sources

    @property
    def n_tests(self) -> int:
        """The size. Of a graph, the tests that training rows reach; one with k branches counts k - 1."""
        return self.scorer.n_tests

    @property
    def importances(self) -> dict[str, float]:
        """For each column read, its share of how far probabilities move when one column is shuffled."""
        found = dict.fromkeys((column.name for column in self.columns), 0.0)
        for column, share in zip(self.scorer.columns, self.record.importances, strict=True):
            for source in column.sources:
                found[source.name] += share / len(column.sources)
        return found

    @property
    def validation(self) -> Validation | None:
        """Its figures on rows not trained on, if `dgp fit` or `dgp.validate` measured them."""
        return self.record.validation

    def drift(self, rows: Any) -> pd.DataFrame:
        """How far these rows are from the training rows: in each test, over its own bands, and in the total.

        A graph has a row for each column in place of each test.

        Returns
        -------
        `psi`, the population stability index; its `level`, which is "stable", from 0.1 "watch" and from 0.25
        "moved"; the shares that were and are missing, and that lie `outside` the training range or are
        unseen. A row `has_moved` if its level says so beyond chance, and `how` then says in what way.
        """
        return Drift(self.scorer, self.record).add(rows).table()

    def predict(self, rows: Any) -> np.ndarray:
        """The label or number of each of the `rows`. With an exposure, the rate for one unit of it."""
        return self.scorer.apply(rows, self.scorer.target.predict)

    def predict_interval(self, rows: Any) -> np.ndarray:
        """For a numeric target, the interval that holds the truth for 80 % of rows, as (rows, 2)."""
        if self.record.errors is None:
            raise ValueError("Only a regressor's `model_`, or a refitted card of numbers, has an interval.")
        card, (values, n_rows) = self._card("intervals"), self.scorer.encode(rows)
        return self.record.errors.around(card.target.outcomes(card.totals(values, n_rows)), card, values)

    def predict_proba(self, rows: Any) -> np.ndarray:
        """Each row's probability of each class, as (rows, classes)."""
        return self.scorer.apply(rows, self.scorer.target.of_classes("probabilities").expected).T

    def totals(self, rows: Any) -> np.ndarray:
        """Each row's total, as the printout adds it up. Where each class has its own, (rows, classes)."""
        first, *more = self.scorer.shown(self.scorer.apply(rows, np.asarray)).values()
        return np.column_stack([first, *more]) if more else first

    def reasons(self, rows: Any, n: int = 3, *, label: Any = None, reference: Any = None) -> pd.DataFrame:
        """For each of the `rows`, the `n` tests that move it most towards a class.

        Parameters
        ----------
        label : that class. By default it is the bad, costlier or rarer of two, the highest grade, or else
            each row's predicted class. For a number it is "higher" or "lower".
        reference : a row to measure against, in place of the average training row.

        Returns
        -------
        `reason_1`, `reason_1_code`, `reason_1_points` and so on. `attrs["meaning"]` says what they are.
        """
        return Reasons(self._card("reasons"), n, label, reference).table(rows)

    def _card(self, wanted: str) -> Scorecard:
        if not isinstance(self.scorer, Scorecard):
            raise ValueError(f"Only a scorecard has {wanted}, and this model is a graph that is walked.")
        return self.scorer

    def decide(
        self,
        frame: Any = None,
        labels: Any = None,
        *,
        costs: Mapping[Any, float] | None = None,
        recall: Mapping[Any, float] | None = None,
        cutoff: int | None = None,
    ) -> Model:
        """The same points and probabilities with another decision; with no setting, for the likeliest class.

        Parameters
        ----------
        frame, labels : the rows on which a `recall` is set.
        costs : by label, the cost of missing such a row.
        recall : as {"ill": 0.9}, the share of one class to find among those rows.
        cutoff : the least total that predicts the points' class.
        """
        target, decision = self.scorer.target.of_classes("cut-off"), None
        if sum(setting is not None for setting in (costs, recall, cutoff)) > 1:
            raise ValueError("Give only one of costs, recall and cutoff.")
        if (recall is None) != (frame is None) or (frame is None) != (labels is None):
            raise ValueError("recall needs rows with their labels, and the other settings take none.")
        if costs is not None:
            decision = deciding.by_costs(target.labels, costs)
        elif cutoff is not None:
            decision = deciding.by_cutoff(self.scorer.spoken_target.of_classes("cut-off"), cutoff)
        elif recall is not None:
            wanted, chances = deciding.wanted_recall(target.labels, recall), self.predict_proba(frame)
            is_wanted = target.encode(labels, len(chances)) == wanted[0]
            decision = deciding.by_recall(wanted, chances[is_wanted], None, is_held_out=False)
        target = replace(target, decision=decision)
        return Model(replace(self.scorer, target=target), recounted(self.record, target))

    def refit(
        self,
        frame: Any,
        labels: Any,
        *,
        drop: Sequence[int] = (),
        move: Mapping[int, Any] | None = None,
        scaling: Any = None,
        all_points: bool = False,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Model:
        """A scorecard with the same tests, fitted to these rows. On its own training rows nothing changes.

        Constraints, costs and class weights still hold.

        Parameters
        ----------
        frame, labels : the rows, and their labels or numbers.
        drop : the numbers of tests to leave out, with those under them.
        move : by test number, a value at which a band is to start. It replaces the nearest cut.
        scaling : replaces the model's own.
        all_points : after `drop` or `move`, whether the other tests' points are fitted too. The start always
            is.
        sample_weight, exposure : as in `fit`; by default the columns that training took them from.
        """
        from dgp.model.revising import Given, refit  # scipy is slow to import

        rows = Given(frame, labels, sample_weight, exposure)
        card = self._card("points to refit")
        return Model(*refit(card, self.record, rows, drop, move or {}, scaling, all_points))

    def edit(
        self,
        card: Any,
        frame: Any = None,
        labels: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Model:
        """The scorecard of a changed `to_frame()`. All that is not changed there stays as it was.

        Change points, move or merge bands, regroup categories, mark another band for missing values, write a
        reason, or drop or add a test. A fault is a ValueError that names its row by the table's index.

        Parameters
        ----------
        card : the changed table. Its counts and rates are not read.
        frame, labels : rows to which blank points are fitted while all others are held, and on which the
            figures are counted anew. `sample_weight` and `exposure` are as in `refit`.
        """
        from dgp.model.revising import Given, edit

        rows = Given(frame, labels, sample_weight, exposure)
        return Model(*edit(self._card("bands to edit"), self.record, card, rows))

    @property
    def edits(self) -> tuple[str, ...]:
        """What `edit` and `refit` have changed since the fit, in words."""
        return self.record.edits

    def evaluate(
        self,
        frame: Any,
        labels: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        time: Any = None,
    ) -> Evaluation:
        """Judge the model as it stands on the rows of `frame`; without `labels`, only their drift.

        `sample_weight` and `exposure` are as in `refit`. `time` is a column of dates or its name, for a row
        of figures in each month. The result prints as text; see `dgp.validation.evaluation.Evaluation`.
        """
        from dgp.validation.evaluation import evaluate  # scikit-learn is slow to import

        return evaluate(self.scorer, self.record, frame, labels, sample_weight, exposure, time)

    def to_excel(self, path: Path) -> None:
        """Write a workbook to `path`, with the card and a sheet whose formulas score a row typed there."""
        from dgp.export.workbook import to_workbook

        title = headline(self.scorer, self.record)
        write_atomically(path, to_workbook(self._card("a workbook"), self.record.n_rows, title))

    def to_frame(self) -> pd.DataFrame:
        """A scorecard as a table, with a row for each band, after one for the start unless that is 0.

        Returns
        -------
        `test`, `column`, `condition` and `band` as they are printed; whether the band is `marked` for missing
        and unknown values; its `points`, or those for each class; its training `rows`, their `share` and
        their rate or mean; and the test's `reason_code` and `reason`.
        """
        return to_frame(self._card("a table of bands"), self.record.n_rows)

    def rules(self) -> str:
        """The model as text, from which any row's prediction can be worked out by hand."""
        return printout(self.scorer, self.record)

    def explain(self, row: Any) -> Explanation:
        """One row's tests and points. A row is a dict, a Series, a list or a table of one row."""
        return explain(self.scorer, self.record, row)

    def plot(self, path: Any = None, *, row: Any = None) -> Picture:
        """Draw the graph, with a row's walk lit up if one is given, and save it if a path is given.

        A row may also stand in the place of the path.
        """
        from dgp.plot.picture import draw

        if path is not None and not isinstance(path, str | os.PathLike):
            path, row = None, path
        picture = draw(self.scorer, self.record, None if row is None else self.explain(row))
        if path is not None:
            picture.save(path)
        return picture

    def report(
        self, path: Path | None = None, frame: Any = None, labels: Any = None, *, title: str | None = None
    ) -> str:
        """One self-contained HTML page, which is also written to `path` if one is given.

        It leads with the stored `validation`. With `frame`, and perhaps `labels`, it shows what `evaluate`
        finds. `title` heads the page.
        """
        from dgp.plot.report import report

        text = report(self.scorer, self.record, frame, labels, title)
        if path is not None:
            write_atomically(path, text.encode())
        return text

    def export(
        self,
        language: str,
        table: str | Sequence[str] = "data",
        *,
        dialect: str | None = None,
        reasons: int = 0,
        label: Any = None,
        reference: Any = None,
    ) -> str:
        """The model as text in a `language`: "sql", "python", "javascript", "esm" (a module) or "dot".

        SQL reads from `table`. By default it runs on SQLite, DuckDB and PostgreSQL alike; `dialect` names one
        database. It gives so many `reasons`, for which `label` and `reference` are as in that method.
        """
        wanted = Reasons(self._card("reasons"), reasons, label, reference) if reasons else None
        return export(self.scorer, self.record, language, table, dialect, wanted)

    def save(self, path: Path) -> None:
        """Write the model to `path` as JSON, for `dgp.load`. If that fails, an older file stays whole."""
        file.save(self.scorer, self.record, path)


def load(path: Path) -> Model:
    """The model that `Model.save` wrote to `path`. Nothing in the file is run, and all of it is checked."""
    return Model(*file.load(path))
