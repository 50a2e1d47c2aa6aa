"""Learning curves."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dgp.export.markup import COLOURS
from dgp.plot.style import literal, new_figure, tidy

_USUAL_FIELDS = ("fitness", "accuracy", "validation_accuracy", "r2", "validation_r2", "sei", "size")
_DASHES = ("-", "--", ":")  # once the colours are used up
_WIDEST_NAME = 40
_TITLES = {
    "r2": "Elite's training R²",
    "validation_r2": "Elite's validation R²",
    "validation_accuracy": "Elite's validation accuracy",
    "fitness": "Fitness of the elite",
    "mean_fitness": "Mean fitness",
    "accuracy": "Elite's training accuracy",
    "sei": "Elite's SEI",
    "size": "Elite's tests",
    "gen": "generation",
    "time": "seconds",
}


def plot_logbook(logbooks: Any, fields: Sequence[str] | None = None, *, x: str = "gen") -> Figure:
    """Draw a logbook, a list of repeated runs' logbooks, or a dict of either by name; a panel for each field.

    Repeated runs are drawn as their mean, in a band of one standard deviation each way that is kept within
    their range. `fields` defaults to the elite's fitness, accuracies, SEI and size, and for a logbook of a
    stock DEAP loop to its statistics. `x` may be "time".
    """
    logbooks = logbooks if isinstance(logbooks, Mapping) else {"": logbooks}
    if not logbooks or not all(len(books) for books in logbooks.values()):
        raise ValueError("There is nothing to plot: a logbook is empty.")
    groups = {name: [books] if isinstance(books[0], Mapping) else books for name, books in logbooks.items()}
    recorded = list(_columns(next(iter(groups.values()))[0]))
    if fields is None:
        usual = [field for field in _USUAL_FIELDS if field in recorded]
        statistics = [field for field in recorded if field not in (x, "gen", "nevals")]
        fields = usual if "fitness" in usual else statistics
    fields = [fields] if isinstance(fields, str) else fields
    if not fields:
        raise ValueError("The logbook has no statistics to plot; pass `stats=` to the algorithm.")

    n_across = 2 if len(fields) == 4 else min(len(fields), 3)
    n_down = -(-len(fields) // n_across)
    figure = new_figure(4.2 * n_across, 2.7 * n_down + 0.3)
    panels = [figure.add_subplot(n_down, n_across, place + 1) for place in range(len(fields))]
    handles = {}
    for group, (name, books) in enumerate(groups.items()):
        runs = list(map(_columns, books))
        for columns in runs:
            if absent := {*fields, x} - columns.keys():
                raise ValueError(f"The logbook has no field {absent.pop()!r}; it has {', '.join(columns)}.")
        dashes, colour = divmod(group, len(COLOURS))
        style = {"color": COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}
        for field, panel in zip(fields, panels, strict=True):
            handles[literal(name)] = _draw(panel, [(run[x], run[field]) for run in runs], style)
    for field, panel in zip(fields, panels, strict=True):
        panel.set(title=_TITLES.get(field, literal(field)), xlabel=_TITLES.get(x, literal(x)))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=x == "gen", steps=[1, 2, 5, 10]))
        if field == "size":
            panel.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        tidy(panel)
    if any(len(books) > 1 for books in groups.values()):
        figure.supxlabel(
            "Lines are means of runs; bands are ± one standard deviation, within their range.", size=8
        )
    if list(groups) != [""]:
        _add_legend(figure, handles)
    return figure


def _draw(panel: Any, runs: list[tuple[list[Any], list[Any]]], style: dict[str, Any]) -> Any:
    """A field may hold a number for each objective, which then each get a line."""
    curves = [
        (np.array(places, float), np.array(values, float).reshape(len(places), -1)) for places, values in runs
    ]
    places = max((places for places, _ in curves), key=np.max)  # a run that ended sooner keeps its last value
    for objective in range(curves[0][1].shape[1]):
        values = np.array([np.interp(places, steps, values[:, objective]) for steps, values in curves])
        (line,) = panel.plot(places, mean := values.mean(axis=0), linewidth=1.2, **style)
        if len(runs) > 1:
            spread = values.std(axis=0, ddof=1)
            low, high = np.clip([mean - spread, mean + spread], values.min(axis=0), values.max(axis=0))
            panel.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)
    return line


def _add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    """In as many columns as fit. The figure grows to hold it."""
    names = [textwrap.fill(name, _WIDEST_NAME) for name in handles]
    for n_columns in range(min(len(names), 6), 0, -1):
        legend = figure.legend(
            handles.values(), names, loc="outside upper center", ncols=n_columns, frameon=False
        )
        box = legend.get_window_extent()
        if box.width < figure.bbox.width or n_columns == 1:
            break
        legend.remove()
    figure.set_size_inches(
        max(figure.bbox.width, box.width) / figure.dpi, (figure.bbox.height + box.height) / figure.dpi
    )
    for line in legend.get_lines():
        line.set(linewidth=2.5)


def _columns(logbook: Any) -> dict[str, list[Any]]:
    """The logbook's fields, and those of its chapters as "chapter.field"."""
    columns = {field: [entry.get(field) for entry in logbook] for field in logbook[-1]}
    for name, chapter in getattr(logbook, "chapters", {}).items():
        columns |= {
            f"{name}.{field}": cells for field, cells in _columns(chapter).items() if field not in columns
        }
    return columns
