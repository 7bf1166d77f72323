"""Drop-in for xatlas's Python package, from anyrast's unwrapper. It is served only on request."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core, files
from anyrast._arrays import on_host
from anyrast.bake.unwrapping import uv_atlas
from anyrast.compat.finder import VERSIONS
from anyrast.mesh import Mesh

__version__ = VERSIONS["xatlas"]
__all__ = ["Atlas", "ChartOptions", "PackOptions", "export", "parametrize"]

_DEFAULT_RESOLUTION = 1024  # About what xatlas chooses.

Parametrization = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]
"""The old vertex of each new one, the faces, and the new vertices' UVs."""


@dataclass
class ChartOptions:
    """Options that tune xatlas's own search for charts. They have no effect here."""

    fix_winding: bool = False
    max_boundary_length: float = 0.0
    max_chart_area: float = 0.0
    max_cost: float = 2.0
    max_iterations: int = 1
    normal_deviation_weight: float = 2.0
    normal_seam_weight: float = 4.0
    roundness_weight: float = 0.01
    straightness_weight: float = 6.0
    texture_seam_weight: float = 0.5
    use_input_mesh_uvs: bool = False


@dataclass
class PackOptions:
    """Options for packing the charts, of which only `resolution` and `padding` have an effect."""

    bilinear: bool = True
    blockAlign: bool = False
    bruteForce: bool = False
    create_image: bool = False
    max_chart_size: int = 0
    padding: int = 0
    resolution: int = 0
    rotate_charts: bool = True
    rotate_charts_to_axis: bool = True
    texels_per_unit: float = 0.0


def _rows(array: ArrayLike, width: int, name: str) -> NDArray[Any]:
    rows = on_host(array)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"xatlas: {name} must have shape [N, {width}], not {list(rows.shape)}")
    return rows


class Atlas:
    """Meshes whose charts share one square texture."""

    def __init__(self) -> None:
        self._meshes: list[tuple[NDArray[np.float64], NDArray[np.int64]]] = []
        self._results: list[Parametrization] = []
        self.width = self.height = self.atlas_count = self.chart_count = self.mesh_count = 0
        self.utilization = self.texels_per_unit = 0.0

    def add_mesh(self, positions: ArrayLike, indices: ArrayLike, normals: object = None, uvs: object = None) -> None:
        """Adds a mesh to unwrap. `normals` and `uvs`, which xatlas takes as hints, are not used."""
        points, faces = _rows(positions, 3, "positions"), _rows(indices, 3, "indices").astype(np.int64)
        if faces.size and not 0 <= faces.min() <= faces.max() < len(points):
            raise RuntimeError(f"xatlas: indices must be from 0 to {len(points) - 1}")
        self._meshes.append((points.astype(np.float64), faces))

    def generate(
        self, chart_options: ChartOptions | None = None, pack_options: PackOptions | None = None, verbose: bool = False
    ) -> None:
        """Unwraps all the meshes that were added, and packs their charts into one square."""
        options = pack_options or PackOptions()
        side = options.resolution or _DEFAULT_RESOLUTION
        if not any(len(faces) for _, faces in self._meshes):
            raise RuntimeError("xatlas: add a mesh with faces before generate")
        starts = np.cumsum([0, *(len(points) for points, _ in self._meshes)])
        faces = np.concatenate([faces + start for (_, faces), start in zip(self._meshes, starts, strict=False)])
        whole = Mesh(np.concatenate([points for points, _ in self._meshes]), faces.astype(np.int32))
        # The unwrapper's gap is a fixed number of texels, so a coarser texture widens it.
        size = int(side * min(1, _core.least_chart_padding / max(options.padding, 1)))
        atlas = uv_atlas(whole, min(max(size, 1), _core.max_atlas_size))

        self._results = []
        face_ends = np.cumsum([len(faces) for _, faces in self._meshes])
        for part, start in zip(np.split(atlas.faces, face_ends[:-1]), starts, strict=False):
            used, renumbered = np.unique(part, return_inverse=True)
            old_vertices = atlas.vertex_map[used] - start
            self._results.append(
                (old_vertices.astype(np.uint32), renumbered.reshape(-1, 3).astype(np.uint32), atlas.uv[used])
            )
        self.width = self.height = side
        self.atlas_count, self.chart_count, self.mesh_count = 1, atlas.charts, len(self._meshes)
        self.utilization = _area(np.pad(atlas.uv, ((0, 0), (0, 1))), atlas.faces)
        self.texels_per_unit = side * (self.utilization / (_area(whole.vertices, faces) or np.inf)) ** 0.5

    def get_mesh(self, mesh_index: int) -> Parametrization:
        """Returns, for one mesh, the old vertex of each new one, the faces, and the new vertices' UVs."""
        if not 0 <= mesh_index < len(self._results):
            raise IndexError(f"xatlas: there is no mesh {mesh_index} among the {len(self._results)} generated")
        return self._results[mesh_index]

    def get_utilization(self, atlas_index: int) -> float:
        """Returns the share of the texture that the charts cover."""
        return self.utilization

    def __getitem__(self, mesh_index: int) -> Parametrization:
        return self.get_mesh(mesh_index)

    def __len__(self) -> int:
        return self.mesh_count


def _area(points: NDArray[Any], faces: NDArray[Any]) -> float:
    first, second, third = (points[corner] for corner in faces.T)
    return float(np.nansum(np.linalg.norm(np.cross(second - first, third - first), axis=1))) / 2


def parametrize(
    positions: ArrayLike, indices: ArrayLike, normals: object = None, uvs: object = None
) -> Parametrization:
    """Unwraps one mesh. Its faces keep their order."""
    atlas = Atlas()
    atlas.add_mesh(positions, indices, normals, uvs)
    atlas.generate()
    return atlas[0]


def export(
    path: files.StrPath,
    positions: ArrayLike,
    indices: ArrayLike | None = None,
    uvs: ArrayLike | None = None,
    normals: ArrayLike | None = None,
) -> None:
    """Writes an OBJ file with the values as they are."""
    corner = "/".join(["{0}", "" if uvs is None else "{0}", "" if normals is None else "{0}"]).rstrip("/")
    with files.atomic_write(path) as file:
        for key, name, array, width in (
            ("v", "positions", positions, 3),
            ("vt", "uvs", uvs, 2),
            ("vn", "normals", normals, 3),
        ):
            if array is not None:
                np.savetxt(file, _rows(array, width, name), key + " %.9g" * width)
        faces = [] if indices is None else (_rows(indices, 3, "indices") + 1).tolist()
        file.writelines(f"f {' '.join(map(corner.format, face))}\n".encode() for face in faces)
