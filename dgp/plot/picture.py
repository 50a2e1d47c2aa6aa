"""The graph, laid out and drawn by Graphviz."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from dgp.data.atomic import write_atomically
from dgp.data.extras import import_extra
from dgp.data.scorer import Scorer
from dgp.export.dot import layouts
from dgp.plot.fonts import load_fonts
from dgp.text.explanation import Explanation
from dgp.validation.record import Record

_FORMATS = ("svg", "png", "pdf")
MAX_NODES = 3000
_SLIDE, SHEET = (16, 9), (510, 660)  # the second is the room on A4, in points
_DPI, _MAX_PIXELS = 192, 6000  # a side of a PNG


class Picture:
    """A drawing. It shows in a notebook, and saves as SVG, PNG or PDF.

    Of the `candidates`, which are DOT texts, it is the one with the largest text once it fits the `room`.
    """

    def __init__(self, candidates: Sequence[str], room: tuple[int, int] = _SLIDE) -> None:
        self._graphviz = import_extra("pygraphviz", "plot")
        load_fonts(self._graphviz)
        drawn = {dot: self._draw(dot, "svg").decode() for dot in candidates}
        self.dot = min(drawn, key=lambda dot: overflow(drawn[dot], room))
        self.svg = drawn[self.dot][drawn[self.dot].index("<svg") :]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture in the format that the path's suffix names."""
        suffix = Path(path).suffix.lower()[1:]
        if suffix not in _FORMATS:
            raise ValueError(f"A picture's file must end in .svg, .png or .pdf, unlike {os.fspath(path)!r}.")
        write_atomically(path, self.svg.encode() if suffix == "svg" else self._draw(self.dot, suffix))

    def __repr__(self) -> str:
        return "<Picture: write it to a file with .save(path)>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _draw(self, dot: str, suffix: str) -> bytes:
        graph = self._graphviz.AGraph(string=dot)
        if suffix == "png":
            graph.graph_attr["dpi"] = min(_DPI, _MAX_PIXELS * 72 / max(_size(self.svg)))
        return graph.draw(format=suffix, prog="dot")


def _size(svg: str) -> list[float]:
    """Width and height, in points."""
    return list(map(float, re.findall(r'<svg width="(\d+)pt" height="(\d+)pt"', svg)[0]))


def overflow(svg: str, room: tuple[int, int]) -> float:
    """How many times too large the picture is for this room: the less, the larger its text once it fits."""
    return max(side / limit for side, limit in zip(_size(svg), room, strict=True))


def draw(scorer: Scorer, record: Record, walk: Explanation | None = None, bare: bool = False) -> Picture:
    """A model, laid out for a slide. A `bare` one has no title, and is laid out for a sheet of paper."""
    if (n_nodes := count_nodes(scorer)) > MAX_NODES:
        raise ValueError(f"The graph has {n_nodes:,} nodes, and a picture's limit is {MAX_NODES:,}.")
    candidates = layouts(scorer, record, walk)
    return Picture(list(map(_untitled, candidates)), SHEET) if bare else Picture(candidates)


def count_nodes(scorer: Scorer) -> int:
    return len(getattr(scorer, "nodes", ())) or scorer.n_tests


def _untitled(dot: str) -> str:
    return f'{dot.rstrip().removesuffix("}")}  graph [label=""]\n}}\n'
