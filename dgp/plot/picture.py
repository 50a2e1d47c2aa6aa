"""The graph, laid out and drawn by Graphviz."""

import itertools
import os
import re
from pathlib import Path

from dgp.data.extras import import_extra
from dgp.export.dot import to_dot
from dgp.graph.atomic import write_atomically
from dgp.graph.explain import Explanation
from dgp.graph.nodes import Graph
from dgp.graph.record import Record
from dgp.plot.fonts import load_fonts

_FORMATS = ("svg", "png", "pdf")
MAX_NODES = 3000
_SLIDE, SHEET = (16, 9), (510, 660)  # the second is the room on A4, in points
_DPI, _MAX_PIXELS = 192, 6000  # a side of a PNG


class Picture:
    """A drawing of a model. It shows in a notebook, and saves as SVG, PNG or PDF.

    It is laid out for a slide. A `bare` one has no title, and is laid out for a sheet of paper.
    """

    def __init__(
        self, graph: Graph, record: Record, walk: Explanation | None = None, bare: bool = False
    ) -> None:
        if len(graph.nodes) > MAX_NODES:
            raise ValueError(
                f"The graph has {len(graph.nodes):,} nodes, and a picture's limit is {MAX_NODES:,}."
            )
        self._graphviz = import_extra("pygraphviz", "plot")
        load_fonts(self._graphviz)
        layouts = itertools.product((True, False), (False, True))
        candidates = dict.fromkeys(to_dot(graph, record, walk, downward, grid) for downward, grid in layouts)
        if bare:
            candidates = dict.fromkeys(own for dot in candidates for own in _untitled(dot, bool(graph.lines)))
        drawn = {dot: self._draw(dot, "svg").decode() for dot in candidates}
        self.dot = min(drawn, key=lambda dot: overflow(drawn[dot], SHEET if bare else _SLIDE))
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
    return max(side / own for side, own in zip(_size(svg), room, strict=True))


def _untitled(dot: str, is_page: bool) -> list[str]:
    """The DOT text without its title; for a page, also with fewer cards side by side."""
    packings = ["", *(f' packmode="array_it{across}"' for across in (2, 3) if is_page)]
    return [f'{dot.rstrip().removesuffix("}")}  graph [label=""{packing}]\n}}\n' for packing in packings]
