"""Saving runs as plain arrays, in a folder that many runs can share."""

from __future__ import annotations

import io
import os
import time
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dgp.evolution.fingerprint import fingerprint
from dgp.evolution.individual import best, clone, weighted_values
from dgp.evolution.run import LOGBOOK_FIELDS, N_LEADERS, Generation, Run
from dgp.evolution.toolbox import Toolbox
from dgp.graph.atomic import write_atomically

_FORMAT = 1
_WHOLE_FIELDS = ("gen", "nevals", "size")


class Checkpoint:
    """The file of one combination of data, settings and operators."""

    def __init__(self, folder: str | os.PathLike[str], toolbox: Toolbox, *more_settings: Any) -> None:
        self.toolbox = toolbox
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = Path(folder) / f"{fingerprint(toolbox, _FORMAT, *more_settings)}.npz"
        self._due = 0.0
        self._saved_number = -1

    def load(self, generations: int) -> list[Run] | None:
        """The saved runs, unless there are none or they have gone past `generations`."""
        try:
            with np.load(self.path, allow_pickle=False) as file:
                arrays = dict(file)
            runs = [self._run(arrays, f"{island}/") for island in range(int(arrays["n_runs"]))]
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"The checkpoint {self.path} is damaged ({error}); delete it to start over."
            ) from None
        self._saved_number = runs[0].number
        return runs if self._saved_number <= generations else None

    def save_if_due(self, runs: Sequence[Run]) -> None:
        if time.monotonic() >= self._due:
            self.save(runs)

    def save(self, runs: Sequence[Run]) -> None:
        """Write the runs, unless the file holds longer ones. A failed write costs neither file nor run."""
        if runs[0].number <= self._saved_number:
            return
        started = time.monotonic()
        arrays: dict[str, Any] = {"n_runs": len(runs)}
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
        arrays = {
            "randomness": run.last.randomness,
            "logbook": np.array(run.logbook.select(*LOGBOOK_FIELDS), float).T,
        }
        for name, individuals in (
            ("population", run.last.population),
            ("hall_of_fame", list(run.hall_of_fame)),
        ):
            arrays[name] = self.toolbox.layout.matrix(individuals)
            arrays[f"{name}_fitness"] = weighted_values(individuals)
        return arrays

    def _run(self, arrays: dict[str, np.ndarray], prefix: str) -> Run:
        run, randomness = Run(), self.toolbox.get_randomness()
        like = self.toolbox.individual()
        self.toolbox.set_randomness(randomness)  # the run may yet start over

        def individuals(name: str) -> list[Any]:
            made = [clone(like) for _ in arrays[prefix + name]]
            for one, genes, values in zip(
                made, arrays[prefix + name], arrays[f"{prefix}{name}_fitness"], strict=True
            ):
                one.genes, one.fitness.wvalues = genes.astype(np.int32), tuple(values.tolist())
            self.toolbox.layout.matrix(made)
            return made

        for row in arrays[prefix + "logbook"].tolist():
            entry = dict(zip(LOGBOOK_FIELDS, row, strict=True))
            run.logbook.record(**entry | {name: int(entry[name]) for name in _WHOLE_FIELDS})
        run.honour(individuals("hall_of_fame")[::-1])  # of equals, the last to come stands first
        population = individuals("population")
        run.last = Generation(
            len(run.logbook) - 1, population, best(population, N_LEADERS), arrays[prefix + "randomness"]
        )
        return run
