"""Checking where a command will write before it does its long work."""

import errno
import os
from pathlib import Path


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuses a file that could not be written, or that would replace one of `inputs`."""
    if output.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(output))
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output}: this is an input, and would be overwritten")
    if output.exists() and not output.is_file():  # A pipe or a device is written in place.
        return
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output}: {folder} is not a folder that can be written to")
