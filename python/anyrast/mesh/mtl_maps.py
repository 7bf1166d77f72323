"""The statements of a material library that name a picture, such as `map_Kd -s 2 2 1 -clamp on old wood.png`."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.assets import LONGEST_PATH, Assets

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_KNOWN_OPTION = (
    rf"-(?:[ost](?:\s+{_NUMBER}){{1,3}}|mm(?:\s+{_NUMBER}){{1,2}}|(?:bm|boost|texres)\s+{_NUMBER}"
    r"|(?:blend[uv]|cc|clamp|colorspace|imfchan|type)\s+\S+)"
)
_ANY_OPTION = r"-[A-Za-z][-\w]*\s+"
_OPTIONS_IN_FRONT = re.compile(rf"^(?:{_KNOWN_OPTION}\s+|{_ANY_OPTION}(?:\S+\s+)*?(?={_ANY_OPTION}))*")
_EXTENSION = r'\.[A-Za-z]\w*"?'


class MapStatement(NamedTuple):
    name: str
    options: dict[str, str]
    file: Path | None = None

    def is_clamped(self) -> bool:
        return self.options.get("clamp") == "on"

    def uv_transform(self) -> NDArray[np.float32] | None:
        if not self.options.keys() & {"s", "o"}:
            return None
        scale_u, scale_v, *_ = map(float, [*self.options.get("s", "").split(), "1", "1"])
        offset_u, offset_v, *_ = map(float, [*self.options.get("o", "").split(), "0", "0"])
        with np.errstate(over="ignore"):  # OBJ's v runs upwards.
            return np.nan_to_num(np.array([[scale_u, 0, offset_u], [0, scale_v, 1 - scale_v - offset_v]], np.float32))


def names_a_picture(keyword: str) -> bool:
    return keyword.startswith("map_") or keyword in ("bump", "decal", "disp", "norm", "refl")


def _split(statement: str) -> tuple[str, dict[str, str]]:
    """What is left for the name, and the known options. Some exporters put options, or a comment, behind the name."""
    text = re.sub(rf"({_EXTENSION}(?:\s+-[A-Za-z][^#]*)?)\s+#.*", r"\1", statement)
    around_end = re.fullmatch(rf"(.*{_EXTENSION})(\s+-[A-Za-z].*|)", text)
    text, behind = around_end.groups() if around_end else (text, "")
    name = _OPTIONS_IN_FRONT.sub("", text)
    options = re.findall(rf"(?<!\S){_KNOWN_OPTION}(?!\S)", text.removesuffix(name) + behind)
    return name, {option: " ".join(arguments) for option, *arguments in (text[1:].split() for text in options)}


def find_map(statement: str, library: Path, assets: Assets) -> MapStatement:
    if len(statement) > LONGEST_PATH:
        return MapStatement(statement[:LONGEST_PATH], {})
    name, options = _split(statement)
    readings = [name]
    if re.match(_ANY_OPTION, name):
        # Names have spaces and no quotes, so only the files show where an unknown option ends.
        readings += [name[gap.end() :] for gap in re.finditer(r"(?<!\\)\s+", name)]
    found = [MapStatement(reading, options, file) for reading in readings if (file := assets.find(reading, library))]
    return max(found, key=lambda each: len(str(each.file)), default=MapStatement(readings[-1], options))
