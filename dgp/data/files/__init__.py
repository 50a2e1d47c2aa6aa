"""Tables in files: read whole to train on, or in chunks to predict on.

`formats` turns a file into a grid of text, and `source` finds the table in it. `inference` says which type a
column has, and `cells` and `notation` read it as that type. `whole` and `chunks` put these steps together.
"""

from dgp.data.files.chunks import Chunk, read_chunks
from dgp.data.files.options import Options
from dgp.data.files.problem import Problem, make_problem
from dgp.data.files.whole import read_table
from dgp.data.files.writer import write_csv

__all__ = ["Chunk", "Options", "Problem", "make_problem", "read_chunks", "read_table", "write_csv"]
