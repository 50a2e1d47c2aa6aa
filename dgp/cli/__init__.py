"""The command line. Nothing heavy is imported until a command runs, so that `--help` is instant."""

import atexit
import errno
import gc
import os
import signal
import sys
import threading
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from dgp.cli.arguments import make_parser
from dgp.cli.output import check_output, tell


@contextmanager
def _stopped_by_sigterm() -> Iterator[None]:
    """As by Ctrl-C, so that drafts are removed and the best model so far is kept."""

    def stop(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    may_listen = threading.current_thread() is threading.main_thread()
    usual = signal.signal(signal.SIGTERM, stop) if may_listen else None
    try:
        yield
    finally:
        if may_listen:
            signal.signal(signal.SIGTERM, usual)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Importing and compiling make many lasting objects, in which Python keeps looking for garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # or it would look once more on the way out, for up to a second
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = make_parser().parse_args(arguments, Namespace(started=time.monotonic()))
    try:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        check_output(options)
        with warnings.catch_warnings(), _stopped_by_sigterm(), _rare_collections():
            warn = cache(tell)  # so that each is said once
            warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
            getattr(import_module(f"dgp.cli.{options.module}"), options.command)(options)
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        tell("Stopped.")
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        # The reader, `head` say, has all it wants. Windows calls that an invalid argument.
        if isinstance(error, OSError) and error.errno in (errno.EPIPE, errno.EINVAL) and not error.filename:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        file = getattr(error, "filename", None)
        cause = f"{file}: {error.strerror}." if isinstance(error, OSError) and file else str(error)
        tell(f"dgp {options.command}: {' '.join(cause.splitlines()) or 'There is not enough memory.'}")
        return 1
    return 0
