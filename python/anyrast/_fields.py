"""Reading JSON so that every error names the file and the field."""

import contextlib
import json
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from anyrast import files

# JSON has no numbers for these, and logits may hold them.
NON_FINITE = ("inf", "-inf", "nan")
_LARGEST = float(np.finfo(np.float32).max)


class Field:
    """A value of a document and the way to it. A missing one is None."""

    def __init__(self, value: Any, source: str, path: str = "") -> None:
        self.value, self.source, self.path = value, source, path

    @classmethod
    def read(cls, path: files.StrPath) -> "Field":
        try:
            return cls(json.loads(Path(path).read_bytes()), str(path))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}: not valid JSON: {error}") from error

    @property
    def label(self) -> str:
        return f"{self.source}: {self.path or 'the document'}"

    @property
    def given(self) -> bool:
        return self.value is not None

    def refuse(self, wanted: str) -> NoReturn:
        found = f"not {reprlib.repr(self.value)}" if self.given else "but is missing"
        raise ValueError(f"{self.label} must be {wanted}, {found}")

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Puts this field's name on errors from code that knows nothing of files."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.label}: {error}") from error

    def __getitem__(self, key: str) -> "Field":
        """A member of an object. A missing object has only missing members."""
        if self.given and not isinstance(self.value, dict):
            self.refuse("an object")
        return Field((self.value or {}).get(key), self.source, f"{self.path}.{key}" if self.path else key)

    def entries(self, most: int | None = None) -> Iterator["Field"]:
        if not isinstance(self.value, list):
            self.refuse("a list")
        if most is not None and len(self.value) > most:
            self.refuse(f"a list of at most {most:,} entries")
        return (Field(value, self.source, f"{self.path}[{index}]") for index, value in enumerate(self.value))

    def text(self) -> str:
        if not isinstance(self.value, str):
            self.refuse("a string")
        return self.value

    def optional_text(self) -> str | None:
        return self.text() if self.given else None

    def flag(self, default: bool) -> bool:
        if self.given and not isinstance(self.value, bool):
            self.refuse("true or false")
        return self.value if self.given else default

    def integer(self, low: int, high: int) -> int:
        if not is_whole(self.value, low, high):
            self.refuse(f"a whole number from {low} to {high}")
        return int(self.value)

    def number(self, low: float, high: float) -> float:
        if type(self.value) not in (int, float) or not low <= self.value <= high:
            self.refuse(f"a number from {low:g} to {high:g}")
        return float(self.value)

    def require_version(self, version: int) -> None:
        if self.value != version:
            self.refuse(f"{version}, the version that this anyrast reads")

    def numbers(self, *shape: int, finite: bool = True) -> NDArray[np.float64]:
        """Nested lists of this shape, or one number, within the range of float32."""

        def fits(value: Any, sides: tuple[int, ...]) -> bool:
            if sides:
                is_row = isinstance(value, list) and len(value) == sides[0]
                return is_row and all(fits(entry, sides[1:]) for entry in value)
            return abs(value) <= _LARGEST if type(value) in (int, float) else not finite and value in NON_FINITE

        if not fits(self.value, shape):
            self.refuse(f"{' lists of '.join(map(str, shape))} finite numbers" if shape else "a finite number")
        return np.array(self.value, object).astype(np.float64)


def is_whole(value: Any, low: int, high: int) -> bool:
    return type(value) in (int, float) and low <= value <= high and value == int(value)


def as_json(array: NDArray[np.floating]) -> Any:
    """What `Field.numbers` reads back as the same numbers."""
    return np.where(np.isfinite(array), array.astype(object), array.astype(str).astype(object)).tolist()
