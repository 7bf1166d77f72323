"""Drop-in for Hunyuan3D's `custom_rasterizer_kernel`."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from anyrast import _core
from anyrast._options import integer, refuse
from anyrast._routes import numpy_route
from anyrast.compat._custom_ops import rasterize_image

__all__ = ["build_hierarchy", "build_hierarchy_with_feat", "rasterize_image"]

Views = Sequence[torch.Tensor]


def _on_host(name: str, views: Views) -> list[NDArray[np.float32]]:
    try:
        return [view.detach().cpu().float().numpy() for view in views]
    except (TypeError, AttributeError):
        refuse(f"build_hierarchy: {name}", "a list of dense tensors", views)


def _three_views(name: str, views: Views) -> list[NDArray[np.float32]]:
    arrays = _on_host(name, views)
    if len(arrays) != 3:
        raise _core.ArgumentError(f"build_hierarchy: {name} must hold 3 views, not {len(arrays)}")
    return arrays


def _build(
    positions: Views, normals: Views, feats: Views | None, num_level: int, resolution: int
) -> list[list[torch.Tensor]]:
    views, levels = _on_host("positions", positions), integer(num_level, "build_hierarchy: num_level")
    if len(views) != 3 or levels < 1:
        problem = f"it needs 3 views and at least 1 level, but got {len(views)} and {levels}"
        warnings.warn(f"build_hierarchy: {problem}", stacklevel=3)
        return [[], [], [], []]
    xyz, real, features, neighbours, parents, even, odd = _core.build_hierarchy(
        numpy_route(),
        views,
        _three_views("normals", normals),
        [None] * 3 if feats is None else _three_views("feats", feats),
        levels,
        integer(resolution, "build_hierarchy: resolution"),
    )
    groups = [[xyz, real], *([] if feats is None else [[features]]), neighbours, parents, even, odd]
    return [[torch.from_numpy(array) for array in group] for group in groups]


def build_hierarchy(positions: Views, normals: Views, num_level: int, resolution: int) -> list[list[torch.Tensor]]:
    """Builds Hunyuan3D's hierarchy of grids from three views of positions and normals.

    It returns `[[xyz, real], neighbours, parents, even flags, odd flags]`, as CPU tensors with one list entry for each
    level.
    """
    return _build(positions, normals, None, num_level, resolution)


def build_hierarchy_with_feat(
    positions: Views, normals: Views, feats: Views, num_level: int, resolution: int
) -> list[list[torch.Tensor]]:
    """Does what `build_hierarchy` does, and puts `[features]` after `[xyz, real]` in the result."""
    return _build(positions, normals, feats, num_level, resolution)
