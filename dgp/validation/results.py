"""How a model's settings did on rows that were not trained on: totals only, never a row."""

from dataclasses import dataclass, field

from dgp.data.extras import pd
from dgp.data.numerals import significant
from dgp.data.wording import aligned, name, wrap

GRAPH = "decision graph"  # its name among the baselines
TITLES = {  # of the figures, in the order in which they are shown
    "accuracy": "accuracy",
    "balanced": "balanced",
    "auc": "AUC",
    "log_loss": "log loss",
    "calibration": "calibration",
    "cost": "cost",
    "deviance": "deviance explained",
    "r2": "R²",
    "actual_expected": "actual / expected",
    "mean_error": "mean error",
    "tests": "tests",
}
_LOPSIDED = 0.7  # of the rows, in one class
_SHARES = ("accuracy", "balanced", "calibration", "deviance", "coverage")

Rows = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Trial:
    """One way of testing, with the figures of the graph and of each baseline.

    `error` is the accuracy's standard error, and `calibration` the mean gap between predicted and true rates.
    """

    method: str  # as in "5-fold cross-validation"
    n_rows: int
    figures: dict[str, dict[str, float]]

    def cells(self) -> pd.DataFrame:
        """The figures as text, with a row for each model."""
        keys = [
            key
            for key in TITLES
            if key in self.own and not (key == "actual_expected" and "accuracy" in self.own)
        ]
        rows = [[shown(key, own) if key in own else "" for key in keys] for own in self.figures.values()]
        return pd.DataFrame(rows, list(self.figures), [TITLES[key] for key in keys])

    def __str__(self) -> str:
        cells = self.cells()
        rows = [["", *cells], *cells.itertuples()]
        return f"On rows not trained on ({self.method}):\n{aligned(rows, [True] + [False] * cells.shape[1])}"

    @property
    def headline(self) -> str:
        """The title of the figure that says most."""
        return TITLES[headline_key(self.own, self.figures.get("majority class", {}).get("accuracy", 0))]

    @property
    def own(self) -> dict[str, float]:
        """The graph's figures."""
        return self.figures[GRAPH]


def headline_key(figures: dict[str, float], guessing: float) -> str:
    """The figure that says most. Accuracy says nothing where `guessing` is mostly right."""
    keys = ("deviance", "r2", *["auc"] * (guessing > _LOPSIDED), "accuracy", "mean_error")
    return next((key for key in keys if key in figures), "tests")


def shown(key: str, figures: dict[str, float]) -> str:
    value = figures[key]
    if key in _SHARES:
        has_error = key == "accuracy" and "error" in figures
        return f"{value:.1%} ± {figures['error']:.1%}" if has_error else f"{value:.1%}"
    if key == "mean_error":
        return f"{significant(value, 3):,.10g}"
    return f"{value:,.0f}" if key == "tests" else f"{value:z.3f}"


@dataclass(frozen=True)
class Validation:
    """Held-out figures. The tables are of the first trial; `roc` and `cutoffs` need two classes."""

    trials: tuple[Trial, ...]
    label: int | None = None  # of two classes, the place of the one that the tables are about
    confusion: Rows = ()  # (true class, predicted class)
    calibration: Rows = ()  # for each band of predictions: their mean, the truth's mean, the share of rows
    roc: Rows = ()  # false and true positive rates
    cutoffs: Rows = ()  # least probability, share of rows flagged, recall, precision
    stability: dict[str, float] = field(default_factory=dict)  # by column, the share of folds' models with it
    notes: tuple[str, ...] = ()  # how the rows were split
    warnings: tuple[str, ...] = ()  # why not to trust the figures

    def __str__(self) -> str:
        shares = ", ".join(f"{name(column)} {share:.0%}" for column, share in self.stability.items())
        remarks = [f"Share of the folds' models that read each column: {shares}."] * bool(shares)
        remarks += [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        tables = "\n\n".join(map(str, self.trials))
        return "\n".join([tables, *(row for remark in remarks for row in wrap(remark))])
