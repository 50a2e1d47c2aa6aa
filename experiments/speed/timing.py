"""Measuring time and peak memory."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def seconds(job: Callable[[], Any], patience: float = 0.3) -> float:
    """The least time of as many calls as fit into `patience`, and of one at least."""
    times: list[float] = []
    while sum(times) < patience and len(times) < 2000:
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def in_turns(*jobs: Callable[[], Any], rounds: int = 3) -> list[float]:
    """Each job's least time, taken in turns so that all meet the same noise."""
    return np.min([[seconds(job) for job in jobs] for _ in range(rounds)], axis=0).tolist()


def seconds_and_bytes(job: Callable[[], Any]) -> tuple[float, int]:
    """A job's time, and how far it raises the memory of a forked process."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def measure() -> None:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        taken = seconds(job)
        sender.send((taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * _MAXRSS_UNIT))

    process = context.Process(target=measure)
    process.start()
    sender.close()
    result = receiver.recv()
    process.join()
    return result


# A child inherits its parent's peak memory, so a small process stands between this one and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_python(
    arguments: Sequence[str], environment: Mapping[str, str] | None = None
) -> tuple[float, int, str]:
    """A new Python process's time, peak memory and messages."""
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *arguments], capture_output=True, text=True, env=environment
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    taken, peak = done.stdout.split()
    return float(taken), int(peak) * _MAXRSS_UNIT, done.stderr


def duration(taken: float) -> str:
    unit, factor = ("s", 1.0) if taken >= 0.9995 else ("ms", 1e3) if taken >= 0.9995e-3 else ("µs", 1e6)
    return f"{taken * factor:.3g} {unit}"
