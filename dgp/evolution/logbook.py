"""What is noted of each generation, and the DEAP logbook that it makes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from deap import tools

from dgp.evolution.individual import weighted_values
from dgp.evolution.toolbox import Toolbox

FIELDS = ("gen", "nevals", "fitness", "mean_fitness", "accuracy", "sei", "size", "time")

Entry = dict[str, Any]  # its "chapters", if it has any, are entries by name


class Scribe(NamedTuple):
    """Writes entries, with the user's DEAP statistics and the elite's figure on validation rows."""

    stats: Any = None
    validator: Callable[[Any], dict[str, float]] | None = None

    def entry(self, toolbox: Toolbox, number: int, population: Sequence[Any], elite: Any) -> Entry:
        entry: Entry = {
            "gen": number,
            "nevals": len(population),
            "fitness": elite.fitness.values[0],
            "mean_fitness": float(weighted_values(population)[:, 0].mean() / elite.fitness.weights[0]),
        }
        entry |= self.validator(elite) if self.validator else {}
        statistics = {} if self.stats is None else self.stats.compile(list(population))
        for name, value in [*toolbox.measure(elite).items(), *statistics.items()]:
            if isinstance(value, dict):
                entry.setdefault("chapters", {})[name] = value
            elif name in entry or name == "time":
                raise ValueError(f"The logbook has a field {name!r} already; give yours another name.")
            else:
                entry[name] = value
        return entry


def as_logbook(entries: Sequence[Entry]) -> tools.Logbook:
    logbook = tools.Logbook()
    for entry in entries:
        logbook.append({name: value for name, value in entry.items() if name != "chapters"})
        for name, fields in entry.get("chapters", {}).items():
            logbook.chapters[name].record(**{"gen": entry["gen"], "nevals": entry["nevals"]} | fields)
            logbook.chapters[name].header = list(fields)
    logbook.header = list(dict.fromkeys([*(logbook[-1] if logbook else FIELDS), *logbook.chapters]))
    return logbook
