"""Accuracy against size."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dgp.export.markup import COLOURS
from dgp.plot.style import new_figure


def plot_front(models: Sequence[Any], frame: Any = None, labels: Any = None) -> Figure:
    """Draw the accuracy of each model of a `front_` on its training rows, and on other rows if given."""
    if (frame is None) != (labels is None):
        raise ValueError("Give both rows and their labels, or neither.")
    target = models[0].scorer.target
    is_numeric, lines = target.score_name == "r2", {"training rows": [model.record.score for model in models]}
    if frame is not None:
        answers = [model.scorer.apply(frame, model.scorer.target.outcomes) for model in models]
        lines["given rows"] = [target.score(own, target.encode(labels, len(own))) for own in answers]
    figure = new_figure(6, 3.6)
    panel = figure.add_subplot(xlabel="tests", ylabel="R²" if is_numeric else "accuracy")
    for (name, accuracies), colour, marker in zip(lines.items(), COLOURS, "os", strict=False):
        panel.plot([model.n_tests for model in models], accuracies, marker=marker, color=colour, label=name)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
    panel.legend(frameon=False, loc="lower right")
    return figure
