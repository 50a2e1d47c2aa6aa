"""`dgp show` and `dgp export`, which read no rows and so need neither pandas nor numba."""

from argparse import Namespace
from typing import Any

from dgp.cli.arguments import LANGUAGES
from dgp.cli.output import results, tell
from dgp.model import Model, load


def show(options: Namespace) -> None:
    model = load(options.model)
    if options.output and options.output.suffix.lower() == ".csv":
        from dgp.data.files import write_csv

        with results(options) as out:
            table = model.to_frame()
            write_csv([table.round(dict.fromkeys(table.loc[:, "rows":], 4))], out)
    else:
        draw(model, options)
    print(model.rules())


def draw(model: Model, options: Namespace, row: Any = None) -> None:
    if options.output:
        model.plot(options.output, row=row)
        tell(f"Wrote {options.output}.")


def export(options: Namespace) -> None:
    language = options.to or (options.output and LANGUAGES.get(options.output.suffix.lower()))
    if not language:
        raise ValueError(f"Name the language: --to {', '.join(LANGUAGES.values())}.")
    model = load(options.model)
    if language == "xlsx":
        if not options.output or options.reasons or options.dialect:
            raise ValueError("A workbook needs -o, and takes neither reasons nor a dialect.")
        model.to_excel(options.output)
        tell(f"Wrote {options.output}.")
        return
    source = model.export(
        language, options.table, dialect=options.dialect, reasons=options.reasons, label=options.reasons_for
    )
    with results(options) as out:
        out.write(source)
    readings = {column.name: column.reading for column in model.columns}
    spelled = [name for name, how in readings.items() if how.unit or how.dates or how.decimal == ","]
    if spelled and language != "dot":
        tell(
            "The export takes plain numbers, such as 1234.5, and ISO dates, such as 2024-01-31. "
            f"Convert what the training file wrote otherwise: {', '.join(spelled)}."
        )
