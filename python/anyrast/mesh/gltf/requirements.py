"""Whether a glTF file needs more of its reader than anyrast knows."""

import re
from collections.abc import Callable, Iterator
from typing import Any

_READ = {"KHR_draco_mesh_compression", "KHR_mesh_quantization", "EXT_mesh_gpu_instancing", "KHR_node_visibility"}
_READ |= {"CESIUM_RTC"}
# These add shading, lights, behaviour or notes, and leave shape and base colour as they are read.
_BESIDE_THE_SHAPE = re.compile(
    r"(KHR|EXT)_(materials|texture|lights|animation|audio|physics|xmp)(_.*)?|KHR_node_(hover|select)ability"
    r"|KHR_interactivity|KHR_implicit_shapes|EXT_(mesh|instance)_features|EXT_structural_metadata|EXT_mesh_manifold"
    r"|MSFT_lod|CESIUM_primitive_outline|VRMC?(_.*)?"
)
# These may change colours, but not the shape.
_ABOUT_LOOKS = re.compile(r"[^_]+_(materials?|textures?|techniques?|lights?|images?)(_.*)?")
_LISTS_ABOUT_LOOKS = {"materials", "textures", "images", "samplers"}


def require_version(version: object, least_version: object = "2.0") -> None:
    """Later minor versions only add what a reader may ignore, unless they name a least version."""
    if str(version).partition(".")[0] != "2":
        raise ValueError(f"this is glTF {version}; anyrast reads glTF 2")
    if not re.fullmatch(r"[01](\.\d+)*|2(\.0)*", str(least_version)):
        raise ValueError(f"it requires glTF {least_version}; anyrast reads glTF 2.0")


def refuse_compressed(name: str) -> ValueError:
    return ValueError(f"compressed with {name}: export it again without compression, or with Draco")


def extensions_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value.get("extensions", ())
        value = [member for name, member in value.items() if name != "extras"]
    for member in value if isinstance(value, list) else ():
        yield from extensions_in(member)


def require_extensions(root: dict[str, Any], warn: Callable[[str], None]) -> None:
    """Refuses a required extension that may change the shape, and warns of an unknown one that cannot."""
    required = root.get("extensionsRequired", ())
    unknown = [name for name in required if name not in _READ and not _BESIDE_THE_SHAPE.fullmatch(name)]
    if not unknown:
        return
    in_looks = set(extensions_in([root.get(name) for name in _LISTS_ABOUT_LOOKS]))
    elsewhere = set(extensions_in({name: root[name] for name in root.keys() - _LISTS_ABOUT_LOOKS}))
    for name in unknown:
        if name.endswith("_meshopt_compression"):
            raise refuse_compressed(name)
        if not _ABOUT_LOOKS.fullmatch(name) and name not in in_looks - elsewhere:
            raise ValueError(f"it requires the extension {name}, which anyrast does not read")
    warn(f"going on without {', '.join(unknown)}, which it requires but its shape does not depend on")
