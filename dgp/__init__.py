"""Evolve decision graphs: readable classifiers with many roots, shared nodes and voting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names load on first use, so that `dgp --help` and `dgp.load` do not wait for scikit-learn.
_HOMES = {
    "plot_front": "plot.front",
    "plot_leaves": "plot.leaves",
    "HSOMTreeClassifier": "estimators.hsom",
    "SEISelector": "estimators.selection",
    "sei_scorer": "estimators.sei_scorer",
    "sei": "estimators.sei_scorer",
    "sei_from_leaves": "structure.index",
    "make_compact_toolbox": "compact.toolbox",
    "Scaling": "data.target",
    "Prices": "compact.objective",
    "CompactGraph": "compact.genome",
    "CompactGraphClassifier": "estimators.classifiers",
    "CompactGraphRegressor": "estimators.regressor",
    "DecisionGraph": "published.genome",
    "DecisionGraphClassifier": "estimators.classifiers",
    "Model": "model",
    "batch_fitness": "evolution.batch",
    "evolve": "evolution.loop",
    "load": "model",
    "make_toolbox": "published.toolbox",
    "mdl_cuts": "data.mdl",
    "plot_logbook": "plot.logbook",
    "read_table": "data.files",
    "validate": "estimators.validating",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from dgp.compact.genome import CompactGraph as CompactGraph
    from dgp.compact.objective import Prices as Prices
    from dgp.compact.toolbox import make_compact_toolbox as make_compact_toolbox
    from dgp.data.files import read_table as read_table
    from dgp.data.mdl import mdl_cuts as mdl_cuts
    from dgp.data.target import Scaling as Scaling
    from dgp.estimators.classifiers import CompactGraphClassifier as CompactGraphClassifier
    from dgp.estimators.classifiers import DecisionGraphClassifier as DecisionGraphClassifier
    from dgp.estimators.hsom import HSOMTreeClassifier as HSOMTreeClassifier
    from dgp.estimators.regressor import CompactGraphRegressor as CompactGraphRegressor
    from dgp.estimators.sei_scorer import sei as sei
    from dgp.estimators.sei_scorer import sei_scorer as sei_scorer
    from dgp.estimators.selection import SEISelector as SEISelector
    from dgp.estimators.validating import validate as validate
    from dgp.evolution.batch import batch_fitness as batch_fitness
    from dgp.evolution.loop import evolve as evolve
    from dgp.model import Model as Model
    from dgp.model import load as load
    from dgp.plot.front import plot_front as plot_front
    from dgp.plot.leaves import plot_leaves as plot_leaves
    from dgp.plot.logbook import plot_logbook as plot_logbook
    from dgp.published.genome import DecisionGraph as DecisionGraph
    from dgp.published.toolbox import make_toolbox as make_toolbox
    from dgp.structure.index import sei_from_leaves as sei_from_leaves


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dgp' has no attribute {name!r}")
    return getattr(import_module(f"dgp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
