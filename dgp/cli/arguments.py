"""The commands and their options."""

import csv
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from dgp import __version__

EXAMPLES = ("iris", "wine", "breast_cancer", "digits")
LOSSES = ("auto", "squared_error", "poisson", "gamma", "tweedie")
LANGUAGES = {
    ".sql": "sql",
    ".py": "python",
    ".js": "javascript",
    ".mjs": "esm",
    ".dot": "dot",
    ".xlsx": "xlsx",
}

_TEXT, _MODEL = "write here, not to standard output", "save the model"
_PICTURE = "draw it too, as .svg, .png or .pdf"
_COMMANDS = {  # each one's module, its purpose, and what -o does
    "fit": ("learning", "learn a model; print its card and its accuracy on unseen rows", _MODEL),
    "evaluate": ("learning", "cross-validate beside a linear model, a tree and a forest", _TEXT),
    "predict": ("using", "add a prediction to each row of a file, as CSV", _TEXT),
    "show": ("showing", "print a model's card or rules", f"{_PICTURE}, or write its table as .csv"),
    "refit": ("checking", "fit a scorecard's points to new rows, or drop a test or move a threshold", _MODEL),
    "edit": ("checking", "make a model from its card, as changed in a spreadsheet", _MODEL),
    "check": ("checking", "judge a model on new rows; without labels, only their drift", _TEXT),
    "decide": ("checking", "change a model's cut-off, without fitting again", _MODEL),
    "explain": ("using", "print how one row gets its prediction", _PICTURE),
    "export": ("showing", "write a model as SQL, Python, JavaScript, DOT or a workbook that scores", _TEXT),
    "report": ("checking", "make one HTML page with the card, its figures and a form to try a row", _TEXT),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form COLUMN=VALUE")
    return name, value


def _numbered(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER") from None


def _listing(text: str) -> tuple[str, list[str]]:
    name, values = _pair(text)
    return name, [value.strip() for value in next(csv.reader([values]), [])]


def _scaling(text: str) -> tuple[Any, ...]:
    label, _, numbers = text.rpartition("=")
    try:
        points, odds, double = map(float, numbers.split(","))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not of the form 600,50,20") from None
    return points, odds, double, label or None


_SCALING: dict[str, Any] = {
    "type": _scaling,
    "metavar": "[LABEL=]POINTS,ODDS,DOUBLE",
    "help": "as 600,50,20: 600 points at odds of 50 to 1, and 20 to double them",
}
_READING: dict[str, dict[str, Any]] = {
    "encoding": {"help": "such as cp1251"},
    "separator": {"help": "one character, tab or space"},
    "header": {"action": BooleanOptionalAction, "help": "whether the first row holds the column names"},
    "skip": {"type": int, "metavar": "N", "help": "rows above the table"},
    "sheet": {"help": "of a workbook"},
    "decimal": {"choices": (".", ","), "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "dates": {"choices": ("dmy", "mdy", "ymd"), "help": "the order in 01/02/03"},
    "case": {"choices": ("keep", "merge"), "help": "categories that differ only in letter case"},
    "types": {
        "type": _pair,
        "action": "append",
        "metavar": "COLUMN=TYPE",
        "help": "number, date, boolean, category, or text to leave it out; may be repeated",
    },
    "missing": {"action": "append", "metavar": "WORD", "help": "also means missing; may be repeated"},
}


def reading_options(options: Namespace) -> dict[str, Any]:
    """The keywords for `read_table`."""
    given = {name: value for name in _READING if (value := getattr(options, name)) is not None}
    return given | {"types": dict(given.get("types", ()))}


def _add_reading(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading the file (needed only where it is ambiguous)")
    for name, settings in _READING.items():
        group.add_argument(f"--{name}", **settings)


def _add_deciding(add: Callable[..., Any]) -> None:
    many = partial(add, type=_numbered, action="append")
    many("--costs", metavar="LABEL=COST", help="of missing such a row; default: 1")
    many("--recall", metavar="LABEL=SHARE", help="to find, as present=0.9")


def _add_steering(command: ArgumentParser) -> None:
    add = command.add_argument_group("steering and deciding (most may be repeated)").add_argument
    many = partial(add, action="append")
    many(
        "--monotonic",
        dest="monotonic_cst",
        type=_numbered,
        metavar="COLUMN=1|-1",
        help="as it rises, the chance of the label that sorts last never falls, or never rises",
    )
    many("--order", type=_listing, metavar="COLUMN=LOW,…,HIGH", help="of its categories, or of the target's")
    many("--require", metavar="COLUMN", help="the model must read it")
    many("--cuts", type=_listing, metavar="COLUMN=A,B,…", help="its only thresholds")
    add("--scaling", **_SCALING)
    _add_deciding(add)


def _add_learning(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE [--target COLUMN] [--max-tests N] [--exclude COLUMN] [-o FILE] [more]"
    add = command.add_argument
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("file", type=Path, nargs="?", help="CSV, TSV, aligned text, ARFF, xlsx or Parquet")
    source.add_argument("--example", choices=EXAMPLES, metavar="NAME", help=", ".join(EXAMPLES))
    add("--target", metavar="COLUMN", help="to predict, by name or position from 1; default: the last")
    add("--max-tests", type=int, metavar="N", help="the card's largest size; default: 16, or 20 for a number")
    add("--exclude", action="append", metavar="COLUMN", help="the model must not read it; may be repeated")

    add = command.add_argument_group("the kind of model").add_argument
    add("--task", choices=("classes", "number"), help="what the target holds; default: by its values")
    add("--method", choices=("compact", "paper"), default="compact", help="default: compact, a scorecard")
    add("--max-depth", type=int, metavar="N", help="how deep tests may nest; 1 is flat; default: 2")
    add("--loss", choices=LOSSES, help="for a number; all but squared_error give factors; default: auto")
    add("--exposure", metavar="COLUMN", help="how long each row was observed; the model predicts a rate")
    add("--weight", metavar="COLUMN", help="each row's weight")
    add("--balanced", action="store_true", help="give each class the same weight, however rare")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")

    add = command.add_argument_group("testing on unseen rows").add_argument
    add("--group", metavar="COLUMN", help="whose row each is, for the fit too; default: a repeated ID")
    add("--time", metavar="COLUMN", help="also test on the latest rows; default: a date that the model reads")
    add("--test", type=Path, metavar="FILE", help="also test on these labelled rows")
    _add_steering(command)
    add = command.add_argument_group("long runs").add_argument
    add("--generations", type=int, metavar="N")
    add("--time-limit", type=float, metavar="SECONDS", help="for the whole command")
    add("--checkpoint", type=Path, metavar="FOLDER", help="resume from here, if this run was stopped")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use; default: all")
    add("--islands", type=int, default=1, metavar="N", help="populations side by side")
    add("--migrate-every", type=int, metavar="N", help="generations between migrations; default: none")
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster for the islands and folds")


def _add_using(add: dict[str, Callable[..., Any]]) -> None:
    """The further arguments of each command."""
    add["evaluate"]("--folds", type=int, default=5, metavar="N", help="default: 5")
    for name in ("predict", "check", "explain"):
        add[name]("file", type=Path)
    add["predict"]("--probabilities", action="store_true", help="add each class's probability")
    for name in ("predict", "export"):
        add[name]("--reasons", type=int, default=0, metavar="N", help="add each row's main reasons")
        add[name]("--reasons-for", metavar="LABEL", help="default: the rarer or costlier class")
    add["refit"]("file", type=Path, help="labelled rows")
    repeated = partial(add["refit"], action="append", default=[], help="may be repeated")
    repeated("--drop", type=int, metavar="TEST")
    repeated("--move", type=_pair, metavar="TEST=THRESHOLD")
    add["refit"]("--all-points", action="store_true", help="after --drop or --move, fit the other tests too")
    add["refit"]("--scaling", **_SCALING)
    add["edit"]("card", type=Path, help="from `dgp show -o card.csv` or `dgp export -o card.xlsx`")
    add["edit"]("file", type=Path, nargs="?", help="labelled rows, to fit blank points and count the bands")
    add["check"]("--time", metavar="COLUMN", help="a date; gives a row for each month")
    add["decide"]("file", type=Path, nargs="?", help="labelled rows, for --recall")
    _add_deciding(add["decide"])
    add["decide"]("--cutoff", type=int, metavar="TOTAL", help="the least that predicts the points' class")
    add["explain"]("--row", type=int, default=1, metavar="N", help="from 1, below the header; default: 1")
    add["export"]("--to", choices=LANGUAGES.values(), help="default: by the output's ending")
    add["export"]("--dialect", help="sqlite, duckdb, postgres, mysql, tsql, snowflake, bigquery or spark")
    add["export"]("--table", default="data", help="that the SQL reads; default: data")
    add["report"]("file", type=Path, nargs="?", help="new rows, for their drift and, if labelled, accuracy")
    add["report"]("--title", help="what is predicted, in your own words")
    for name in ("report", "refit", "decide", "edit", "check"):
        add[name]("--target", metavar="COLUMN", help="the class column's name; default: as in training")


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="dgp",
        description="Learn a scorecard or a decision graph from a table, then read, check and deploy it.",
        epilog="Try: dgp fit --example wine -o model.json",
    )
    parser.add_argument("--version", action="version", version=f"dgp {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, purpose: str, output: str) -> ArgumentParser:
        made = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        made.set_defaults(module=module)
        if module != "learning":
            made.add_argument("model", type=Path, help="a file that `dgp fit -o` wrote")
        made.add_argument("-o", "--output", type=Path, metavar="FILE", help=output)
        return made

    made = {name: command(name, *parts) for name, parts in _COMMANDS.items()}
    for name in ("fit", "evaluate"):
        _add_learning(made[name])
    _add_using({name: parser.add_argument for name, parser in made.items()})
    for name in made.keys() - {"show", "export"}:
        _add_reading(made[name])
    return parser
