"""Learning curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dgp.export.cards import COLOURS
from dgp.plot.style import literal, new_figure

_TITLES = {
    "fitness": "Fitness of the elite",
    "mean_fitness": "Mean fitness",
    "accuracy": "Elite's training accuracy",
    "sei": "Elite's SEI",
    "size": "Elite's tests",
    "gen": "generation",
    "time": "seconds",
}


def plot_logbook(logbooks: Any, fields: Sequence[str] | None = None, *, x: str = "gen") -> Figure:
    """Draw one logbook, or overlay a list of them or a dict of them by name, with a panel for each field.

    A dict's value may be a list of logbooks, which then share a colour. `fields` defaults to the elite's
    fitness, accuracy, SEI and size, and for a logbook of a stock DEAP loop to its statistics. `x` may be
    "time".
    """
    if not isinstance(logbooks, Mapping):
        several = len(logbooks) and not isinstance(logbooks[0], Mapping)
        logbooks = {f"run {i + 1}": book for i, book in enumerate(logbooks)} if several else {"": logbooks}
    if not logbooks or not all(len(books) for books in logbooks.values()):
        raise ValueError("There is nothing to plot: a logbook is empty.")
    groups = {name: [books] if isinstance(books[0], Mapping) else books for name, books in logbooks.items()}
    recorded = list(_columns(next(iter(groups.values()))[0]))
    if fields is None:
        own = [field for field in ("fitness", "accuracy", "sei", "size") if field in recorded]
        fields = (
            own if "fitness" in own else [field for field in recorded if field not in (x, "gen", "nevals")]
        )
    fields = [fields] if isinstance(fields, str) else fields
    if not fields:
        raise ValueError("The logbook has no statistics to plot; pass `stats=` to the algorithm.")

    n_across = 2 if len(fields) == 4 else min(len(fields), 3)
    n_down = -(-len(fields) // n_across)
    figure = new_figure(4.2 * n_across, 2.7 * n_down + 0.3)
    panels = [figure.add_subplot(n_down, n_across, place + 1) for place in range(len(fields))]
    handles = {}
    for group, (name, books) in enumerate(groups.items()):
        style: dict[str, Any] = {
            "color": COLOURS[group % len(COLOURS)],
            "alpha": max(0.35, 1 / len(books)),
            "linewidth": 1,
        }
        for columns in map(_columns, books):
            for field, panel in zip(fields, panels, strict=True):
                if absent := {field, x} - columns.keys():
                    raise ValueError(
                        f"The logbook has no field {absent.pop()!r}; it has {', '.join(columns)}."
                    )
                handles[literal(name)] = panel.plot(columns[x], np.array(columns[field], float), **style)[0]
    for field, panel in zip(fields, panels, strict=True):
        panel.set(title=_TITLES.get(field, literal(field)), xlabel=_TITLES.get(x, literal(x)))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=x == "gen", steps=[1, 2, 5, 10]))
        if field == "size":
            panel.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    if list(groups) != [""]:
        legend = figure.legend(handles.values(), handles, loc="outside upper center", ncols=5, frameon=False)
        for line in legend.get_lines():
            line.set(alpha=1, linewidth=2.5)
    return figure


def _columns(logbook: Any) -> dict[str, list[Any]]:
    """The logbook's fields, and those of its chapters as "chapter.field"."""
    columns = {field: [entry.get(field) for entry in logbook] for field in logbook[0]}
    for name, chapter in getattr(logbook, "chapters", {}).items():
        columns |= {
            f"{name}.{field}": cells for field, cells in _columns(chapter).items() if field not in columns
        }
    return columns
