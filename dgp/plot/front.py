"""Accuracy against size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dgp.export.cards import COLOURS
from dgp.plot.style import new_figure


def plot_front(models: Sequence[Any], frame: Any = None, labels: Any = None) -> Figure:
    """Draw the accuracy of each model of a `front_` on its training rows, and on other rows if given."""
    if (frame is None) != (labels is None):
        raise ValueError("Give both rows and their labels, or neither.")
    lines = {
        "training rows": [
            np.trace(model.record.confusion) / np.sum(model.record.confusion) for model in models
        ]
    }
    if frame is not None:
        lines["given rows"] = [
            np.mean(model.predict(frame) == np.asarray(labels).ravel()) for model in models
        ]
    figure = new_figure(6, 3.6)
    panel = figure.add_subplot(xlabel="tests", ylabel="accuracy")
    for (name, accuracies), colour, marker in zip(lines.items(), COLOURS, "os", strict=False):
        panel.plot([model.n_tests for model in models], accuracies, marker=marker, color=colour, label=name)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
    panel.legend(frameon=False, loc="lower right")
    return figure
