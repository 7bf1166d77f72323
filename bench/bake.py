"""Times and scores baking, and times the filling of unseen vertices.

python bench/bake.py                        a generated knot, from Hunyuan3D's six cameras
python bench/bake.py MESH [--views DIR]     a textured mesh; without DIR its views are rendered
python bench/bake.py --fill                 vertex inpainting and our own fill, on a million faces
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import anyrast
from anyrast import bake, camera, mesh
from anyrast.compat.mesh_processor import meshVerticeInpaint

PROBES = 200_000


def best_time(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
    return best, result


def textured_knot(segments: int) -> mesh.Mesh:
    """A knot with sharp-edged patches of colour and a fine grain."""
    rng = np.random.default_rng(0)

    def noise(height: int, width: int) -> NDArray[np.uint8]:
        coarse = Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8))
        return np.array(coarse.resize((2048, 256), Image.Resampling.BICUBIC))

    texture = 40 + 140 * (noise(3, 40) > 128) + noise(64, 512) // 8
    return replace(mesh.knot(segments, segments // 8), materials=(mesh.Material(texture=texture.astype(np.uint8)),))


def colors_at(texture: NDArray[np.uint8], uv: NDArray[np.floating]) -> NDArray[np.float32]:
    return anyrast.texture(texture[..., :3] / np.float32(255), uv.astype(np.float32), filter="linear")


def render_views(shape: mesh.Mesh, side: int) -> list[bake.Picture]:
    pictures = []
    for blank in bake.hunyuan_pictures(shape, [np.empty((side, side, 3))] * 6):
        fragments = anyrast.rasterize(camera.project(shape.vertices, blank.matrix), shape.faces, (side, side))
        colors = colors_at(
            np.asarray(shape.materials[0].texture), anyrast.interpolate(shape.uv, fragments, shape.faces)
        )
        pictures.append(replace(blank, image=anyrast.files.to_uint8(np.where(fragments.mask[..., None], colors, 1))))
    return pictures


def print_scores(truth: mesh.Mesh, baked: bake.Baked) -> None:
    """PSNR over points spread evenly on the surface."""
    rng = np.random.default_rng(0)
    a, b, c = truth.vertices[truth.faces.T].astype(float)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    faces = rng.choice(len(areas), PROBES, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), PROBES)[..., None]
    true_uv, uv = ((np.asarray(shape.uv)[shape.faces[faces]] * weights).sum(1)[None] for shape in (truth, baked.mesh))
    errors = np.square(colors_at(np.asarray(truth.materials[0].texture), true_uv) - colors_at(baked.texture, uv))[0]
    column, row = np.floor(uv[0] * len(baked.seen)).astype(int).T % len(baked.seen)
    seen = baked.seen[row, column]
    for name, part in ("whole", seen | ~seen), ("seen", seen), ("unseen", ~seen):
        if part.any():
            print(f"{name:>6}: {-10 * np.log10(errors[part].mean()):5.2f} dB on {part.mean():6.1%} of the surface")


def time_baking(options: argparse.Namespace) -> None:
    truth = mesh.load(options.mesh) if options.mesh else textured_knot(options.segments)
    pictures = bake.load_pictures(options.views, truth) if options.views else render_views(truth, options.size)
    shape = bake.unwrap(truth, options.size) if options.unwrap else truth
    call = partial(bake.bake_texture, shape, pictures, size=options.size, backend=options.backend)
    seconds, baked = best_time(call, options.repeats)
    print(f"{len(shape.faces):,} faces, {len(pictures)} views, {options.size} texels a side: {seconds:.2f} s")
    print_scores(truth, baked)


def time_filling(options: argparse.Namespace) -> None:
    columns, rows = 1000, 500
    torus = mesh.torus(columns, rows)
    row, column = np.indices((rows + 1, columns + 1))
    texture = np.random.default_rng(0).random((*row.shape, 3), np.float32)
    holes = {
        "holes 20 edges deep": (row % 67 >= 28) & (column % 67 >= 28),
        "one hole 204 edges deep": (abs(row - rows // 2) < 204) & (abs(column - columns // 2) < 204),
    }
    orders = {
        "row by row": np.arange(len(torus.faces)),
        "shuffled": np.random.default_rng(0).permutation(len(torus.faces)),
    }
    for (name, unseen), (order_name, order) in product(holes.items(), orders.items()):
        shape = replace(torus, faces=torus.faces[order])
        print(f"{len(shape.faces):,} faces {order_name}, {unseen.mean():.0%} unseen in {name}")
        uv = np.asarray(shape.uv)
        arrays = texture[::-1].copy(), ~unseen[::-1], shape.vertices, uv, shape.welded_faces(), shape.faces
        calls: dict[str, Callable[[], object]] = {
            "meshVerticeInpaint": partial(meshVerticeInpaint, *arrays),
            "meshVerticeInpaint, forward": partial(meshVerticeInpaint, *arrays, method="forward"),
            "fill_vertex_colors": partial(bake.fill_vertex_colors, shape, texture.reshape(-1, 3), ~unseen.ravel()),
        }
        for label, call in calls.items():
            print(f"  {label}: {best_time(call, options.repeats)[0]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mesh", nargs="?")
    parser.add_argument("--views")
    parser.add_argument("--fill", action="store_true")
    parser.add_argument("--unwrap", action="store_true", help="bake into new UVs, which are not timed")
    parser.add_argument("--segments", type=int, default=400, help="of the knot; 2000 gives a million faces")
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--backend")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    (time_filling if options.fill else time_baking)(options)


if __name__ == "__main__":
    main()
