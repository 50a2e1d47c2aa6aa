"""What a model predicts, and how its totals of points become predictions.

*Totals* are (totals, rows). The *truth* of a row is its class as a position, or its number.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from dgp.data.columns import UNSEEN, Column, as_text, class_places
from dgp.data.extras import pd
from dgp.data.losses import AdjacentCategories, Logistic, Loss, Multinomial, SquaredError, Tweedie
from dgp.data.questions import Question
from dgp.data.settings import require_choice
from dgp.data.wording import grouped, name, number, percent, rounded

if TYPE_CHECKING:
    from dgp.data.rows import Rows

MAX_CLASSES = 1000
MIN_SCALE, MAX_SCALE = 1e-4, 20.0
_MOST_POINTS = 10_000  # of a scaling
TIE_STEP = 1e-9  # times a class's rank, this is far below one point at the least scale
# The power of the mean that each loss's variance follows.
POWERS = {"squared_error": 0, "poisson": 1, "tweedie": 1.5, "gamma": 2}


@dataclass(frozen=True)
class Scaling:
    """A scorecard's scale.

    Parameters
    ----------
    points, odds : a total of so many points stands for odds of so many to 1.
    double : the points that double the odds.
    label : the class that the odds are for; by default the commoner of the two.
    """

    points: float = 600
    odds: float = 50
    double: float = 20
    label: bool | int | float | str | None = None

    @property
    def unit(self) -> float:
        """One point, in log odds."""
        return math.log(2) / self.double

    @property
    def even_total(self) -> float:
        """The total at odds of 1 to 1."""
        return self.points - math.log(self.odds) / self.unit


@dataclass(frozen=True)
class Decision:
    """The prediction is the class whose probability times its weight is largest.

    The weights are the costs of missing each class, or were set to reach a `recall` of one class, or by hand.
    """

    weights: tuple[float, ...]
    basis: Literal["costs", "held-out recall", "recall", "hand"]
    recall: tuple[int, float] | None = None  # a class, and the share of it to find


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """The column that is predicted."""

    name: str | None = None

    combine: ClassVar[np.ufunc] = np.add  # how a row's points make its total
    score_name: ClassVar[str]

    @property
    def neutral(self) -> int:
        """The points that change nothing."""
        return self.combine.identity

    @property
    @abstractmethod
    def point_titles(self) -> list[str]:
        """What the points of each total are called."""

    @property
    def total_titles(self) -> list[str]:
        return ["total"]

    @property
    @abstractmethod
    def points_heading(self) -> str:
        """What stands over a single column of points."""

    def of_classes(self, wanted: str) -> Classes:
        """Itself, unless it is a number, which has no such thing as is `wanted`."""
        if not isinstance(self, Classes):
            raise ValueError(f"This model predicts a number, so it has no {wanted}.")
        return self

    @abstractmethod
    def encode(self, labels: Any, n_rows: int) -> np.ndarray:
        """The truth of the user's labels."""

    @abstractmethod
    def loss(self, truth: np.ndarray, weights: np.ndarray) -> Loss:
        """What points are fitted to, on these rows."""

    @abstractmethod
    def outcomes(self, totals: np.ndarray) -> np.ndarray:
        """The predicted truth of each row."""

    @abstractmethod
    def expected(self, totals: np.ndarray) -> np.ndarray:
        """Each class's probability, or the expected number, as (classes or 1, rows)."""

    @abstractmethod
    def score(self, outcomes: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The accuracy or R² of predictions."""

    @abstractmethod
    def rule(self, least_total: float = 0) -> str:
        """How totals become a prediction, in words."""

    def predict(self, totals: np.ndarray) -> np.ndarray:
        """Each row's label or number."""
        return self.outcomes(totals)

    def worth(self, points: Any) -> Any:
        """Points as the user reads them."""
        return points

    def linear(self, points: Any) -> Any:
        """Points on a scale on which they add up."""
        return points

    def show(self, points: Any, sign: str = "") -> str:
        """One band's points as they are printed."""
        return f"{points:{sign}}" if points else "0"

    def votes(self, points: Sequence[Any]) -> str:
        """The points for all totals, in words."""
        return self.show(points[0], "+")

    def response(self, loss: Loss, totals: np.ndarray) -> np.ndarray:
        """What these totals predict, in the loss's terms."""
        return loss.response(self.worth(totals[0]))

    def link(self, points: Any) -> Any:
        """Points on the scale of the loss's link."""
        return self.linear(points)

    @abstractmethod
    def observe(self, bands: np.ndarray, n_bands: int, rows: Rows, totals: np.ndarray) -> np.ndarray:
        """What a card keeps of each band's rows, as sums over their masses."""

    @abstractmethod
    def rates(self, mass: float, observed: Sequence[float]) -> dict[str, float]:
        """A band's figures, by their titles in a table."""

    @abstractmethod
    def printed_rates(self, mass: float, observed: Sequence[float]) -> dict[str, str]:
        """The same as they are printed."""


@dataclass(frozen=True, kw_only=True)
class Classes(Target):
    """Probabilities are the softmax of `scale` times each class's points and intercept.

    Without `ranks` each class has its own total. With them there is one, which a class counts so many times:
    (0, 1) makes it a total for the second of two classes, and (0, 1, 2) one for three grades.
    """

    labels: tuple[Any, ...]
    frequencies: tuple[float, ...]  # in training
    ranks: tuple[int, ...] | None = None
    scale: float = 1.0
    intercepts: tuple[float, ...] = ()  # in points
    scaling: Scaling | None = None  # with its label filled in
    decision: Decision | None = None

    score_name = "accuracy"

    @property
    def counted(self) -> int:
        """The class that a single total is for."""
        return int(np.argmax(self.ranks)) if self.ranks else 1

    @property
    def order(self) -> list[int]:
        """The classes as they are shown: grades from the lowest."""
        are_grades = self.ranks and len(self.ranks) > 2
        return np.argsort(self.ranks or ()).tolist() if are_grades else list(range(len(self.labels)))

    @property
    def point_titles(self) -> list[str]:
        return ["points"] if self.ranks else [f"points for {as_text(label)}" for label in self.labels]

    @property
    def total_titles(self) -> list[str]:
        return ["total"] if self.ranks else [f"total_{as_text(label)}" for label in self.labels]

    @property
    def points_heading(self) -> str:
        is_for_one = self.ranks and len(self.labels) == 2
        return f"points for {name(self.labels[self.counted])}" if is_for_one else "points"

    @cached_property
    def array(self) -> np.ndarray:
        """The labels, as predictions hold them."""
        return np.array(self.labels, object if isinstance(self.labels[0], str) else None)

    @property
    def event(self) -> int:
        """Of two classes, the one to look out for: the costlier, or else the rarer."""
        costs = self.decision.weights if self.decision and self.decision.basis == "costs" else (1, 1)
        return max((1, 0), key=lambda label: (costs[label], -self.frequencies[label]))

    def encode(self, labels: Any, n_rows: int) -> np.ndarray:
        return class_places(self.labels, labels, n_rows)

    def loss(self, truth: np.ndarray, weights: np.ndarray) -> Loss:
        if len(self.labels) == 2:
            return Logistic(truth, weights)
        if self.ranks:
            return AdjacentCategories(truth, weights, self.ranks)
        return Multinomial(truth, weights, len(self.labels))

    def with_scaling(self, scaling: Scaling | None) -> Classes:
        """With one total on this scale, if there is one."""
        ranks = (1, 0) if scaling and scaling.label == self.labels[0] else (0, 1)
        return replace(self, ranks=ranks, scaling=scaling, scale=scaling.unit) if scaling else self

    def with_frequencies(self, rows: Rows) -> Classes:
        """With those of these training rows."""
        if rows.truth.min() == rows.truth.max():
            raise ValueError(
                f"The labels hold only one class, {self.labels[rows.truth[0]]!r}; two are needed."
            )
        frequencies = np.bincount(rows.truth, rows.weights, len(self.labels))
        return replace(self, frequencies=tuple(frequencies.round(9).tolist()))

    def class_points(self, totals: np.ndarray) -> np.ndarray:
        """(classes, rows)."""
        return totals if self.ranks is None else np.array(self.ranks, totals.dtype)[:, None] * totals

    @cached_property
    def _likelier_first(self) -> np.ndarray:
        return preference(np.mod(self.intercepts, 1).round(9) if self.intercepts else self.frequencies)

    @cached_property
    def offsets(self) -> np.ndarray:
        """What is added to each class's scaled points. Equal points never give equal probabilities."""
        return np.multiply(self.intercepts or 0, self.scale) - TIE_STEP * np.argsort(self._likelier_first)

    @cached_property
    def _head_starts(self) -> np.ndarray:
        weights = np.array(self.decision.weights if self.decision else [1.0] * len(self.labels))
        return (np.log(weights / weights.min()) / self.scale + (self.intercepts or 0.0)).round(9)

    @cached_property
    def bonus(self) -> list[int]:
        """Whole points that each class gets for the decision, so that every export can decide in integers."""
        return np.floor(self._head_starts).astype(int).tolist()

    @cached_property
    def preference(self) -> list[int]:
        """The classes in the order in which they win a tied decision."""
        order = self._likelier_first
        return order[preference((self._head_starts % 1).round(9)[order])].tolist()

    @cached_property
    def cutoffs(self) -> list[tuple[float, int]]:
        """With one total: the least that predicts each class, and that class, from the lowest."""
        ranks, found = self.ranks or (0, 1), list[tuple[float, int]]()
        for label in np.argsort(ranks).tolist():
            least = -math.inf
            while found:
                lower = found[-1][1]
                loses_ties = self.preference.index(lower) < self.preference.index(label)
                shortfall = self.bonus[lower] - self.bonus[label] + loses_ties
                if (least := -(-shortfall // (ranks[label] - ranks[lower]))) > found[-1][0]:
                    break
                found.pop()
            found.append((least, label))
        return found

    @cached_property
    def _by_total(self) -> tuple[Question, tuple[int, ...]]:
        leasts, labels = zip(*self.cutoffs, strict=True)
        return Question(0, tuple(least - 1 for least in leasts[1:])), labels

    def outcomes(self, totals: np.ndarray) -> np.ndarray:
        if self.ranks:
            question, labels = self._by_total
            return question.outcomes(totals[0], labels)
        first, *others = self.preference
        best, winners = totals[first] + self.bonus[first], np.full(totals.shape[1], first, np.int16)
        for label in others:
            merit = totals[label] + self.bonus[label]
            winners += (merit > best) * (label - winners)
            best = np.maximum(best, merit)
        return winners

    def predict(self, totals: np.ndarray) -> np.ndarray:
        return self.array.take(self.outcomes(totals))

    def expected(self, totals: np.ndarray) -> np.ndarray:
        odds = self.class_points(totals) * self.scale + self.offsets[:, None]
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds

    def score(self, outcomes: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.average(outcomes == truth, weights=weights))

    def rule(self, least_total: float = 0) -> str:
        labels = [name(label) for label in self.labels]
        if self.ranks:
            (_, lowest), *higher = self.cutoffs
            steps = [f"{least} or more predicts {labels[label]}" for least, label in reversed(higher)]
            rule = f"A total of {'; '.join(steps)}; less predicts {labels[lowest]}."
        else:
            order = ", ".join(labels[label] for label in self.preference)
            rule = f"The class with the most points wins; a tie goes to the first of {order}."
            if any(self.bonus):
                rule = f"To decide, first add {self.votes(self.bonus)}. {rule}"
        return " ".join(filter(None, [rule, self._grounds(labels)]))

    def _grounds(self, labels: list[str]) -> str:
        if self.decision is None:
            return ""
        if self.decision.recall:
            label, share = self.decision.recall
            rows = "rows held out" if self.decision.basis == "held-out recall" else "the rows given for it"
            return f"This is set to find {100 * share:.4g}% of {labels[label]} in {rows}."
        if self.decision.basis == "hand":
            return "This cut-off was set by hand."
        pairs = zip(labels, self.decision.weights, strict=True)
        costs = ", ".join(f"{number(cost)} for a missed {label}" for label, cost in pairs)
        return f"This allows for costs of {costs}."

    def votes(self, points: Sequence[int]) -> str:
        if len(points) == 1:
            return super().votes(points)
        pairs = zip(self.labels, points, strict=True)
        return ", ".join(f"{name(label)} {amount:+}" for label, amount in pairs if amount) or "0"

    def response(self, loss: Loss, totals: np.ndarray) -> np.ndarray:
        return self.expected(totals)[len(self.labels) == 2 :]

    def link(self, points: Any) -> Any:
        return points * (-self.scale if self.ranks == (1, 0) else self.scale)

    def observe(self, bands: np.ndarray, n_bands: int, rows: Rows, totals: np.ndarray) -> np.ndarray:
        return cross_table(bands, n_bands, rows.truth, len(self.labels), rows.masses)

    @property
    def rated(self) -> int:
        """Of two classes, the one whose rate a card shows. On a credit scale that is the bad one."""
        return self.event if self.scaling else self.counted

    def rates(self, mass: float, observed: Sequence[float]) -> dict[str, float]:
        shown = [self.rated] if len(self.labels) == 2 else self.order
        shares = np.divide(observed, mass).tolist() if observed else [math.nan] * len(self.labels)
        return {f"rate of {as_text(self.labels[at])}": shares[at] for at in shown}

    def printed_rates(self, mass: float, observed: Sequence[float]) -> dict[str, str]:
        shares = np.divide(observed, mass) if observed else np.zeros(len(self.labels))
        if len(self.labels) == 2:
            title, text = name(self.labels[self.rated]), f"{percent(shares[self.rated])}%"
        elif self.ranks and all(type(label) is int for label in self.labels):
            title, text = "mean", f"{shares @ self.labels:.2f}"
        else:
            title, text = "commonest", f"{name(self.labels[shares.argmax()])} {shares.max():4.0%}"
        return {title: text if observed else ""}


@dataclass(frozen=True, kw_only=True)
class Number(Target):
    """The prediction is a sum of amounts, each a whole number of `unit`s."""

    family: str = "squared_error"  # of the loss that chose the bands
    is_automatic: bool = False  # whether held-out rows chose that loss
    unit: float = 1.0
    has_floor: bool = False  # whether a prediction below 0 counts as 0
    exposure: str | None = None  # its name, if the prediction is a rate for one unit of it

    score_name = "r2"

    @property
    def point_titles(self) -> list[str]:
        return ["points"]

    @property
    def points_heading(self) -> str:
        return "amount" if self.combine is np.add else "factor"

    @cached_property
    def ratio(self) -> tuple[float, float]:
        """The unit as a whole number over another, so that amounts come out as they are printed."""
        numerator, denominator = Decimal(repr(self.unit)).as_integer_ratio()
        return float(numerator), float(denominator)

    def encode(self, labels: Any, n_rows: int) -> np.ndarray:
        return encode_amounts(labels, n_rows)

    def loss(self, truth: np.ndarray, weights: np.ndarray) -> Loss:
        return SquaredError(truth, weights)

    def worth(self, points: Any) -> Any:
        return points * self.ratio[0] / self.ratio[1]

    def linear(self, points: Any) -> Any:
        return self.worth(points)

    def show(self, points: Any, sign: str = "") -> str:
        return grouped(Decimal(int(points)) * Decimal(repr(self.unit)), sign) if points else "0"

    def outcomes(self, totals: np.ndarray) -> np.ndarray:
        return self.worth(np.maximum(totals[0], 0) if self.has_floor else totals[0])

    def expected(self, totals: np.ndarray) -> np.ndarray:
        return self.outcomes(totals)[None]

    def score(self, outcomes: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
        whole = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
        return float(1 - np.average((truth - outcomes) ** 2, weights=weights) / whole) if whole else 0.0

    def observe(self, bands: np.ndarray, n_bands: int, rows: Rows, totals: np.ndarray) -> np.ndarray:
        amounts = (rows.truth, self.outcomes(totals))
        return np.column_stack([np.bincount(bands, rows.masses * amount, n_bands) for amount in amounts])

    def rates(self, mass: float, observed: Sequence[float]) -> dict[str, float]:
        actual, expected, *_ = *observed, math.nan, math.nan
        if self.exposure:
            return {"exposure": mass, "actual": actual, "expected": expected}
        actual, expected = actual / (mass or 1), expected / (mass or 1)
        return {f"mean of {self.name or 'target'}": actual, "mean prediction": expected}

    def printed_rates(self, mass: float, observed: Sequence[float]) -> dict[str, str]:
        mean = (observed or [0])[0] / (mass or 1)
        figures = self.rates(mass, observed) if self.exposure else {"mean": mean}
        return {title: rounded(figure) if observed else "" for title, figure in figures.items()}

    def rule(self, least_total: float = 0) -> str:
        result = "total" if self.combine is np.add else "product"
        rate = f" for one unit of {name(self.exposure)}" if self.exposure else ""
        floor = ", or 0 if it is less" * (self.has_floor and least_total < 0)
        return f"The {result} is the prediction{rate}{floor}."


@dataclass(frozen=True, kw_only=True)
class Tariff(Number):
    """A number with a log link: the prediction is a base amount times a factor for each test."""

    family: str = "poisson"

    combine = np.multiply
    ratio = (1.0, 1.0)  # factors are stored as they are; the unit only says how they were rounded

    @property
    def decimals(self) -> int:
        """Of a factor near 1."""
        return max(round(-math.log10(self.unit)), 2)

    def loss(self, truth: np.ndarray, weights: np.ndarray) -> Loss:
        return Tweedie(truth, weights, POWERS[self.family])

    def worth(self, points: Any) -> Any:
        return points

    def linear(self, points: Any) -> Any:
        return np.log(points)

    def show(self, points: Any, sign: str = "") -> str:
        is_plain = round(points, self.decimals) == points < 100
        return f"× {points:,.{self.decimals}f}" if is_plain else f"× {grouped(points)}"


def number_target(family: str, **fields: Any) -> Number:
    """The target with the link that goes with a loss."""
    require_choice(tuple(POWERS), loss=family)
    return (Tariff if POWERS[family] else Number)(family=family, **fields)


def cross_table(
    keys: np.ndarray, n_keys: int, labels: np.ndarray, n_classes: int, weights: Any
) -> np.ndarray:
    """The weight of the rows with each key and class, as (keys, classes)."""
    pairs = keys.astype(np.intp) * n_classes + labels
    return np.bincount(pairs, weights, n_keys * n_classes).reshape(-1, n_classes)


def preference(frequencies: Sequence[float] | np.ndarray) -> np.ndarray:
    """The classes in the order in which they win ties: the more frequent first."""
    return np.argsort(-np.asarray(frequencies), kind="stable")


def find_class(classes: Sequence[Any], label: Any, setting: str) -> int:
    """Where a label stands among the classes. It may be spelled as text, as on a command line."""
    if label in list(classes):
        return list(classes).index(label)
    if (place := Column("", "category", tuple(classes)).encode_cell(label)) == UNSEEN or place != place:
        raise ValueError(f"{setting} names {label!r}, but the classes are {', '.join(map(repr, classes))}.")
    return int(place)


def make_scaling(scaling: Any, target: Target) -> Scaling | None:
    """The setting, with the label that it is for."""
    if scaling is None:
        return None
    if isinstance(scaling, tuple | list) and len(scaling) in (3, 4):
        scaling = Scaling(*scaling)
    if not isinstance(scaling, Scaling):
        raise ValueError(f"scaling must be a dgp.Scaling, or (points, odds, double); got {scaling!r}.")
    if not isinstance(target, Classes) or len(target.labels) != 2:
        raise ValueError("scaling needs two classes.")
    classes, frequencies = target.labels, target.frequencies
    numbers: list[Any] = [scaling.points, scaling.odds, scaling.double]
    if not (
        all(isinstance(number, Real) for number in numbers)
        and 0 < scaling.odds < math.inf
        and math.log(2) / MAX_SCALE <= scaling.double <= min(math.log(2) / MIN_SCALE, _MOST_POINTS / 20)
        and max(abs(scaling.points), abs(scaling.even_total)) <= _MOST_POINTS
    ):
        raise ValueError(
            f"scaling needs positive odds, up to 500 points to double, and totals within ±{_MOST_POINTS:,}."
        )
    commoner = int(frequencies[1] >= frequencies[0])
    label = commoner if scaling.label is None else find_class(classes, scaling.label, "scaling")
    return Scaling(float(scaling.points), float(scaling.odds), float(scaling.double), classes[label])


def plain_labels(classes: np.ndarray) -> tuple[Any, ...]:
    """The labels as Python's own values, where it has such."""
    return tuple(
        label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label for label in classes
    )


def require_length(cells: Sized, n_rows: int, what: str) -> None:
    if len(cells) != n_rows:
        raise ValueError(
            f"There are {n_rows} rows but {len(cells)} {what}s: inconsistent numbers of samples."
        )


def encode_amounts(target: Any, n_rows: int, what: str = "target") -> np.ndarray:
    """A column of numbers as finite floats."""
    from sklearn.utils.validation import column_or_1d  # a saved model is used without scikit-learn

    if target is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    cells = (
        target if isinstance(target, pd.Series) else pd.Series(column_or_1d(np.asarray(target), warn=True))
    )
    require_length(cells, n_rows, what)
    try:
        if cells.dtype.kind in "cmM":
            raise TypeError
        amounts = cells.to_numpy(float, na_value=np.nan)
    except TypeError, ValueError:
        raise ValueError(f"The {what} must hold real numbers; for classes, use a classifier.") from None
    if not (is_sane := np.abs(amounts) < 1e100).all():
        raise ValueError(f"The {what} is missing (NaN), infinite or beyond 1e100 in row {is_sane.argmin()}.")
    return amounts
