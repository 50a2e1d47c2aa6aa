"""Accuracy against size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dgp.export.cards import COLOURS
from dgp.graph.errors import r_squared
from dgp.plot.style import new_figure


def plot_front(models: Sequence[Any], frame: Any = None, labels: Any = None) -> Figure:
    """Draw the accuracy of each model of a `front_` on its training rows, and on other rows if given."""
    if (frame is None) != (labels is None):
        raise ValueError("Give both rows and their labels, or neither.")
    is_numeric = models[0].graph.is_numeric
    records, truth = [model.record for model in models], np.asarray(labels).ravel()
    lines = {
        "training rows": [
            own.r2 if is_numeric else np.trace(own.confusion) / np.sum(own.confusion) for own in records
        ]
    }
    if frame is not None:
        answers = (model.predict(frame) for model in models)
        lines["given rows"] = [
            r_squared(own, truth) if is_numeric else np.mean(own == truth) for own in answers
        ]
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
