"""The views of one call, as the editor clips and samples them."""

from collections.abc import Callable

import numpy as np

from anyrast._arrays import Array, floats_like, product
from anyrast.blocks.space import Space
from anyrast.ops.rasterize import height_and_width

# Vulkan's and Direct3D's standard sample positions, in sixteenths of a pixel from its top left corner: x, then y.
SAMPLE_PATTERNS = {
    count: [(int(digits[0], 16) / 16, int(digits[1], 16) / 16) for digits in positions.split()]
    for count, positions in {
        1: "88",
        2: "cc 44",
        4: "62 e6 2a ae",
        8: "95 7b d9 53 3d 17 bf f1",
        16: "99 75 5a c7 36 ad db b3 6e 81 42 2c 08 f4 ef 10",
    }.items()
}

# The editor gives WebGPU an OpenGL projection, and WebGPU keeps only z/w from 0 to 1. This stretches that to -1 to 1.
_EDITOR_DEPTH = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 2, -1], [0, 0, 0, 1]])


class Cameras:
    """`view` and `projection` are [4, 4] or [N, 4, 4]. Matrices come out like the array `reference`."""

    def __init__(
        self,
        reference: Array,
        space: Space,
        view: Array,
        projection: Array,
        resolution: tuple[int, int],
        samples: int = 1,
        editor_clipping: bool = True,
    ) -> None:
        self.resolution = height_and_width(resolution)
        if min(self.resolution) < 1:
            raise ValueError(f"blocks: the height and width must be positive, not {self.resolution}")
        if samples not in SAMPLE_PATTERNS:
            raise ValueError(f"blocks: samples must be one of {', '.join(map(str, SAMPLE_PATTERNS))}, not {samples}")
        self.samples, self._editor_clipping = samples, editor_clipping
        view, projection = floats_like(reference, view), floats_like(reference, projection)
        for name, matrix in ("view", view), ("projection", projection):
            if matrix.ndim > 3 or tuple(matrix.shape[-2:]) != (4, 4):
                raise ValueError(f"blocks: the {name} must have shape [4, 4] or [N, 4, 4], not {list(matrix.shape)}")
        view, projection = view.reshape(-1, 4, 4), projection.reshape(-1, 4, 4)
        if len(view) != len(projection) and 1 not in (len(view), len(projection)):
            raise ValueError(f"blocks: there are {len(view)} views, but {len(projection)} projections")
        if editor_clipping:
            projection = product(floats_like(reference, _EDITOR_DEPTH), projection)
        self.matrices = product(projection, product(view, floats_like(reference, space.matrix)))
        """[N, 4, 4], from cells to the rasterizer's clip space."""

    def projected_depth(self, depth: Array) -> Array:
        """The rasterizer's depth as the z/w of the caller's projection."""
        return (depth + 1) / 2 if self._editor_clipping else depth

    def average(self, draw: Callable[[Array], Array]) -> Array:
        """The mean of `draw(matrices)`, with each sample position in turn moved to the pixels' centres."""
        if self.samples == 1:
            return draw(self.matrices)
        total = 0
        for x, y in SAMPLE_PATTERNS[self.samples]:
            shift = np.eye(4)
            shift[:2, 3] = (1 - 2 * x) / self.resolution[1], (2 * y - 1) / self.resolution[0]
            total = total + draw(product(floats_like(self.matrices, shift), self.matrices))
        return total / self.samples
