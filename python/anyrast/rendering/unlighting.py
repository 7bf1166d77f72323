"""Taking the renderer's own light out of its pictures again, as it must not be baked into a texture."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast import camera, files
from anyrast.mesh import Material, Mesh
from anyrast.rendering.renderer import Renderer

# A PNG's note of the light that it was drawn with. A picture that another program made in its place has none.
LIGHT_NOTE, STUDIO_LIGHT, NO_LIGHT = "anyrast-light", "studio", "none"

# Light turns a colour c into c * gain + highlight. On pure red, that is the sum of both in red, and highlight in green.
_PROBE = Material((1.0, 0.0, 0.0, 1.0))


class Unlighter:
    def __init__(self, mesh: Mesh, backend: str | None) -> None:
        self._renderer = Renderer(replace(mesh, colors=None, materials=(_PROBE,), face_materials=None), backend=backend)

    def unlit(self, image: NDArray[np.uint8], view: camera.View) -> NDArray[np.uint8]:
        """The surface's own colours in an RGBA `image` that `Renderer.color` drew from `view`."""
        probe = self._renderer.color(replace(view, resolution=(image.shape[0], image.shape[1])))
        highlight = probe[..., 1:2]
        gain = probe[..., :1] - highlight
        colors = (image[..., :3] / np.float32(255) - highlight) / np.where(gain > 0, gain, 1)
        return np.dstack([files.to_uint8(colors), image[..., 3]])
