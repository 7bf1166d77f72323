"""The import hook that serves each drop-in under its original's name."""

import importlib
import importlib.abc
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from anyrast.compat import nvdiffrast, switches
from anyrast.compat.names import drop_in_for

VERSIONS = {"nvdiffrast": nvdiffrast.__version__, "custom_rasterizer": "0.1", "xatlas": "0.0.11"}


class AliasLoader(importlib.abc.Loader):
    """Gives a module a second name. Running its code again would give it a second set of classes."""

    def __init__(self, real: ModuleSpec) -> None:
        self._real = real

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return importlib.import_module(self._real.name)

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._real  # The import system has just put the alias's there.


class _Distribution(importlib.metadata.Distribution):
    def __init__(self, package: str) -> None:
        self._package = package

    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        version = VERSIONS[self._package]
        return f"Metadata-Version: 2.1\nName: {self._package}\nVersion: {version}\nSummary: anyrast's drop-in\n"

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path


class Finder:
    """An entry of `sys.meta_path`. It holds no state, so the class itself is the entry."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        drop_in = drop_in_for(name, switches.chosen_extras())
        real = importlib.util.find_spec(drop_in) if drop_in else None
        if real is None:
            return None
        alias = ModuleSpec(name, AliasLoader(real), origin=real.origin)
        alias.submodule_search_locations = real.submodule_search_locations
        return alias

    @staticmethod
    def find_distributions(context: Any = None) -> list[importlib.metadata.Distribution]:
        # Only when asked by name: in a listing, pip would take the drop-ins for packages that it can remove.
        package = re.sub(r"[-_.]+", "_", getattr(context, "name", None) or "").lower()
        is_served = package in VERSIONS and drop_in_for(package, switches.chosen_extras())
        return [_Distribution(package)] if is_served else []


def install(*, antialias: str | None = None, with_: str | Iterable[str] = ()) -> None:
    """Makes the original import names resolve to anyrast's drop-ins in this process. Calling it again is harmless.

    An original that is already imported, wholly or in part, is forgotten, but code that holds it keeps it.

    `antialias="anyrast"` gives the nvdiffrast drop-in anyrast's antialias, with its true gradients, and "nvdiffrast"
    gives it the original's. Without the argument an earlier choice stays. The variable `ANYRAST_ANTIALIAS` wins over
    both. `with_="xatlas"` also serves that package, from anyrast's unwrapper.
    """
    switches.add_extras(with_)
    if antialias is not None:
        switches.choose_antialias(antialias)
    sys.meta_path[:] = [Finder, *(finder for finder in sys.meta_path if finder is not Finder)]
    for name, module in sys.modules.copy().items():
        drop_in = drop_in_for(name, switches.chosen_extras())
        if drop_in is None or (module is not None and module is sys.modules.get(drop_in)):
            continue
        del sys.modules[name]
        # `from . import mesh_processor` looks at the package's attribute first.
        parent, _, child = name.rpartition(".")
        attributes = getattr(sys.modules.get(parent), "__dict__", {})
        if module is not None and attributes.get(child) is module:
            del attributes[child]
