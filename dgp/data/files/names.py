"""What columns are called, and how a name finds its column."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from dgp.data.words import fold, matcher, tidy


def name_columns(header: Sequence[str]) -> list[str]:
    """Tidy names, none empty and no two alike: a second `age` is `age_2`."""
    names = [tidy(cell) or f"column_{position}" for position, cell in enumerate(header, 1)]
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[position] = f"{name}_{seen[name]}"
    return names


def are_positional(names: Sequence[str]) -> bool:
    """Whether these are the names that a file with no header gets, or an array."""
    return bool(names) and all(re.fullmatch(r"(column_|x)\d+", name) for name in names)


def name_matcher(names: Sequence[str]) -> Callable[[str], int | None]:
    """A look-up of columns, for which `Blood pressure` is `blood_pressure`."""
    return matcher(names, fold, lambda name: re.sub(r"[\s_-]", "", fold(name)))
