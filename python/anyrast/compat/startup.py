"""Copied into the .pth file, so it runs at every start of Python and outlives anyrast: it imports nothing early."""

import _imp
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class AnyrastLink:
    def __init__(self, packages: tuple[str, ...], suffixes: tuple[str, ...]) -> None:
        self.packages, self.suffixes = packages, suffixes

    def activate(self) -> None:
        # In a virtual environment Python may read a .pth file twice.
        if all(type(finder).__name__ != type(self).__name__ for finder in sys.meta_path):
            sys.meta_path.insert(0, self)

    def ask(self, question: str, *arguments: object) -> "Any":
        try:
            from anyrast.compat.finder import Finder
        except ModuleNotFoundError as error:
            if f"{error.name}.".startswith("anyrast."):  # Uninstalled.
                return None
            raise
        return getattr(Finder, question)(*arguments)

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        if name.partition(".")[0] not in self.packages and not f".{name}".endswith(self.suffixes):
            return None
        # Python holds its global import lock here. Importing anyrast under it deadlocks if another thread is in
        # the middle of importing NumPy.
        try:
            _imp.release_lock()
        except RuntimeError:  # The caller is not the import system.
            return self.ask("find_spec", name)
        try:
            return self.ask("find_spec", name)
        finally:
            _imp.acquire_lock()

    def find_distributions(self, context: object = None) -> "Any":
        name = (getattr(context, "name", None) or "").lower().replace("-", "_")
        return (name in self.packages and self.ask("find_distributions", context)) or []
