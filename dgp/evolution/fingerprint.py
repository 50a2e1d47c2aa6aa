"""A name for everything that decides a run's course: data, settings and the user's own code."""

from functools import partial
from itertools import chain
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from dgp.evolution.hashing import ARRAYS, PYTHONS
from dgp.evolution.operators import Operator, unwrap
from dgp.evolution.toolbox import Toolbox

_DEPTH = 8  # far enough for a decorated operator that calls helpers


def fingerprints(toolbox: Toolbox, *more_settings: Any) -> list[str]:
    """A run's name, which is the same in any process and differs for another run; then its former names."""
    operators = {
        name: function for name, function in toolbox.operators().items() if not _is_implied(toolbox, name)
    }
    settings = _describe((toolbox.settings, operators, more_settings, _try_out(toolbox)), _DEPTH + 3)
    if changes := _changes(toolbox):
        settings.append(changes)
    return [python.hash((python.text(settings), *toolbox.data()), "sha1") for python in PYTHONS]


def _is_implied(toolbox: Toolbox, name: str) -> bool:
    """`map` changes no result, and the toolbox's own parts of `mutate` follow from its settings."""
    is_stock = name in toolbox.stock and unwrap(getattr(toolbox, name)) is toolbox.stock[name][0]
    return name == "map" or (name.startswith("mutate_") and is_stock)


def _changes(toolbox: Toolbox) -> list[Any]:
    """What the operators' names and code do not show.

    That is the settings of dgp's own where the user has changed them, those that were taken away, and
    whether any draws from the global generators, which a run seeds.
    """
    found: list[Operator] = []
    described = _describe(
        (toolbox.operators() | {"map": None}, toolbox.settings.get("fitness")), _DEPTH + 2, found
    )
    as_made = [(id(operator), settings) for operator, settings in toolbox.stock.values()]
    changed = [
        operator.settings() for operator in found if (id(operator), operator.settings()) not in as_made
    ]
    removed = sorted(toolbox.stock.keys() - toolbox.operators().keys())
    is_seeded = "random" in PYTHONS[0].text(described).lower()
    return [*(_describe(each, _DEPTH) for each in changed), *removed, *["seeded"] * is_seeded]


def _try_out(toolbox: Toolbox) -> Any:
    """What the operators do to two graphs, which shows differences that their code does not."""
    randomness, toolbox.stream[0] = toolbox.stream[0], 0
    with toolbox.seeded_globals(0):
        graphs = toolbox.mate(toolbox.individual(), *toolbox.mutate(toolbox.individual()))
        outcome = [(graph.genes, graph.fitness.weights, list(toolbox.evaluate(graph))) for graph in graphs]
    toolbox.stream[0] = randomness
    return outcome


def _describe(thing: Any, depth: int, found: list[Operator] | None = None) -> Any:
    """Plain values that change when `thing` would behave otherwise. dgp's operators are added to `found`."""
    if isinstance(thing, np.generic):
        return thing.item()
    if thing is None or isinstance(thing, bool | int | float | str | bytes | ARRAYS):
        return thing
    if isinstance(thing, type | ModuleType):  # either may serve to hold a user's settings
        plain = {key: value for key, value in vars(thing).items() if isinstance(value, int | float)}
        return [thing.__name__, *sorted(pair for pair in plain.items() if pair[0][0] != "_")]
    if isinstance(thing, Operator) and found is not None:
        found.append(thing)
    if depth == 0 or isinstance(thing, Toolbox | Operator):
        return "partial" if isinstance(thing, partial) else type(thing).__name__
    title = "partial" if isinstance(thing, partial) else getattr(thing, "__qualname__", type(thing).__name__)
    return [title, *(_describe(part, depth - 1, found) for part in _parts(thing))]


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__self__, None if isinstance(thing.__self__, Toolbox) else thing.__func__]
    if isinstance(thing, FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        used = [thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *cells, *used]
    if isinstance(thing, CodeType):
        return [thing.co_code, *thing.co_consts, *thing.co_names]
    if isinstance(thing, dict):
        return [part for item in thing.items() for part in item]
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if isinstance(thing, list | tuple):
        return list(thing)
    return [getattr(thing, "__dict__", None), type(thing).__call__ if callable(thing) else None]


def _names(code: CodeType) -> list[str]:
    """The names that code uses, in its comprehensions and inner functions too."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *chain.from_iterable(map(_names, inner))]
