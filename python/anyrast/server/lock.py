"""Two servers in one folder would both run its jobs, and overwrite and delete each other's."""

import sys
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def lock_folder(folder: Path) -> BinaryIO:
    """The lock lasts until this file is closed or the process ends, however it ends."""
    file = (folder / ".lock").open("ab")
    try:
        _lock(file)
    except (BlockingIOError, PermissionError):
        file.close()
        raise OSError(f"{folder}: another server keeps its jobs here: choose another --folder") from None
    except OSError:
        pass  # Some network file systems have no locks.
    return file
