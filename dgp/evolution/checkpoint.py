"""Saving runs as plain arrays, in a folder that many runs can share."""

import io
import json
import os
import time
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dgp.data.atomic import write_atomically
from dgp.evolution.fingerprint import fingerprints
from dgp.evolution.individual import best, clone, weighted_values
from dgp.evolution.logbook import FIELDS
from dgp.evolution.run import Generation, Run
from dgp.evolution.toolbox import Toolbox

_FORMAT = 1
_WHOLE_FIELDS = ("gen", "nevals", "size")


class Checkpoint:
    """The file of one combination of data, settings and operators."""

    def __init__(self, folder: str | os.PathLike[str], toolbox: Toolbox, *more_settings: Any) -> None:
        self.toolbox = toolbox
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [Path(folder, f"{name}.npz") for name in fingerprints(toolbox, _FORMAT, *more_settings)]
        self.path = next(filter(Path.exists, paths), paths[0])
        self._due = 0.0
        self._saved_number = -1

    def resume(self, runs: Sequence[Run], generations: int) -> None:
        """Fill new runs from the file, unless there is none or its runs have gone past `generations`."""
        try:
            with np.load(self.path, allow_pickle=False) as file:
                arrays = dict(file)
            self._saved_number = len(arrays["0/logbook"]) - 1
            for island, run in enumerate(runs if self._saved_number <= generations else ()):
                self._fill(run, arrays, f"{island}/")
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"The checkpoint {self.path} is damaged ({error}); delete it to start over."
            ) from None

    def save_if_due(self, runs: Sequence[Run]) -> None:
        if time.monotonic() >= self._due:
            self.save(runs)

    def save(self, runs: Sequence[Run]) -> None:
        """Write the runs, unless the file holds longer ones. A failed write costs neither file nor run."""
        if runs[0].number <= self._saved_number:
            return
        started = time.monotonic()
        arrays: dict[str, Any] = {}
        for island, run in enumerate(runs):
            arrays |= {f"{island}/{name}": array for name, array in self._arrays(run).items()}
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        try:
            write_atomically(self.path, buffer.getvalue())
            self._saved_number = runs[0].number
        except OSError as error:
            warnings.warn(f"The checkpoint could not be written, and the run goes on: {error}", stacklevel=2)
        self._due = time.monotonic() + max(1.0, 30 * (time.monotonic() - started))

    def _arrays(self, run: Run) -> dict[str, np.ndarray]:
        assert run.last is not None
        extras = [{name: entry[name] for name in entry if name not in FIELDS} for entry in run.entries]
        arrays = {
            "randomness": run.last.randomness,
            "logbook": np.array([[entry.get(name) for name in FIELDS] for entry in run.entries], float),
            "extras": np.frombuffer(json.dumps(extras, default=_as_json).encode(), np.uint8),
            "was_stopped": np.array(run.was_stopped, int),
        }
        groups = {"population": run.last.population, "hall_of_fame": list(run.hall_of_fame)}
        for name, individuals in groups.items():
            arrays[name] = self.toolbox.layout.matrix(individuals)
            arrays[f"{name}_fitness"] = weighted_values(individuals)
        return arrays

    def _fill(self, run: Run, arrays: dict[str, np.ndarray], prefix: str) -> None:
        randomness = self.toolbox.stream[0]
        with self.toolbox.seeded_globals(0):
            like = self.toolbox.individual()
        self.toolbox.stream[0] = randomness

        def individuals(name: str) -> list[Any]:
            made = [clone(like) for _ in arrays[prefix + name]]
            for one, genes, values in zip(
                made, arrays[prefix + name], arrays[f"{prefix}{name}_fitness"], strict=True
            ):
                one.genes, one.fitness.wvalues = genes.astype(np.int32), tuple(values.tolist())
            self.toolbox.layout.matrix(made)
            return made

        rows = arrays[prefix + "logbook"].tolist()
        text = arrays.get(prefix + "extras")
        extras = [{}] * len(rows) if text is None else json.loads(text.tobytes(), object_hook=_from_json)
        for row, extra in zip(rows, extras, strict=True):
            fields = {name: value for name, value in zip(FIELDS, row, strict=True) if value == value}
            whole = {name: int(fields[name]) for name in _WHOLE_FIELDS if name in fields}
            run.entries.append(fields | whole | extra)
        run.was_stopped = bool(arrays.get(prefix + "was_stopped"))
        run.honour(individuals("hall_of_fame")[::-1])  # of equals, the last to come stands first
        population, entry = individuals("population"), run.entries[-1]
        elite, randomness = best(population, 1)[0], arrays[prefix + "randomness"]
        run.last = Generation(entry["gen"], population, elite, entry, randomness)


def _as_json(value: Any) -> Any:
    """A statistic that JSON has no word for."""
    if isinstance(value, np.ndarray):
        return {"__array__": value.tolist()}
    return value.item() if isinstance(value, np.generic) else repr(value)


def _from_json(fields: dict[str, Any]) -> Any:
    return np.array(fields["__array__"]) if "__array__" in fields else fields
