"""Writing files so that none is ever left half written."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]
"""The type of a path, which is a string or a path object."""


@contextlib.contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Opens a binary file that replaces `path` once the `with` block ends without an error.

    Missing folders are made.
    """
    target = Path(os.path.realpath(path))  # Write through a symbolic link, as `open` would.
    temporary = target.with_name(f".anyrast-{secrets.token_hex(8)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or /dev/null must not be replaced.
            with Path(path).open("wb") as file:
                yield file
            return
        with contextlib.suppress(FileExistsError):  # If a file is in the way, `open` says so more clearly.
            target.parent.mkdir(parents=True)
        with temporary.open("xb") as file:
            yield file
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_bytes(path: StrPath, data: bytes) -> None:
    """Writes `data` to `path` atomically, and makes missing folders."""
    with atomic_write(path) as file:
        file.write(data)
