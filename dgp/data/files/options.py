"""What a user may say about a file, and the limits on any file."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MAX_COLUMNS = 20_000
MAX_CATEGORIES = 10_000
MAX_CELL = 131_072  # characters, which is also the limit of the csv module
MAX_LINE = 16_000_000
STRAY_SHARE = 0.05  # of a column's cells: so few that do not fit are slips

TYPES = ("number", "date", "boolean", "category", "text")
CHOICES = {"decimal": (".", ","), "dates": ("dmy", "mdy", "ymd"), "case": ("keep", "merge")}


@dataclass(frozen=True)
class Options:
    """Answers to what a file may leave ambiguous. Whatever is not given is worked out from the file.

    docs/files.md lists their values.
    """

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"The {name} option takes {either(choices)}, not {getattr(self, name)!r}.")
        for kind in self.types.values():
            if kind not in TYPES:
                raise ValueError(f"The types option takes {either(TYPES)}, not {kind!r}.")
        if not isinstance(self.header, bool | None):
            raise ValueError("The header option is true or false; the skip option passes over rows above it.")
        if self.skip is not None and self.skip < 0:
            raise ValueError("The skip option cannot be negative.")
        separator = {"tab": "\t", "\\t": "\t", "space": " ", None: None}.get(self.separator, self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
            raise ValueError(
                f"The separator option takes one character, 'tab' or 'space', not {separator!r}."
            )
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"The encoding {self.encoding!r} is unknown.") from None
        missing = [self.missing] if isinstance(self.missing, str) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, missing)))
        object.__setattr__(self, "separator", separator)


def either(choices: Sequence[object], most: int = 12) -> str:
    """Choices as a message lists them."""
    *first, last = [*map(repr, choices[:most]), *["others"] * (len(choices) > most)]
    return f"{', '.join(first)} or {last}" if first else last
