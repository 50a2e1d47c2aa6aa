"""Writing a file so that it is either whole or as it was."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Replacing a file asks only its folder's leave, so a read-only file must be looked at first."""
    target = Path(path).resolve()
    is_read_only = target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222)
    is_shut = target.parent.is_dir() and not os.access(target.parent, os.W_OK)
    if is_read_only or (is_shut and (target.is_file() or not target.exists())):
        raise PermissionError(
            errno.EACCES, "It is read-only" if is_read_only else "Its folder is read-only", os.fspath(path)
        )


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft that takes the file's place once the block has ended well."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or pipe must not be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    check_writable(path)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):  # that name would only puzzle
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)
