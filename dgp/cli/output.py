"""Where results and messages go."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from dgp.data.atomic import atomic_file, check_writable


def tell(*lines: str) -> None:
    """Print messages. A file's control characters must not reach the terminal."""
    for line in lines:
        print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line), file=sys.stderr)


def check_output(options: Namespace) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    output = options.output
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(
            f"Cannot write {output}: " + ("it is a folder." if output.is_dir() else "no such folder.")
        )
    check_writable(output)
    for source in (getattr(options, name, None) for name in ("file", "model", "test", "card")):
        if source and source.exists() and output.exists() and output.samefile(source):
            raise ValueError(f"{output} is this command's input; choose another name for the output.")


@contextmanager
def results(options: Namespace) -> Iterator[TextIO]:
    """Standard output, or the file named by `-o`."""
    if options.output is None:
        yield sys.stdout
        return
    with atomic_file(options.output) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        yield text
        text.detach()
    tell(f"Wrote {options.output}.")


def deliver(model: Any, options: Namespace) -> None:
    """Print a new model, and save it if asked to."""
    try:
        if options.output:
            model.save(options.output)
    finally:  # the rules are worth having even if the disk is full
        print(model.rules(), flush=True)
    tell(f"Wrote {options.output}." if options.output else "Not saved; add -o model.json to keep the model.")
