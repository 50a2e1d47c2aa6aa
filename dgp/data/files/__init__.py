"""Tables in files: read whole to train on, or in chunks to predict on.

A format (`delimited`, `formats`) gives rows of text, `layout` and `source` find the table among them, and
`cells` types its columns with the help of `numbers`, `dates` and `words`.
"""

from dgp.data.files.chunks import Chunk, read_chunks
from dgp.data.files.options import Options
from dgp.data.files.problem import Problem, make_problem
from dgp.data.files.whole import read_table
from dgp.data.files.writer import write_csv

__all__ = ["Chunk", "Options", "Problem", "make_problem", "read_chunks", "read_table", "write_csv"]
