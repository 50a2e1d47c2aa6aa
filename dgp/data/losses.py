"""The losses that points are fitted to, each with its link.

*Scores* are (totals, rows) on the link's scale, and are 0 for the average row. A *response* is what they
predict: a number, the share of the second of two classes, or the share of each class.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, NamedTuple

import numpy as np

_LARGEST_SCORE = 30.0  # its exponential, and the square of that, fit in a float32


class Terms(NamedTuple):
    """For each coefficient: the score that it adds to, and the feature that it multiplies."""

    scores: np.ndarray
    features: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, scores: Any, features: Any) -> Terms:
        """The `starts` come first, on a constant feature that stands before these."""
        return cls(np.array([*starts, *scores], int), np.array([*[-1] * len(starts), *features], int) + 1)


class Slopes(NamedTuple):
    """A loss at some scores. All but `mean` is weighted."""

    losses: np.ndarray  # (rows,)
    residuals: np.ndarray  # (scores, rows) the gradient's negative
    curvatures: np.ndarray  # (scores, rows)
    mean: np.ndarray  # the predicted response


class Loss(ABC):
    """A loss for a target whose mean response is `average`."""

    n_totals = 1  # the scores that tests count for
    n_scores = 1  # with any that only starts count for
    has_free_dispersion = False  # whether the rows' scatter must be measured before the loss is in nats
    reach = 4.0  # the largest step that its derivatives can be trusted for, as in LogitBoost
    spread = 1.0  # what a score of 1 is, on the link's own scale

    def __init__(self, truth: np.ndarray, weights: np.ndarray) -> None:
        self.average = float(np.average(truth, weights=weights))

    def response(self, truth: np.ndarray) -> np.ndarray:
        """The response of rows whose label or number is known."""
        return truth.astype(np.float32)[None]

    def starts(self, voted: np.ndarray) -> np.ndarray:
        """The scores that need a start of their own, if tests count for these."""
        return np.zeros(1, np.intp)

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """Scores that predict this response."""

    @abstractmethod
    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        """The loss and its derivatives."""

    def amounts(self, scores: np.ndarray) -> np.ndarray:
        """What these scores predict, in the target's own units."""
        return self.mean(scores)

    def stretched(self, steps: np.ndarray) -> np.ndarray:
        """Steps whose squares tell what undoing these would cost, going by the curvature at the fit.

        That curvature falls exponentially with a step's size, so Wald's test by itself would drop the very
        cuts that part classes cleanly (Hauck and Donner).
        """
        return 2 * np.sinh(steps.clip(-_LARGEST_SCORE, _LARGEST_SCORE) / 2)

    def class_logits(self, starts: np.ndarray) -> np.ndarray:
        """Each class's log odds, up to a constant, for a row whose only scores are these."""
        raise NotImplementedError

    def mean(self, scores: np.ndarray) -> np.ndarray:
        """The response that these scores predict."""
        ones = np.ones(scores.shape[1], np.float32)
        return self.slopes(scores, self.response(ones.astype(np.intp)), ones).mean

    def hessian(self, features: np.ndarray, terms: Terms, at: Slopes, weights: np.ndarray) -> np.ndarray:
        """The second derivatives by the terms' coefficients."""
        scaled = features * np.sqrt(at.curvatures)
        return (scaled @ scaled.T)[terms.features][:, terms.features]


class Logistic(Loss):
    """The log loss of two classes."""

    def __init__(self, truth: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(truth, weights)
        self.offset = float(np.log(self.average / (1 - self.average)))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean / (1 - mean)) - self.offset

    def class_logits(self, starts: np.ndarray) -> np.ndarray:
        return np.array([0, starts[0] + self.offset])

    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        log_odds = np.minimum(scores + self.offset, _LARGEST_SCORE)
        odds = np.exp(log_odds)
        other = 1 / (whole := 1 + odds)
        mean = odds * other
        # `np.log1p` is seven times slower without AVX-512. This adds back what `whole` lost by rounding.
        log_whole = np.log(whole) + (odds - (whole - 1)) * other
        losses = weights * (log_whole - response * log_odds)[0]
        return Slopes(losses, weights * (response - mean), weights * mean * other, mean)


class Multinomial(Loss):
    """The log loss of classes that each have a total."""

    def __init__(self, truth: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        self.priors = np.maximum(np.bincount(truth, weights, n_classes) / weights.sum(), 1e-9)
        self.offsets = np.log(self.priors).astype(np.float32)[:, None]
        self.n_totals = self.n_scores = n_classes

    def response(self, truth: np.ndarray) -> np.ndarray:
        return (np.arange(len(self.priors))[:, None] == truth).astype(np.float32)

    def starts(self, voted: np.ndarray) -> np.ndarray:
        """Classes that no test counts for keep the ratios of their priors."""
        return np.unique(voted)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean) - self.offsets

    def class_logits(self, starts: np.ndarray) -> np.ndarray:
        return starts + self.offsets[:, 0]

    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        logits = scores + self.offsets
        logits -= logits.max(axis=0)
        of_truth = np.einsum("kr,kr->r", response, logits)
        # In place, since new arrays of this size cost more than the arithmetic.
        shares = np.exp(np.maximum(logits, -_LARGEST_SCORE, out=logits), out=logits)
        shares *= 1 / (sums := shares.sum(axis=0))
        residuals, curvatures = response - shares, 1 - shares
        residuals *= weights
        curvatures *= shares
        curvatures *= weights
        return Slopes(weights * (np.log(sums) - of_truth), residuals, curvatures, shares)

    def hessian(self, features: np.ndarray, terms: Terms, at: Slopes, weights: np.ndarray) -> np.ndarray:
        """Two classes' terms are tied by the product of their shares, and one class's by its curvature."""
        by_share, blocks = np.empty((len(terms.scores), len(weights)), np.float32), []
        for score in np.unique(terms.scores).tolist():
            members = np.flatnonzero(terms.scores == score)
            scaled = features[terms.features[members]]
            by_share[members] = scaled * (at.mean[score] * np.sqrt(weights))
            scaled *= np.sqrt(at.curvatures[score])
            blocks.append((members, scaled @ scaled.T))
        hessian = -(by_share @ by_share.T)
        for members, block in blocks:
            hessian[members[:, None], members] = block
        return hessian


class AdjacentCategories(Multinomial):
    """The log loss of grades: one total raises the log odds of each grade against the one below it.

    The first score is that total, and the others are the grades' starts.
    """

    def __init__(self, truth: np.ndarray, weights: np.ndarray, ranks: tuple[int, ...]) -> None:
        super().__init__(truth, weights, len(ranks))
        self.n_totals, self.n_scores = 1, 1 + len(ranks)
        self.ranks = np.array(ranks, np.float32)[:, None]

    def starts(self, voted: np.ndarray) -> np.ndarray:
        return np.arange(1, self.n_scores)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.vstack([np.zeros_like(mean[0]), super().link(mean)])

    def class_logits(self, starts: np.ndarray) -> np.ndarray:
        return super().class_logits(self.ranks[:, 0] * starts[0] + starts[1:])

    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        losses, residuals, curvatures, shares = super().slopes(
            self.ranks * scores[0] + scores[1:], response, weights
        )
        variance = (shares * self._above_mean(shares) ** 2).sum(axis=0)
        return Slopes(
            losses,
            np.vstack([self.ranks.T @ residuals, residuals]),
            np.vstack([weights * variance, curvatures]),
            shares,
        )

    def _above_mean(self, shares: np.ndarray) -> np.ndarray:
        return self.ranks - self.ranks.T @ shares

    def hessian(self, features: np.ndarray, terms: Terms, at: Slopes, weights: np.ndarray) -> np.ndarray:
        """The starts come first."""
        steps, weighted = features[terms.features[len(self.ranks) :]], weights * at.mean
        of_starts = np.diag(weighted.sum(axis=1)) - weighted @ at.mean.T
        across = (weighted * self._above_mean(at.mean)) @ steps.T
        return np.block([[of_starts, across], [across.T, (steps * at.curvatures[0]) @ steps.T]])


class SquaredError(Loss):
    """Half the squared error. The response is the target in standard deviations from its mean."""

    has_free_dispersion, reach = True, np.inf

    def __init__(self, truth: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(truth, weights)
        variance = np.average((truth - self.average) ** 2, weights=weights)
        self.spread = float(variance**0.5 if np.ptp(truth) else abs(self.average) / 1000) or 1.0

    def response(self, truth: np.ndarray) -> np.ndarray:
        return super().response((truth - self.average) / self.spread)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def amounts(self, scores: np.ndarray) -> np.ndarray:
        return self.average + self.spread * scores

    def stretched(self, steps: np.ndarray) -> np.ndarray:
        return steps

    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        errors = response - scores
        residuals = weights * errors
        return Slopes((residuals * errors)[0] / 2, residuals, weights[None], scores)


class Tweedie(Loss):
    """Half the deviance of a number whose variance grows as a `power` of its mean, with a log link.

    A power of 1 is Poisson's, and 2 the gamma's. The response is the target over its mean.
    """

    has_free_dispersion = True

    def __init__(self, truth: np.ndarray, weights: np.ndarray, power: float) -> None:
        super().__init__(truth, weights)
        self.power = power

    def with_power(self, power: float) -> Tweedie:
        (other := copy(self)).power = power
        return other

    def response(self, truth: np.ndarray) -> np.ndarray:
        return super().response(truth / self.average)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def amounts(self, scores: np.ndarray) -> np.ndarray:
        return self.average * np.exp(scores)

    def slopes(self, scores: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Slopes:
        scores, power = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE), self.power
        ratio, curvatures = response * np.exp(-scores), weights * np.exp((2 - power) * scores)
        if power == 1:
            excess = ratio * np.log(np.maximum(ratio, 1e-30)) - ratio + 1
        elif power == 2:
            excess = ratio - np.log(np.maximum(ratio, 1e-30)) - 1
        else:
            excess = (ratio ** (2 - power) - (2 - power) * ratio + 1 - power) / ((1 - power) * (2 - power))
        return Slopes((curvatures * excess)[0], curvatures * (ratio - 1), curvatures, np.exp(scores))
