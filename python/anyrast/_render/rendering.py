"""The public call."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from anyrast import _core
from anyrast._arrays import Array
from anyrast._options import integer
from anyrast._render.drawing import IMAGES, Drawing, is_traced_with_numpy
from anyrast._render.rendered import Rendered
from anyrast._schema import Arguments
from anyrast.light import STUDIO, Light
from anyrast.mesh import Mesh
from anyrast.ops.rasterize import height_and_width


def render(
    model: Mesh,
    view: Array,
    projection: Array,
    resolution: tuple[int, int],
    *,
    light: Light | None = STUDIO,
    samples: int = 4,
    outputs: str | Sequence[str] = "color",
    attributes: Array = None,
    supersample: bool = False,
    antialias: bool = False,
    mips: bool = True,
    anisotropy: int = 1,
    layers: int = 32,
    linear: bool = False,
    straight_alpha: bool = False,
    conserve_energy: bool = True,
    backend: str | None = None,
) -> Rendered:
    """Draws a mesh with its materials from one camera or from a batch of them.

    The images are tensors if anything that goes into them is one, and else NumPy arrays. Gradients reach every tensor:
    the mesh's arrays, the materials' textures and factors, the light and both matrices. They include the motion of
    outlines, occlusions and intersections.

    Args:
        model: The mesh. To draw it many times, pass it through `prepare` first.
        view: A matrix [4, 4] or [N, 4, 4], from the mesh's space to the camera's.
        projection: A matrix [4, 4] or [N, 4, 4], from there to clip space.
        resolution: The height and the width.
        light: An `anyrast.light.Environment`, an `anyrast.light.Directional` or a list of them. With None, the colour
            is the base colour.
        samples: How many each pixel has, on a square grid: 1, 4, 9, 16 and so on.
        outputs: The names of the images to draw, which are those of `Rendered`.
        attributes: Values [V, C] or [N, V, C] at the vertices, to be drawn as one more image.
        supersample: Whether to shade every sample. By default a pixel that shows one smooth surface is shaded once, at
            its centre, as with a GPU's multisampling.
        antialias: Whether to blend the colour's outlines by their exact place between the samples, as
            `anyrast.antialias` does. This is for finished pictures: such a colour has no gradient.
        mips: Whether textures are filtered trilinearly, through mip levels, or else bilinearly.
        anisotropy: The most lookups along a slanting footprint, if there are mips.
        layers: The most see-through surfaces that are blended in a sample. Opaque ones behind them always show.
        linear: Whether to give colours in linear light instead of sRGB.
        straight_alpha: Whether to divide the colour by its alpha, as picture files have it. For a loss, leave it off:
            that colour jumps at outlines.
        conserve_energy: Whether rough surfaces give back the light that scatters more than once. Without it, the BRDF
            is exactly that of glTF's Appendix B, and rough metal is darker.
        backend: Where host arrays are drawn.
    """
    if not isinstance(model, Mesh):
        raise _core.ArgumentError(f"render: model must be a mesh.Mesh, not {type(model).__name__}")
    names = _image_names(outputs, attributes)
    height, width = height_and_width(resolution, "render")
    side = _samples_along_a_side(samples)
    options = {
        "height": height,
        "width": width,
        "side": side,
        # Where faces are as small as a few samples, shading once saves less than its second pass over them costs.
        "shades_once": not supersample and 4 * len(model.faces) <= height * width * samples,
        "anisotropy": integer(anisotropy, "render: anisotropy"),
        "layers": integer(layers, "render: layers"),
        "antialias": antialias,
        "linear": linear,
        "straight_alpha": straight_alpha,
        "conserve_energy": conserve_energy,
    }
    draw = sys.modules["torch"].compiler.disable(_draw) if is_traced_with_numpy(model) else _draw
    images = draw(options, names, model, view, projection, light, attributes, mips, backend)
    return Rendered(**images, straight_alpha=straight_alpha, linear=linear)


def _draw(options: Arguments, names: list[str], *scene: Any) -> dict[str, Array]:
    drawing = Drawing(names, *scene)
    return {name: drawing.image(name, options) for name in names}


def _image_names(outputs: str | Sequence[str], attributes: Array) -> list[str]:
    """The colour comes first, as it may have layers."""
    given = [outputs] if isinstance(outputs, str) else list(outputs)
    for name in given:
        if name not in IMAGES and (name != "attributes" or attributes is None):
            raise _core.ArgumentError(f"render: outputs names {name!r}, but may name only {', '.join(IMAGES)}")
    return [name for name in IMAGES if name in given] + ([] if attributes is None else ["attributes"])


def _samples_along_a_side(samples: int) -> int:
    side = math.isqrt(max(integer(samples, "render: samples"), 0))
    if side == 0 or side * side != samples:
        raise _core.ArgumentError(f"render: samples must be a square, such as 1, 4, 9 or 16, not {samples}")
    return side
