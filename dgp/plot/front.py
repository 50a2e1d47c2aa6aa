"""Accuracy against size."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dgp.export.markup import COLOURS
from dgp.plot.style import literal, new_figure, tidy


def plot_front(
    models: Sequence[Any],
    frame: Any = None,
    labels: Any = None,
    *,
    objectives: Sequence[str] = ("first objective", "second objective"),
) -> Figure:
    """Draw a front, and return the matplotlib figure.

    Parameters
    ----------
    models : a `front_`, whose accuracy is drawn against its size; or a hall of fame with two objectives.
    frame, labels : other rows to measure the models on.
    objectives : the titles of a hall of fame's axes.
    """
    if not len(models):
        raise ValueError("There is nothing to plot: the front is empty.")
    if hasattr(models[0], "fitness"):
        if frame is not None or len(models[0].fitness.values) < 2:
            raise ValueError(
                "A hall of fame needs two objectives, and takes no rows; or give `hall_of_fame_models`."
            )
        figure = new_figure(6, 3.6)
        first, second = zip(*sorted(graph.fitness.values[:2] for graph in models), strict=True)
        panel = figure.add_subplot(xlabel=literal(objectives[1]), ylabel=literal(objectives[0]))
        panel.plot(second, first, "o-", color=COLOURS[0])
        tidy(panel)
        return figure
    if (frame is None) != (labels is None):
        raise ValueError("Give both rows and their labels, or neither.")
    target = models[0].scorer.target
    is_numeric, lines = target.score_name == "r2", {"training rows": [model.record.score for model in models]}
    if frame is not None:
        answers = [model.scorer.apply(frame, model.scorer.target.outcomes) for model in models]
        lines["given rows"] = [target.score(answer, target.encode(labels, len(answer))) for answer in answers]
    figure = new_figure(6, 3.6)
    panel = figure.add_subplot(xlabel="tests", ylabel="R²" if is_numeric else "accuracy")
    for (name, accuracies), colour, marker in zip(lines.items(), COLOURS, "os", strict=False):
        panel.plot([model.n_tests for model in models], accuracies, marker=marker, color=colour, label=name)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    tidy(panel)
    panel.legend(frameon=False, loc="lower right")
    return figure
