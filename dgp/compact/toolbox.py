"""The compact method's toolbox."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from dgp.compact.freezing import Frozen, freeze
from dgp.compact.genome import CompactGraph, Genome
from dgp.compact.objective import Fit, Prices
from dgp.compact.operators import CardFitness, Improvement, MemeticBreeding, improve_all
from dgp.compact.problem import Brief, make_problem, with_loss
from dgp.compact.pruning import pruned
from dgp.compact.sample import MAX_COLUMNS, code_table, draw_sample
from dgp.compact.search import grown
from dgp.compact.steering import make_steering
from dgp.compact.structure import Structure
from dgp.compact.teacher import TEACHERS
from dgp.compact.variation import (
    AttributeMutation,
    ConnectionMutation,
    RootMutation,
    TestExchange,
    random_test,
    read,
)
from dgp.compact.warm_start import translate
from dgp.data.frames import as_frame
from dgp.data.rows import ClassWeight
from dgp.data.settings import require_choice, require_number, require_whole
from dgp.data.table import Table, make_table
from dgp.data.target import POWERS, Classes, Number, make_scaling
from dgp.data.threads import one_blas_thread
from dgp.data.training import whole_numbers
from dgp.evolution.batch import BatchFitness, areas_under_curve, in_proportion
from dgp.evolution.fitness import FitnessChoice, fitness_weights, measure_names, mutation_rates
from dgp.evolution.individual import Fitness
from dgp.evolution.operators import Mutation
from dgp.evolution.toolbox import Seed, Toolbox
from dgp.kernels.index import Parameters
from dgp.kernels.rng import generator
from dgp.kernels.score import gini_index
from dgp.model import Model
from dgp.scorecard.card import MAX_TESTS, Scorecard
from dgp.structure.index import evaluate, safe_lopsided
from dgp.structure.leaves import model_leaves
from dgp.validation.record import Record, make_record

MAX_DEPTH = 6
_MAX_ROWS = 16_000  # that the search learns from; more would hardly change so small a card
_FEW_TOTALS = 4  # each further so many cost as much again, so the rows are cut, down to a quarter
_COLUMNS_A_SECOND = 100  # so many are prepared in a fraction of a second
_MEASURES = ("cost", "accuracy", "balanced_accuracy", "auc", "sei", "gini", "size")


def make_compact_toolbox(
    frame: Any,
    labels: Any,
    *,
    task: str = "classes",
    loss: str = "auto",
    max_tests: int = 16,
    max_depth: int = 2,
    monotonic_cst: Any = None,
    require: Any = None,
    exclude: Any = None,
    cuts: Mapping[Any, Sequence[Any]] | None = None,
    scaling: Any = None,
    prices: Prices | None = None,
    teacher: Any = "blend",
    fitness: FitnessChoice = "cost",
    population_size: int = 3,
    crossover_share: float = 0.5,
    crossover_rate: float = 0.3,
    mutation_rate: float = 0.1,
    attribute_mutation_rate: float | None = None,
    connection_mutation_rate: float | None = None,
    root_mutation_rate: float | None = None,
    selection: str = "tournament",
    tournament_size: int = 2,
    sample_weight: Any = None,
    exposure: Any = None,
    groups: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> CompactToolbox:
    """A `deap.base.Toolbox` that breeds scorecards on this table. It also holds `improve`, a local search.

    Parameters
    ----------
    frame, labels : the training rows, and the column to predict.
    task : "classes", or "number" for the toolbox of `CompactGraphRegressor`.
    sample_weight, exposure, groups : as in the estimators' `fit`.
    attribute_mutation_rate, connection_mutation_rate, root_mutation_rate : P_m for one kind of mutation.
    loss, max_tests, max_depth, monotonic_cst, require, exclude, cuts, scaling, prices, teacher, fitness,
        population_size, crossover_share, crossover_rate, mutation_rate, selection, tournament_size,
        class_weight, time_limit, random_state, n_jobs : as in `CompactGraphClassifier` and
        `CompactGraphRegressor`.

    Returns
    -------
    The toolbox, for `dgp.evolve` or for one of DEAP's own loops.
    """
    require_whole(1, MAX_TESTS, max_tests=max_tests)
    require_whole(1, MAX_DEPTH, max_depth=max_depth)
    require_choice(("classes", "number"), task=task)
    require_choice(("auto", *POWERS), loss=loss)
    if task == "number" and not (scaling is None and class_weight is None):
        raise ValueError("scaling and class_weight are for classes.")
    if task == "classes" and not (loss == "auto" and exposure is None):
        raise ValueError("loss and exposure are for a numeric target.")
    require_number(0, 1, crossover_share=crossover_share, crossover_rate=crossover_rate)
    rates = mutation_rates(
        mutation_rate, attribute_mutation_rate, connection_mutation_rate, root_mutation_rate
    )
    if not hasattr(teacher, "fit"):
        require_choice((*TEACHERS, None), teacher=teacher)
    if not isinstance(prices, Prices | None):
        raise ValueError(f"prices must be a dgp.Prices or None; got {prices!r}.")
    measure_names(fitness, _MEASURES if task == "classes" else ("cost", "r2", "size"))
    if callable(fitness) and not isinstance(fitness, BatchFitness):
        raise ValueError(
            "A scorecard's fitness is a name or a `dgp.batch_fitness`; or register your own `evaluate`."
        )
    seconds = math.inf if time_limit is None else time_limit
    deadline = time.monotonic() + seconds / 2
    steering = make_steering(frame := as_frame(frame), monotonic_cst, require, exclude, cuts)
    if len(steering.require) > max_tests:
        raise ValueError(f"require names {len(steering.require)} columns, but max_tests is {max_tests}.")
    exclude, require, is_numeric = steering.exclude, steering.require, task == "number"
    table = make_table(
        frame, labels, sample_weight, class_weight, exclude, require, is_numeric, groups, exposure
    )
    return CompactToolbox(
        _with_totals(table, scaling),
        Brief(steering, prices or Prices(), teacher, int(max_tests), int(max_depth)),
        int(np.clip(seconds * _COLUMNS_A_SECOND, MAX_COLUMNS // 8, MAX_COLUMNS)),
        deadline,
        random_state,
        n_jobs,
        selection,
        loss=loss,
        fitness=fitness,
        population_size=population_size,
        crossover_share=crossover_share,
        crossover_rate=float(crossover_rate),
        mutation_rates=rates,
        tournament_size=tournament_size,
    )


def _with_totals(table: Table, scaling: Any) -> Table:
    """Two classes share one total, and so do ordered grades."""
    target, scaling = table.target, make_scaling(scaling, table.target)
    if not isinstance(target, Classes):
        return table
    ranks = table.grades if len(target.labels) > 2 else (0, 1)
    return replace(table, target=replace(target, ranks=ranks).with_scaling(scaling))


def _votes(card: Scorecard, totals: np.ndarray) -> np.ndarray:
    """The points of each class, of which the most win unless they tie; or a number's prediction."""
    if isinstance(card.target, Classes):
        return card.target.class_points(totals) + np.array(card.target.bonus, np.int32)[:, None]
    return card.target.expected(totals)


class CompactToolbox(Toolbox):
    """The toolbox of scorecards."""

    generations = 1
    layout: Genome

    @one_blas_thread()
    def __init__(
        self,
        table: Table,
        brief: Brief,
        max_columns: int,
        deadline: float,
        random_state: Seed,
        n_jobs: int | None,
        selection: str,
        **settings: Any,
    ) -> None:
        super().__init__(table, random_state, n_jobs, selection, brief=brief, **settings)
        self.weights = fitness_weights(settings["fitness"])
        self.coded = code_table(table, brief.steering, max_columns)
        max_rows = _MAX_ROWS // int(np.clip(len(self.target.point_titles) // _FEW_TOTALS, 1, 4))
        self.sample = draw_sample(self.coded, self.target, max_rows)
        self.is_sampled = len(table.positions) > max_rows
        # An unseeded run must meet the same synthetic rows again when it resumes from a checkpoint.
        rng = np.random.default_rng(self.settings["seed"] or 0)
        if isinstance(self.target, Number):
            self.target = with_loss(self.sample, self.target, settings["loss"], brief, rng)
        self.objective, first, self._nats = make_problem(
            self.sample, self.target, brief, not self.is_sampled, rng, deadline
        )
        self.columns = tuple(coding.column for coding in self.coded.codings)
        self.layout = Genome(self.objective, getattr(self.target, "labels", ()))
        self._pilot = first.structure
        self._remember()
        fitness = settings["fitness"]
        self.equip(
            evaluate=fitness if isinstance(fitness, BatchFitness) else CardFitness(self, fitness),
            mate=TestExchange(self.layout, self.stream, self.objective, settings["crossover_rate"]),
            mutate=Mutation(self.layout, self.stream, self),
            improve=Improvement(self),
            breed=MemeticBreeding(self, settings["population_size"], settings["crossover_share"]),
        )
        kinds: tuple[Any, ...] = (AttributeMutation, ConnectionMutation, RootMutation)
        for kind, (name, rate) in zip(kinds, settings["mutation_rates"].items(), strict=True):
            self.equip(**{f"mutate_{name}": kind(self.layout, self.stream, self.objective, rate)})

    def _remember(self) -> None:
        """A card often lasts for generations."""
        self._fit, self._frozen = lru_cache(32)(self._fit_anew), lru_cache(32)(self._freeze_anew)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fit": None, "_frozen": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._remember()

    def data(self) -> tuple[Any, ...]:
        objective = self.objective  # a hurried teacher makes another run
        words = repr((self.columns, self.target))
        return words, self.layout.key, objective.codes, objective.response, objective.weights

    def structure(self, individual: Any) -> Structure:
        """An individual's usable tests."""
        return read(self.layout.matrix([individual])[0], self.layout, self.objective)

    def fit(self, genes: np.ndarray) -> Fit:
        """The fit of a card's genes, within the constraints."""
        return self._fit(read(genes, self.layout, self.objective))

    @one_blas_thread()
    def _fit_anew(self, structure: Structure) -> Fit:
        """Always from the same start, so that a card's fitness does not depend on how it was found."""
        fit = self.objective.fit(structure)
        return pruned(self.objective, fit, is_thrifty=False) if any(self.objective.directions) else fit

    def _individual(self) -> CompactGraph:
        rng = generator(self.stream)
        n_tests = rng.integers(1, min(self.objective.max_tests, 4) + 1)
        splits = [random_test(self.objective, rng) for _ in range(n_tests)]
        return self._holder(self.layout.encode(self.objective.allowed(splits)))

    def _holder(self, genes: np.ndarray) -> CompactGraph:
        return CompactGraph(genes, self.layout, Fitness((), self.weights))

    def _translated(self, graph: Any) -> np.ndarray:
        fit = self.objective.fit(translate(graph, self.layout, self.objective))
        return self.layout.encode(pruned(self.objective, fit, is_thrifty=False).structure)

    def first_generation(self, seeds: Sequence[Any] = ()) -> list[Any]:
        """Random cards and the pilot's, improved; and the seeds as they are."""
        population = super().first_generation()
        population[0].genes[:] = self.layout.encode(self._pilot)
        population = improve_all(self, population)
        for seed in seeds:
            population.append(self.clone(population[0]))
            population[-1].genes[:] = seed.genes
        return population

    @one_blas_thread()
    def _freeze_anew(self, structure: Structure, on_all_rows: bool) -> Frozen:
        neutral = (self.target.neutral,) * self.objective.loss.n_totals
        steering = self.settings["brief"].steering
        blank = Scorecard(
            inputs=self.inputs, columns=(), target=self.target, start=neutral, steering=steering
        )
        coded = self.coded if on_all_rows else self.sample
        return freeze(blank, self.objective, self._fit(structure), coded, self._nats, on_all_rows)

    def _on_sample(self, individual: Any) -> Frozen:
        return self._frozen(self.structure(individual), False)

    def measures(self, fit: Fit, fitness: FitnessChoice) -> list[float]:
        """The measures that a choice of fitness names, on the search's rows."""
        n_lacking, cost = self.objective.rank(fit)
        found = {"cost": cost / float(self.objective.weights.sum()) + n_lacking * 1e6}
        names = measure_names(fitness)
        if names != ["cost"]:
            found |= self._figures(self._frozen(fit.structure, False))
        if isinstance(fitness, Mapping):
            return [sum(found[name] * fitness[name] for name in names)]
        return [found[name] for name in names]

    def _figures(self, frozen: Frozen) -> dict[str, float]:
        card, totals, rows = frozen.card, frozen.totals, frozen.coded.rows
        outcomes = card.target.outcomes(totals)
        found = {
            card.target.score_name: card.target.score(outcomes, rows.truth, rows.weights),
            "size": card.n_tests,
        }
        if not isinstance(card.target, Classes):
            return found
        labels, sizes = card.target.labels, np.bincount(rows.truth, rows.weights)
        values = frozen.coded.values(card.columns)
        leaves = model_leaves(card, values, rows.truth, whole_numbers(rows.weights), len(labels))
        recalls = (
            np.bincount(rows.truth, rows.weights * (outcomes == rows.truth))[sizes > 0] / sizes[sizes > 0]
        )
        sei = evaluate(leaves, labels, Parameters(safe_lopsided(sizes))).value
        auc = areas_under_curve(_votes(card, totals)[None], rows.truth, rows.weights).item()
        gini = gini_index(np.vstack([leaves.counts, np.asarray(leaves.never_cast)]))
        return found | {"balanced_accuracy": float(recalls.mean()), "sei": sei, "auc": auc, "gini": gini}

    def _measure(self, individual: Any) -> dict[str, float]:
        found = self._figures(self._on_sample(individual))
        return {name: found[name] for name in ("accuracy", "r2", "sei", "size") if name in found}

    def _totals(self, genes: np.ndarray, rows: Any) -> Iterator[tuple[Scorecard, np.ndarray]]:
        """Each card, and its totals for some of the table's rows."""
        for row in genes:
            card = self._frozen(read(row, self.layout, self.objective), False).card
            yield card, card.totals(self.coded.values(card.columns, rows), len(self.coded.rows.truth[rows]))

    def _training_votes(self, genes: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        return np.array([_votes(*scored).T for scored in self._totals(genes, rows)])

    def _training_hits(self, genes: np.ndarray) -> np.ndarray:
        return self._hits(self._totals(genes, slice(None)), self.coded.rows.truth)

    def sample_votes(self) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        members = in_proportion(self.coded.rows.weights, _MAX_ROWS)
        return (
            self.positions[members],
            self.coded.rows.truth[members],
            partial(self._training_votes, rows=members),
        )

    def sample_hits(self, individuals: Sequence[Any]) -> np.ndarray:
        scored = ((card, totals) for card, _, totals in map(self._on_sample, individuals))
        return self._hits(scored, self.sample.rows.truth)

    def _hits(self, scored: Iterable[tuple[Scorecard, np.ndarray]], truth: np.ndarray) -> np.ndarray:
        return np.array([self._are_right(card.target.outcomes(totals), truth) for card, totals in scored])

    def sample_copies(self) -> np.ndarray:
        return whole_numbers(self.sample.rows.weights)

    def _are_right(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """A number is right if it is within the noise, as in epsilon-lexicase selection."""
        if isinstance(self.target, Classes):
            return predictions == truth
        loss = self.objective.loss
        noise = (loss.spread if self.target.combine is np.add else loss.average) * self._nats**-0.5
        return np.abs(predictions - truth) <= noise

    def scorer(self, individual: Any) -> Scorecard:
        return self._on_sample(individual).card

    def _recorded(self, individual: Any) -> tuple[Scorecard, Record]:
        card, coded, totals = self._frozen(self.structure(individual), self.is_sampled)
        return card, make_record(card, totals, coded.rows, partial(coded.values, card.columns))

    def check(self, model: Model) -> None:
        for name in self.settings["brief"].steering.require:
            if name not in model.importances:
                raise ValueError(
                    f"require cannot be met: no test of {name!r} counts, within the other settings."
                )

    @one_blas_thread()
    def smaller_models(self, individual: Any) -> list[Model]:
        """A model of each smaller size, the smallest first. Each drops the weakest test of the next."""
        fit, models, rng = self._fit(self.structure(individual)), dict[int, Model](), np.random.default_rng(0)
        for size in range(len(fit.structure) - 1, max(len(self.objective.required), 1) - 1, -1):
            objective = replace(self.objective, max_tests=size)
            fit = pruned(objective, fit, is_thrifty=False)
            rival = grown(objective, fit, rng, 1)
            fit = min(fit, rival, key=objective.rank) if len(rival.structure) == size else fit
            model = self.freeze(self._holder(self.layout.encode(fit.structure)))
            models.setdefault(model.n_tests, model)
        return [models[size] for size in sorted(models) if size]
