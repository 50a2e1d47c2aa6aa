"""The two decision-graph classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from dgp.compact.toolbox import make_compact_toolbox
from dgp.data import deciding
from dgp.data.columns import class_places
from dgp.data.rows import ClassWeight, weigh
from dgp.data.target import Decision
from dgp.estimators.base import CompactEstimator, Finish, Given, GraphEstimator
from dgp.evolution.fitness import FitnessChoice
from dgp.evolution.toolbox import Toolbox
from dgp.model import Model
from dgp.published.toolbox import make_toolbox
from dgp.validation.record import with_outcomes


@dataclass(eq=False, repr=False, kw_only=True)
class GraphClassifier(ClassifierMixin, GraphEstimator):
    """What the two classifiers share."""

    class_weight: ClassWeight = None
    costs: Mapping[Any, float] | None = None
    recall: Mapping[Any, float] | None = None

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row of `X`, a table with the columns of training."""
        rows, scorer = self._checked(X), self.model_.scorer
        return scorer.apply(rows, lambda totals: self.classes_.take(scorer.target.outcomes(totals)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of the rows of `X`, as (rows, classes) in the order of `classes_`."""
        rows = self._checked(X)
        return self.model_.predict_proba(rows)

    def _finish(self, toolbox: Toolbox, given: Given, deadline: float) -> Finish:
        decision = self._decision(given, toolbox.target.of_classes("costs").labels, deadline)

        def decided(model: Model) -> Model:
            if decision is None:
                return model
            scorer = replace(
                model.scorer, target=replace(model.scorer.target.of_classes("costs"), decision=decision)
            )
            outcomes = scorer.apply(given.frame, scorer.target.outcomes)
            truth = scorer.target.encode(given.y, len(outcomes))
            rows = weigh(truth, given.sample_weight, model.record.class_weight)
            return Model(scorer, with_outcomes(model.record, scorer.target, outcomes, rows))

        return decided

    def _decision(self, given: Given, classes: tuple[Any, ...], deadline: float) -> Decision | None:
        if self.recall is None:
            return None if self.costs is None else deciding.by_costs(classes, self.costs)
        if self.costs is not None:
            raise ValueError("Give costs or recall, not both: each of them sets the cut-off.")
        wanted, frame = deciding.wanted_recall(classes, self.recall), given.frame
        is_wanted = (places := class_places(classes, given.y, len(frame))) == wanted[0]
        found, chances = [np.empty(0, np.intp)], [np.empty((0, len(classes)))]
        for fold, model in self._held_out_models(given, places, is_wanted.sum(), deadline):
            found.append(fold[is_wanted[fold]])
            chances.append(model.predict_proba(frame.iloc[found[-1]]))
        weights = given.weights[np.concatenate(found)]
        return deciding.by_recall(wanted, np.vstack(chances), weights, is_held_out=True)


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionGraphClassifier(GraphClassifier):
    """The evolutionary decision graph of Mabu, Obayashi and Kuremoto, by default at their Table 2's settings.

    Parameters
    ----------
    n_roots, n_internal, n_terminals : the number of root, internal and transient terminal nodes.
    n_votes : a row's walk ends after this many terminals.
    population_size, generations : the size of the search.
    crossover_rate, mutation_rate : P_c for each node, and P_m for each gene.
    attribute_mutation_rate, connection_mutation_rate, root_mutation_rate : P_m for one kind of gene.
    fitness : "accuracy", "sei", "balanced_accuracy", "auc", "gini" or "size"; a tuple of those, as several
        objectives; a dict of their factors in a sum; a `dgp.batch_fitness`; or a function to maximise. That
        is called with the reached terminals' class counts (terminals, classes), their levels (terminals,) and
        the confusion matrix.
    prune : whether the model keeps only the tests that split training rows; by default, if "size" counts.
    branching : "binary" for yes/no tests, or "multiway" for a branch to each interval or value.
    cuts : in place of the MDL cuts, a number of quantiles, or by column the thresholds of its questions.
    resample : whether each generation is scored on a new sample.
    selection : "tournament" or "lexicase", which choose parents, or "nsga2", which chooses survivors.
    tournament_size : the entrants of each tournament.
    class_weight : None, "balanced", or a weight for each label.
    costs : by label, the cost of missing such a row. It moves the decision, and not the probabilities.
    recall : as {"ill": 0.9}, the share of one class to find. Up to five more fits set the cut-off.
    customize : a function that is given the toolbox before the run, and may change it.
    seeds : models or individuals, of any table, to put in the first generation.
    stats, halloffame, callback : as for `dgp.evolve`. The hall of fame is copied, not changed.
    islands, migrate_every : populations that evolve side by side, and the generations between migrations;
        without migration they are independent restarts.
    time_limit : seconds that `fit` may take.
    checkpoint : a folder from which a stopped run resumes.
    random_state : a seed, which fixes the result whatever `n_jobs` is.
    n_jobs : threads, or with islands processes; -1 for all cores, -2 for all but one.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    model_ : the `Model`, to read, explain, save and export.
    n_tests_ : its size.
    logbook_, hall_of_fame_ : DEAP's records of the run.
    hall_of_fame_models_ : the `Model` of each member of the hall of fame.
    classes_, feature_importances_, n_features_in_, feature_names_in_ : as elsewhere in scikit-learn.
    """

    n_roots: int = 50
    n_internal: int = 50
    n_terminals: int = 100
    n_votes: int = 10
    population_size: int = 503
    generations: int = 2000
    crossover_rate: float = 0.1
    mutation_rate: float = 0.02
    attribute_mutation_rate: float | None = None
    connection_mutation_rate: float | None = None
    root_mutation_rate: float | None = None
    fitness: FitnessChoice = "accuracy"
    prune: bool | None = None
    branching: str = "binary"
    cuts: Mapping[Any, Sequence[Any]] | int | None = None
    resample: bool = True
    tournament_size: int = 7

    _make_toolbox = staticmethod(make_toolbox)


@dataclass(eq=False, repr=False, kw_only=True)
class CompactGraphClassifier(GraphClassifier, CompactEstimator):
    """A scorecard: a few tests, each of one column in bands with whole points. Grades share one total.

    Parameters
    ----------
    max_tests : the most tests that the model may have. It has fewer where more would not help.
    max_depth : the most questions on the way to a test, its own included; 1 gives a flat scorecard.
    monotonic_cst : by column, 1 if the last class's chance may only rise with it, and -1 if only fall.
    require, exclude : columns that the model must, and must not, read.
    cuts : by column, its only thresholds. A value equal to one lies in the band above.
    scaling : a `dgp.Scaling`, or (points, odds, points to double them), for a scorecard's scale.
    prices : a `dgp.Prices`, which says what a reader pays for each part of the card.
    teacher : "blend", "forest", "linear", None or a scikit-learn estimator: what softens the labels, and
        labels the synthetic rows that fill up a small table.
    fitness : "cost", which is the loss plus the prices; or as for `DecisionGraphClassifier`, but no plain
        function.
    crossover_rate, mutation_rate : P_c and P_m, for each test.
    population_size, generations : the children that each generation breeds, and the generations.
    crossover_share : the share of each generation that is bred by crossover.
    selection, tournament_size, class_weight, costs, recall, customize, seeds, stats, halloffame, callback,
        islands, migrate_every, time_limit, checkpoint, random_state, n_jobs, verbose : as in
        `DecisionGraphClassifier`.

    Attributes
    ----------
    front_ : models of each size up to `model_`, the smallest first; `dgp.plot_front` draws them.
    The others are those of `DecisionGraphClassifier`.
    """

    max_tests: int = field(default=16, kw_only=False)
    scaling: Any = None

    _make_toolbox = staticmethod(make_compact_toolbox)
