"""The two prefilters of image-based lighting, for cube maps in the layout of `anyrast.texture`."""

from anyrast._arrays import Array
from anyrast._operations import PREFILTER
from anyrast._options import real


def prefilter_diffuse(cube: Array, *, backend: str | None = None) -> Array:
    """Returns what a white diffuse surface shows when it faces each texel of a cube map [6, n, n, 3].

    That is irradiance over pi. The result has the same shape. A tensor's gradient flows back through it.
    """
    return PREFILTER.run(backend, picture=cube, lobe="diffuse").filtered


def prefilter_ggx(cube: Array, roughness: float, *, backend: str | None = None) -> Array:
    """Blurs a cube map [6, n, n, 3] as a surface of this roughness, from 0 to 1, does when seen along its normal.

    This is the first factor of the split sum: each texel becomes the mean of all light, weighted by the cosine and by
    GGX's distribution with an alpha of `roughness` squared. The result has the same shape. A tensor's gradient flows
    back through it.
    """
    return PREFILTER.run(backend, picture=cube, lobe="ggx", roughness=real(roughness, "prefilter: roughness")).filtered
