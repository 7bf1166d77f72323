"""A digest of all that a mesh's pictures depend on, by which a later run knows them as finished."""

import functools
import hashlib
from pathlib import Path

import PIL

import anyrast
from anyrast import _core, backends, mesh

_VERSION = 2
_CHUNK_BYTES = 1 << 20


def digest(path: Path) -> bytes:
    """The SHA-256 of a file."""
    found = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            found.update(chunk)
    return found.digest()


@functools.cache
def _program() -> bytes:
    """From the code itself, as nobody could tell which changes to it alter a picture."""
    code = [*sorted(Path(anyrast.__file__).parent.rglob("*.py")), Path(_core.__file__)]
    return hashlib.sha256(b"".join(map(digest, code))).digest()


def stamp(source: Path, assets: Path | None, settings: object, backend: str | None) -> str:
    """A missing texture that arrives changes it too, by joining the mesh's files."""
    backend_name = backends.describe(backend).partition(" ")[0]
    parts: list[object] = [anyrast.__version__, PIL.__version__, _program(), backend_name, settings, digest(source)]
    for path in mesh.dependencies(source, assets=assets).files:
        try:
            parts += path.name, digest(path)
        except OSError:  # Loading warns of it.
            parts += path.name, None
    return f"{_VERSION}:{hashlib.sha256(ascii(parts).encode()).hexdigest()}"


def is_first_version(found: str) -> bool:
    return found.startswith("1:")
