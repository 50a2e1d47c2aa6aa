"""Loading Graphviz's fonts without the noise.

The wheels of pygraphviz bring an old Fontconfig, which warns of each newer element in the system's settings.
It does so once, from C, when the first text is measured.
"""

import os
import tempfile
from functools import cache
from types import ModuleType

_STDERR = 2


@cache
def load_fonts(graphviz: ModuleType) -> None:
    """Draw one word, and pass on all that is written to standard error meanwhile but those warnings."""
    try:
        original = os.dup(_STDERR)
    except OSError:  # a windowed program has no standard error
        return
    with os.fdopen(original, "wb") as stderr, tempfile.TemporaryFile() as caught:
        os.dup2(caught.fileno(), _STDERR)
        try:
            graphviz.AGraph(string="digraph { word }").draw(format="svg", prog="dot")
        finally:
            os.dup2(original, _STDERR)
            caught.seek(0)
            stderr.writelines(line for line in caught if not line.startswith(b"Fontconfig warning"))
