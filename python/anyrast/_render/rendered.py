"""What `render` returns."""

from dataclasses import dataclass, replace

import numpy as np

from anyrast._arrays import Array, on_host
from anyrast.files import encode_image
from anyrast.files.batches import grid_of
from anyrast.mesh.colors import srgb_from_linear

# A notebook is shown this many pictures of a batch.
_MOST_SHOWN = 16


@dataclass(frozen=True, eq=False, repr=False)
class Rendered:
    """The images of `render`, each None unless it was asked for. In a notebook, it shows its pictures.

    All are float32 and zero on the background. With several samples, each pixel is their mean, so that an image fades
    at outlines as `mask` does.

    Attributes:
        color: [N, H, W, 4], sRGB and alpha. The colour is premultiplied unless `straight_alpha` was set, so
            `color[..., :3]` is the picture on black.
        mask: [N, H, W], the share of the pixel that the mesh covers.
        depth: [N, H, W], along the camera's axis, in the units of the view matrix's result.
        normal: [N, H, W, 3], in the mesh's space, with the normal map, and on the side that the camera sees.
        camera_normal: [N, H, W, 3], the same in camera space: x right, y up, z towards the viewer.
        position: [N, H, W, 3], in the mesh's space.
        base_color: [N, H, W, 3], sRGB.
        metallic_roughness: [N, H, W, 2], in that order.
        attributes: [N, H, W, C], the caller's vertex attributes.
        straight_alpha: Whether the colour is not premultiplied.
        linear: Whether the colours are in linear light instead of sRGB.
    """

    color: Array = None
    mask: Array = None
    depth: Array = None
    normal: Array = None
    camera_normal: Array = None
    position: Array = None
    base_color: Array = None
    metallic_roughness: Array = None
    attributes: Array = None
    straight_alpha: bool = False
    linear: bool = False

    def _images(self) -> dict[str, Array]:
        return {name: image for name, image in vars(self).items() if hasattr(image, "shape") and image.ndim > 0}

    def __repr__(self) -> str:
        images = [f"{name} {list(image.shape)}" for name, image in self._images().items()]
        return f"<Rendered: {', '.join(images)}>"

    def __getitem__(self, views: int | slice) -> "Rendered":
        """Returns the images of some of the views. They keep their batch axis."""
        rows = [views] if isinstance(views, int) else views
        return replace(self, **{name: image[rows] for name, image in self._images().items()})

    def _repr_png_(self) -> bytes | None:
        """The colour, or else the first image, with its range spread from black to white."""
        shown = self[:_MOST_SHOWN]
        first = next(iter(shown._images().values()), None)
        if first is None or 0 in first.shape:
            return None
        if self.color is not None:
            return encode_image(grid_of(shown))
        values = np.nan_to_num(on_host(first).reshape(*first.shape[:3], -1)[..., :3])
        values = (values - values.min()) / (np.ptp(values) or 1)
        return encode_image(grid_of(np.pad(values, [(0, 0)] * 3 + [(0, int(values.shape[-1] == 2))])))

    def pictures(self) -> np.ndarray:
        """Returns `color` as picture files have it: NumPy [N, H, W, 4], sRGB with straight alpha."""
        if self.color is None:
            raise ValueError('this result has no picture, as "color" was not among the outputs')
        pictures = on_host(self.color).copy()
        rgb, alpha = pictures[..., :3], pictures[..., 3:]
        if not self.straight_alpha:
            np.divide(rgb, alpha, out=rgb, where=alpha > 0)
        if self.linear:
            rgb[...] = srgb_from_linear(rgb)
        return pictures
