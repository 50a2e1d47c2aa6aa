"""Figure 2 of the SEI paper: what each leaf is made of."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from dgp.export.markup import COLOURS
from dgp.plot.style import literal, new_figure
from dgp.structure.index import StructuralEvaluation

MAX_LEAVES = 100
_HATCHES = ("", "////", "....", "xxxx")
_COUNTS_LISTED = 5  # with more classes, only a leaf's size is written


def plot_leaves(evaluation: StructuralEvaluation, ax: Axes | None = None) -> FigureBase:
    """Draw a bar of class counts for each leaf of a `dgp.sei` result, or for the 100 largest.

    Sick leaves, which have fewer than five samples, are marked in bold italics.

    Parameters
    ----------
    evaluation : from `dgp.sei` or `dgp.sei_from_leaves`.
    ax : matplotlib axes to draw on; by default, those of a new figure.

    Returns
    -------
    The figure.
    """
    leaves = evaluation.leaves.reset_index()
    shown = leaves.nlargest(MAX_LEAVES, "samples").sort_index().sort_values("level", kind="stable")
    counts, places = evaluation.counts[shown.index], range(len(shown))
    ax = ax or new_figure(7.5, 1.9 + 0.22 * len(shown)).add_subplot()
    keys = []
    for label, name in enumerate(evaluation.classes):
        colour, hatch = COLOURS[label % len(COLOURS)], _HATCHES[label // len(COLOURS) % len(_HATCHES)]
        held = counts[:, label].nonzero()[0]
        look: dict[str, Any] = {"facecolor": colour, "hatch": hatch, "edgecolor": "white"}
        ax.barh(held, counts[held, label], left=counts[held, :label].sum(axis=1), linewidth=0.3, **look)
        keys.append(Patch(label=literal(name), **look))
    for place, (leaf, row) in enumerate(zip(shown.itertuples(), counts, strict=True)):
        text = " / ".join(
            f"{count:,.8g}" for count in (row if len(row) <= _COUNTS_LISTED else [leaf.samples])
        )
        emphasis = {"style": "italic", "weight": "bold"} if leaf.sick else {}
        marked = f"{text}  sick" if leaf.sick else text
        ax.text(
            1.02, place, marked, transform=ax.get_yaxis_transform(), va="center", size=8, fontdict=emphasis
        )
    ax.set_yticks(
        places, [f"{leaf.leaf}: level {leaf.level}, {leaf.kind}" for leaf in shown.itertuples()], size=8
    )
    part = f" (largest {len(shown)} shown)" if len(shown) < len(leaves) else ""
    title = f"SEI {evaluation.value:.3f}: {len(leaves)} leaves{part}, {leaves['sick'].sum()} sick"
    ax.set(ylim=(len(shown) - 0.4, -0.6), xlabel="samples", title=title)
    ax.spines[["top", "right"]].set_visible(False)
    below = (0.5, -2.2 / (len(shown) + 1))
    ax.legend(handles=keys, loc="upper center", bbox_to_anchor=below, ncols=5, frameon=False)
    return ax.figure
