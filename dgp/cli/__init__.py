"""The command line. Nothing heavy is imported until a command runs, so that `--help` is instant."""

import os
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from dgp.cli.arguments import make_parser
from dgp.cli.output import check_output, tell


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = make_parser().parse_args(arguments, Namespace(started=time.monotonic()))
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        check_output(options)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            getattr(import_module(f"dgp.cli.{options.module}"), options.command)(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        tell("Stopped.")
        return 130
    except BrokenPipeError:  # the reader, `head` say, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        cause = (
            f"{error.filename}: {error.strerror}."
            if isinstance(error, OSError) and error.filename
            else str(error)
        )
        tell(f"dgp {options.command}: {' '.join(cause.splitlines()) or 'There is not enough memory.'}")
        return 1
    return 0
