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

_FORMATS = ("svg", "png", "pdf")
_MAX_NODES = 3000
_SLIDE = (16, 9)
_DPI, _MAX_PIXELS = 192, 6000  # a side of a PNG


class Picture:
    """A drawing of a model. It shows in a notebook, and saves as SVG, PNG or PDF."""

    def __init__(self, graph: Graph, record: Record, walk: Explanation | None = None) -> None:
        if len(graph.nodes) > _MAX_NODES:
            raise ValueError(
                f"The graph has {len(graph.nodes):,} nodes, and a picture's limit is {_MAX_NODES:,}."
            )
        self._graphviz = import_extra("pygraphviz", "plot")
        layouts = itertools.product((True, False), (False, True))
        candidates = dict.fromkeys(to_dot(graph, record, walk, downward, grid) for downward, grid in layouts)
        drawn = {dot: self._draw(dot, "svg").decode() for dot in candidates}
        self.dot = min(drawn, key=lambda dot: _slide_size(drawn[dot]))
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


def _slide_size(svg: str) -> float:
    """How large a slide must be to hold the picture: the smaller, the larger the text on a real one."""
    return max(side / share for side, share in zip(_size(svg), _SLIDE, strict=True))
