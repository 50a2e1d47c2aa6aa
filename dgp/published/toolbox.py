"""The published method's toolbox."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dgp.data.frames import Values, take
from dgp.data.rows import ClassWeight, Rows
from dgp.data.settings import require_choice, require_number, require_whole
from dgp.data.table import Table, make_table
from dgp.data.target import preference
from dgp.data.training import Questionnaire
from dgp.evolution.batch import BatchFitness, in_proportion
from dgp.evolution.breeding import Breeding
from dgp.evolution.fitness import FitnessChoice, fitness_weights, measure_names, mutation_rates
from dgp.evolution.individual import Fitness
from dgp.evolution.operators import GENE_KINDS
from dgp.evolution.toolbox import Labelled, Seed, Toolbox
from dgp.graph.nodes import Graph, Node, Terminal, Test
from dgp.graph.simplify import simplify, skip_one_way_tests
from dgp.graph.walker import ask
from dgp.kernels.blocks import ROWS
from dgp.kernels.rng import generator
from dgp.kernels.score import MEASURES, NO_HITS, VOTE
from dgp.kernels.walk import Shape, visit
from dgp.published.attributes import discretise, make_questions
from dgp.published.calibration import fit_scale
from dgp.published.fitness import CHOICES, Drawn, GraphFitness, Samples
from dgp.published.genome import (
    DecisionGraph,
    GeneMutation,
    Mutation,
    NodeExchange,
    graph_layout,
    random_genes,
)
from dgp.published.pruning import prune_genes
from dgp.published.thinning import within_time
from dgp.published.warm_start import translate
from dgp.validation.record import Record, make_record

MAX_NODES = 10_000  # of each kind
_MOST_COPIES = 4  # of a row, on average, in the sample that a batch fitness sees
_FLATTERY = 3.0  # set by log loss on test rows


def make_toolbox(
    frame: Any,
    labels: Any,
    *,
    n_roots: int = 50,
    n_internal: int = 50,
    n_terminals: int = 100,
    n_votes: int = 10,
    population_size: int = 503,
    crossover_rate: float = 0.1,
    mutation_rate: float = 0.02,
    attribute_mutation_rate: float | None = None,
    connection_mutation_rate: float | None = None,
    root_mutation_rate: float | None = None,
    fitness: FitnessChoice = "accuracy",
    prune: bool | None = None,
    branching: str = "binary",
    cuts: Mapping[Any, Sequence[Any]] | int | None = None,
    resample: bool = True,
    selection: str = "tournament",
    tournament_size: int = 7,
    sample_weight: Any = None,
    groups: Any = None,
    class_weight: ClassWeight = None,
    time_limit: float | None = None,
    random_state: Seed = None,
    n_jobs: int | None = 1,
) -> Toolbox:
    """A `deap.base.Toolbox` that breeds the published method's decision graphs on this table.

    It holds `individual`, `population`, `mate`, `mutate` with its three parts, `select`, `evaluate`, `clone`
    and `map`, and for `dgp.evolve` also `breed`, `resample`, `measure` and `freeze`.

    Parameters
    ----------
    frame, labels : the training rows, and their classes.
    sample_weight, groups : as in the estimators' `fit`.
    time_limit : the run's seconds. A table too large to prepare within them is thinned.
    n_roots, n_internal, n_terminals, n_votes, population_size, crossover_rate, mutation_rate,
        attribute_mutation_rate, connection_mutation_rate, root_mutation_rate, fitness, prune, branching,
        cuts, resample, selection, tournament_size, class_weight, random_state, n_jobs : as in
        `DecisionGraphClassifier`.

    Returns
    -------
    The toolbox, for `dgp.evolve` or for one of DEAP's own loops.
    """
    require_whole(1, MAX_NODES, n_roots=n_roots, n_terminals=n_terminals, n_votes=n_votes)
    require_whole(0, MAX_NODES, n_internal=n_internal)
    require_number(0, 1, crossover_rate=crossover_rate)
    rates = mutation_rates(
        mutation_rate, attribute_mutation_rate, connection_mutation_rate, root_mutation_rate
    )
    require_choice((None, True, False), prune=prune)
    # Settings name a checkpoint, and these say nothing new at their defaults.
    unusual: dict[str, Any] = {
        f"{kind[:-1]}_mutation_rate": rate for kind, rate in rates.items() if rate != mutation_rate
    }
    names = measure_names(fitness, CHOICES)
    if "size" in names if prune is None else prune:
        unusual["prune"] = True
    unusual |= {} if cuts is None else {"cuts": cuts}
    require_choice(("binary", "multiway"), branching=branching)
    require_choice((True, False), resample=resample)
    return PublishedToolbox(
        within_time(make_table(frame, labels, sample_weight, class_weight, groups=groups), time_limit),
        random_state,
        n_jobs,
        selection,
        sizes=(int(n_roots), int(n_roots + n_internal), int(n_terminals), int(n_votes)),
        population_size=population_size,
        rates=(float(crossover_rate), float(mutation_rate)),
        fitness=fitness,
        branching=branching,
        resample=resample,
        tournament_size=tournament_size,
        **unusual,
    )


class PublishedToolbox(Toolbox):
    """The toolbox of Mabu, Obayashi and Kuremoto's method."""

    generations = 2000

    def __init__(
        self, table: Table, random_state: Seed, n_jobs: int | None, selection: str, **settings: Any
    ) -> None:
        super().__init__(table, random_state, n_jobs, selection, **settings)
        self.training = training = discretise(table, settings.get("cuts"))
        self.columns = training.columns
        self.weights = fitness_weights(settings["fitness"])
        questions = make_questions(training, settings["branching"] == "multiway")
        self.questionnaire = Questionnaire(training, questions)
        n_roots, n_tests, n_terminals, n_votes = settings["sizes"]
        width = max(question.n_branches for question in questions)
        shape = Shape(n_roots, n_tests, n_terminals, width, n_votes)
        self.layout = graph_layout(shape, questions, training.columns)
        self.samples = Samples(training, self.questionnaire)
        fitness = settings["fitness"]
        self.scoring = GraphFitness(self.layout, self.samples, fitness, "prune" in settings, self.workers)
        self.layout.scoring, self._row_weights = self.scoring, table.rows.weights
        crossover_rate, mutation_rate = settings["rates"]
        self.equip(
            evaluate=fitness if isinstance(fitness, BatchFitness) else self.scoring,
            mate=NodeExchange(self.layout, self.stream, crossover_rate),
            mutate=Mutation(self.layout, self.stream, self),
            breed=Breeding(self, elite_share=3 / 503, crossover_share=200 / 503),
        )
        for kind in GENE_KINDS:
            rate = settings.get(f"{kind.removesuffix('s')}_mutation_rate", mutation_rate)
            self.equip(**{f"mutate_{kind}": GeneMutation(self.layout, self.stream, kind, rate)})

    def _individual(self) -> DecisionGraph:
        return self._holder(random_genes(self.layout, self.stream))

    def _holder(self, genes: np.ndarray) -> DecisionGraph:
        return DecisionGraph(genes, self.layout, Fitness((), self.weights))

    def _translated(self, graph: Any) -> np.ndarray:
        return translate(graph, self.layout, self.training)

    def _training_votes(self, genes: np.ndarray) -> np.ndarray:
        return self._votes(genes, self.samples.whole, self.training.owners)

    def _votes(self, genes: np.ndarray, drawn: Drawn, places: np.ndarray) -> np.ndarray:
        return self.scoring.votes(genes, drawn).take(places, axis=2).swapaxes(1, 2)

    def _training_hits(self, genes: np.ndarray) -> np.ndarray:
        order = preference(self.training.class_weights)
        winners = order[self._training_votes(genes)[:, :, order].argmax(axis=2)]
        return winners == self.training.labels[self.training.owners]

    def sample_votes(self) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        drawn, owners = self.samples.current, self.training.owners
        if drawn is self.samples.whole:
            members = in_proportion(self._row_weights, _MOST_COPIES * len(owners))
        else:
            members = self._members(drawn)
        votes_of = partial(self._votes, drawn=drawn, places=np.searchsorted(drawn.rows, owners[members]))
        return self.positions[members], self.training.labels[owners[members]], votes_of

    def _members(self, drawn: Drawn) -> np.ndarray:
        """For each copy of a distinct row in a sample, a row of the table that it stands for."""
        most = _MOST_COPIES * len(self._row_weights)
        distinct = drawn.rows[in_proportion(drawn.copies.astype(float), most)]
        order = np.argsort(self.training.owners, kind="stable")
        running, sizes = np.append(0, self._row_weights[order].cumsum()), np.bincount(self.training.owners)
        first, stop = (sizes.cumsum() - sizes)[distinct], sizes.cumsum()[distinct]
        shares = np.random.default_rng(zlib.crc32(drawn.copies.tobytes())).random(len(distinct))
        spots = running[first] + shares * (running[stop] - running[first])
        return np.sort(order[(np.searchsorted(running, spots, "right") - 1).clip(first, stop - 1)])

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.layout.scoring = self.scoring

    def sample_hits(self, individuals: Sequence[Any]) -> np.ndarray:
        return self.scoring.hits(self.layout.matrix(individuals))

    def sample_copies(self) -> np.ndarray:
        return self.samples.current.copies

    def _predictions(self, rows: Labelled) -> Callable[[Any], np.ndarray]:
        """It walks the genome itself, which is far quicker than freezing it."""
        values, n_rows = list(rows.values.values()), len(rows.truth)
        answers = ask(self.layout.questions, self.questionnaire.first_set, values, n_rows)
        order, shape = preference(self.training.class_weights), self.layout.shape

        def predict(individual: Any) -> np.ndarray:
            voted = self.scoring.inspect(individual, VOTE)[1].terminal_classes
            genes = self.layout.matrix([individual])[0]
            if self.scoring.prune:
                genes = self._pruned_genes(genes)
            scores, no_traffic = np.zeros((len(order), len(answers.rows) * ROWS), np.int32), NO_HITS
            visit(genes, shape, answers, (voted[:, None] == order).astype(np.int32), scores, no_traffic)
            return order[scores[:, :n_rows].argmax(axis=0)]

        return predict

    def _pruned_genes(self, genes: np.ndarray) -> np.ndarray:
        return prune_genes(genes, self.layout, self.samples.whole.answers)

    def _resample(self, elite: Any) -> None:
        if self.settings["resample"]:
            self.samples.draw(self.scoring.inspect(elite, VOTE)[1].right, generator(self.stream))

    def use_all_rows(self) -> bool:
        was, self.samples.current = self.samples.current, self.samples.whole
        return was is not self.samples.whole

    def _measure(self, individual: Any) -> dict[str, float]:
        measures = dict(zip(MEASURES, self.scoring.inspect(individual)[0].tolist(), strict=True))
        return measures | {"size": int(measures["size"])}

    def scorer(self, individual: Any) -> Graph:
        training, n_classes = self.training, len(self.training.classes)
        voted = self.scoring.inspect(individual, VOTE)[1].terminal_classes
        if self.scoring.prune:
            individual = self._holder(self._pruned_genes(self.layout.matrix([individual])[0]))
        questions, nodes = self.layout.questions, list[Node]()
        for at, links in zip(individual.attributes.tolist(), individual.connections.tolist(), strict=True):
            nodes.append(Test(questions[at], tuple(links[: questions[at].n_branches])))
        for label, link in zip(voted.tolist(), individual.terminal_connections.tolist(), strict=True):
            nodes.append(Terminal(tuple(int(label == other) for other in range(n_classes)), link))
        target = replace(self.target.of_classes("votes"), frequencies=tuple(training.class_weights.tolist()))
        graph = Graph(inputs=self.inputs, columns=self.columns, target=target, start=(0,) * n_classes)
        roots, max_votes = tuple(individual.roots.tolist()), self.layout.shape.n_votes
        graph = replace(graph, nodes=tuple(nodes), roots=roots, max_votes=max_votes)
        graph = skip_one_way_tests(graph) if self.scoring.prune else simplify(graph)

        # The search has flattered the graph on these rows, the more so the fewer they are.
        doubt = min(0.5, _FLATTERY / training.weights.sum() ** 0.5)
        targets = np.outer(doubt * training.class_weights / training.weights.sum(), training.weights)
        targets[training.labels, np.arange(len(training.labels))] += (1 - doubt) * training.weights
        totals = graph.totals(self.values(graph), len(training.labels))
        return replace(graph, target=replace(target, scale=fit_scale(totals, targets)))

    def _recorded(self, individual: Any) -> tuple[Graph, Record]:
        graph, training = self.scorer(individual), self.training
        values = self.values(graph)
        rows = Rows(training.labels, training.weights, training.copies, training.copies)
        record = make_record(graph, graph.totals(values, len(rows.truth)), rows, partial(take, values))
        return graph.counted(values, rows), record

    def values(self, graph: Graph) -> Values:
        """The training rows, as a graph reads them."""
        places = {column.name: place for place, column in enumerate(self.columns)}
        return [self.training.values(places[column.name]) for column in graph.columns]

    def data(self) -> tuple[Any, ...]:
        training = self.training
        words = repr((repr(training.columns), training.classes.tolist()))
        return words, training.codes, training.labels, training.weights, *training.code_values
