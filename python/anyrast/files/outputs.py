"""The one place that decides whether a command may write a file.

It never writes one of its inputs. It replaces another file only if the user named that very file, or if the same
command made it and nobody has changed it since.
"""

import errno
import os
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from anyrast.files.signatures import is_signed
from anyrast.files.writing import StrPath


def folded(name: StrPath) -> str:
    """The same for all names that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", os.fspath(name)).casefold()


def _identity(path: StrPath) -> tuple[int, int] | str | None:
    """The same under every name of a file: links, hard links and spellings. None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    # Some network drives number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else folded(os.path.realpath(path))


class Outputs:
    """The files that one run of `command` will write. Claim them all before the work; a refusal is an error.

    `inputs` are the files that it reads or that those name. A missing one counts too, as the next run would read it.
    `also_made` knows files of this command that have no signature.
    """

    def __init__(
        self, command: str, inputs: Iterable[StrPath | None], also_made: Callable[[Path], bool] | None = None
    ) -> None:
        self._command, self._also_made = command, also_made
        named = (path for path in inputs if path is not None and "\0" not in os.fspath(path))
        self._inputs = {_identity(path) or folded(os.path.realpath(path)): path for path in named}
        self._claimed: dict[Path, Path] = {}
        self._folders: dict[Path, Path] = {}
        self._named: set[Path] = set()

    def claim_named(self, path: Path) -> None:
        """Claims a file whose whole name the user gave. The same name may be claimed twice."""
        if path not in self._named:
            self._claim(path)
            self._named.add(path)

    def claim_derived(self, path: Path) -> None:
        """Claims a file whose name the command chose. Write it with `signed`, so that a later run may replace it."""
        self._claim(path)
        if os.path.lexists(path) and not self.made(path):
            raise ValueError(
                f"{path} was not made by `anyrast {self._command}`, or was changed since: "
                "move it away, or choose another output"
            )

    def made(self, path: Path) -> bool:
        """Says whether this is a file of an earlier run that nothing needs, and so may be replaced or removed."""
        if path.is_symlink() or not path.is_file() or self._input_at(path) is not None:
            return False
        return is_signed(path, self._command) or (self._also_made is not None and self._also_made(path))

    def _claim(self, path: Path) -> None:
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
        if path.exists() and not path.is_file():  # A pipe or a device is written in place.
            return
        place = Path(os.path.realpath(path))
        if (source := self._input_at(place)) is not None:
            known_as = "" if Path(source) == path else f" ({source})"
            state = "would be overwritten" if place.exists() else "would be read in place of the missing file"
            raise ValueError(f"{path}: this is an input{known_as}, and {state}: choose another output")
        rivals = self._folders.get(place), *map(self._claimed.get, (place, *place.parents))
        if rival := next(filter(None, rivals), None):
            clash = f"{path} would be written twice" if rival == path else f"{path} and {rival} cannot both be written"
            raise ValueError(f"{clash}: choose another output")
        if place.parent not in self._folders:
            folder = next(parent for parent in place.parents if parent.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK):
                raise ValueError(f"{path}: {folder} is not a folder that can be written to")
            self._folders.update(dict.fromkeys(place.parents, path))
        self._claimed[place] = path

    def _input_at(self, path: Path) -> StrPath | None:
        return self._inputs.get(_identity(path) or folded(path))
