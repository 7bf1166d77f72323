"""Making pictures agree with the mesh and with each other."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anyrast import _core, camera, rasterize
from anyrast._arrays import on_host
from anyrast._routes import numpy_route
from anyrast.bake._native import Frame, Progress
from anyrast.bake.pictures import Picture
from anyrast.bake.view_files import listing
from anyrast.mesh import Mesh
from anyrast.mesh.descriptions import is_see_through
from anyrast.rendering import Renderer

# With more than this share of its area cut out, the faces' outline says nothing of the picture's.
_MOST_CUT_OUT = 0.05
_PREVIEW = 128, 128


class Verdict(NamedTuple):
    """As `ViewCheck` in C++."""

    zoom: float
    shift: list[float]
    fits: bool
    belongs_to: int

    @property
    def is_reframed(self) -> bool:
        return self.zoom != 1 or any(self.shift)


_AS_IT_IS = Verdict(1, [0, 0], True, -1)


def _shows_cutouts(mesh: Mesh, picture: Picture, backend: str | None) -> bool:
    """Whether the mesh's own alpha shapes its outline from this camera, as that of a leaf or a decal does."""
    if not any(map(is_see_through, mesh.materials)):
        return False
    to_centre = np.eye(4)
    to_centre[:3, 3] = -mesh.centered()[1]
    view = camera.View("", _PREVIEW, to_centre, on_host(picture.matrix) @ np.linalg.inv(to_centre))
    solid = rasterize(camera.project(mesh.vertices, view.matrix), mesh.faces, _PREVIEW, backend=backend).mask
    shown = Renderer(mesh, double_sided=True, backend=backend).images(view, ["mask"])["mask"]
    return bool(shown.sum() < (1 - _MOST_CUT_OUT) * solid.sum())


def verdicts_on(
    mesh: Mesh, pictures: Sequence[Picture], backend: str | None, progress: Progress | None = None
) -> list[Verdict]:
    frame = Frame(mesh)
    results = _core.check_views(numpy_route(backend), frame.shape(mesh), frame.views(pictures), progress)
    return [
        _AS_IT_IS if verdict != _AS_IT_IS and _shows_cutouts(mesh, picture, backend) else verdict
        for verdict, picture in zip(map(Verdict._make, results), pictures, strict=True)
    ]


def _complaint(names: list[str], verdicts: list[Verdict]) -> str:
    wrong = [index for index, verdict in enumerate(verdicts) if not verdict.fits]
    first, other = wrong[0], verdicts[wrong[0]].belongs_to
    if wrong == [first, other]:
        return f"{names[first]} and {names[other]} seem to be swapped: each shows the mesh from the other's side"
    likely = f" ({names[first]} fits the camera of {names[other]})" if other >= 0 else ""
    subject = f"{listing([names[index] for index in wrong])} {'does' if len(wrong) == 1 else 'do'}"
    return f"{subject} not fit the mesh's outline{likely}: check the pictures' order and angles, and the mesh"


def _reframed(picture: Picture, verdict: Verdict) -> Picture:
    framing = np.diag([verdict.zoom, verdict.zoom, 1, 1])
    framing[:2, 3] = verdict.shift
    return replace(picture, matrix=framing @ on_host(picture.matrix)) if verdict.is_reframed else picture


def check_pictures(
    mesh: Mesh, pictures: Sequence[Picture], *, backend: str | None = None, progress: Progress | None = None
) -> list[Picture]:
    """Returns the pictures, with corrected cameras for those that show the mesh at another size or place.

    Raises ValueError, with their names, for pictures that show something else or belong to another camera.
    """
    verdicts = verdicts_on(mesh, pictures, backend, progress)
    names = [picture.name or f"pictures[{index}]" for index, picture in enumerate(pictures)]
    if not all(verdict.fits for verdict in verdicts):
        raise ValueError(f"bake: {_complaint(names, verdicts)}; --no-check bakes the pictures as they are")
    if moved := [f"{name} ({it.zoom:.0%})" for name, it in zip(names, verdicts, strict=True) if it.is_reframed]:
        warnings.warn(f"bake: fitted the size and place of these to the mesh's outline: {listing(moved)}", stacklevel=2)
    return [_reframed(picture, verdict) for picture, verdict in zip(pictures, verdicts, strict=True)]


def match_pictures(
    mesh: Mesh, pictures: Sequence[Picture], *, backend: str | None = None, progress: Progress | None = None
) -> list[Picture]:
    """Returns the pictures with a `gain` and a `warp` under which they agree with the outline and with each other."""
    frame = Frame(mesh)
    found = _core.match_views(numpy_route(backend), frame.shape(mesh), frame.views(pictures), progress)
    return [replace(it, gain=tuple(gain), warp=warp) for it, (gain, warp) in zip(pictures, found, strict=True)]
