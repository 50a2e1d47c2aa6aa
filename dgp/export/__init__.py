"""A model as source text in other languages."""

from collections.abc import Callable, Sequence

from dgp.data.scorer import Scorer
from dgp.export.dot import layouts
from dgp.export.source import to_javascript, to_python
from dgp.export.sql import to_sql
from dgp.scorecard.reasons import Reasons
from dgp.text.printout import headline
from dgp.validation.record import Record


def export(
    scorer: Scorer,
    record: Record,
    language: str,
    table: str | Sequence[str],
    dialect: str | None,
    reasons: Reasons | None,
) -> str:
    """The model in one of the languages."""
    writers: dict[str, Callable[[], str]] = {
        "sql": lambda: to_sql(scorer, headline(scorer, record), table, dialect, reasons),
        "python": lambda: to_python(scorer),
        "javascript": lambda: to_javascript(scorer),
        "esm": lambda: to_javascript(scorer, as_module=True),
        "dot": lambda: layouts(scorer, record)[0],
    }
    if (key := str(language).lower()) not in writers:
        raise ValueError(f"There is no export to {language!r}; choose from {', '.join(writers)}.")
    if key != "sql" and (reasons or dialect):
        raise ValueError("Only the SQL export takes reasons and a dialect.")
    return writers[key]()
