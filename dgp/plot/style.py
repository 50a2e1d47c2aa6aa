"""What all pictures share."""

import io
from typing import Any

from matplotlib.figure import Figure


class _InlineFigure(Figure):
    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """A figure that shows in a notebook but is unknown to pyplot, so it needs no screen and no closing."""
    return _InlineFigure((width, height), layout="constrained")


def literal(text: Any) -> str:
    """The user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def tidy(panel: Any) -> None:
    """The look of a panel of curves."""
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
