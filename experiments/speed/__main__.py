"""Time dgp against its baselines and through every interface. Run it on an idle machine with two cores."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from experiments.speed.interfaces import interfaces
from experiments.speed.limit import limit
from experiments.speed.migration import migration
from experiments.speed.targets import targets
from experiments.tables import publish


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.speed", description=__doc__)
    parser.add_argument(
        "--parts", nargs="+", choices=("targets", "limit", "interfaces", "migration"), help="default: all"
    )
    parser.add_argument("--quick", action="store_true", help="small tables and short runs only")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="time migrations on this Dask cluster")
    parser.add_argument("--out", type=Path, default=Path("results/speed"), help="default: %(default)s")
    options = parser.parse_args(arguments)
    parts: dict[str, Callable[[bool], list[str]]] = {
        "targets": targets,
        "limit": limit,
        "interfaces": interfaces,
        "migration": partial(migration, scheduler=options.scheduler),
    }
    with threadpool_limits(1):
        publish(
            [section for name in options.parts or parts for section in parts[name](options.quick)],
            options.out,
        )


if __name__ == "__main__":
    main()
