"""`anyrast blocks`."""

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from anyrast.cli.messages import printable
from anyrast.cli.options import AssetsOption, BackendOption, parse_size
from anyrast.cli.progress import progress_bar

if TYPE_CHECKING:
    from anyrast.blocks import Comparison, Dataset, FitProgress

MapArgument = Annotated[Path, typer.Argument(metavar="MAP.json", help="A map from the editor, voxelize or fit.")]
DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="A folder with metadata.json and pictures.")]
SamplesOption = Annotated[int, typer.Option(help="Samples for each pixel: 1 as in the editor, 2, 4, 8 or 16.")]

_PROGRESS_LINES = 10
_COMPARE = "blocks compare"
# Of the pixels that are not sky. Fits on the right grid miss under 1%, and those on a wrong one 30% or more.
_MOST_UNEXPLAINED = 0.15


def _checked_view(dataset: "Dataset", view: int) -> int:
    if view >= len(dataset):
        raise typer.BadParameter(f"the dataset has views 0 to {len(dataset) - 1}, not {view}", param_hint="--view")
    return view


def voxelize(
    mesh: Annotated[Path, typer.Argument(metavar="MESH", help="An OBJ, GLB, glTF, PLY or STL file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MAP.json", help="The map to write.")],
    size: Annotated[int, typer.Option(metavar="N", min=1, help="Blocks along the mesh's longest side.")] = 32,
    up: Annotated[str, typer.Option(metavar="y|z", help="The mesh's up axis.")] = "y",
    hollow: Annotated[bool, typer.Option("--hollow", help="Leave the inside of a closed mesh empty.")] = False,
    materials: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Use only these materials, such as Stone,Plank.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="MAP.json", help="Take the scale, palette and light from this map.")
    ] = None,
    assets: AssetsOption = None,
) -> None:
    """Make a map from a mesh, with the materials that are nearest to its colours."""
    import anyrast.mesh
    from anyrast import blocks, files

    if up.lower() not in ("y", "z"):
        raise typer.BadParameter(f"{up!r} is not y or z", param_hint="--up")
    model = blocks.BlockMap.empty() if like is None else blocks.load_map(like)
    palette = model.palette
    if materials is not None:
        chosen = sorted({palette.index(name.strip()) for name in materials.split(",")})
        palette = blocks.Palette(tuple(palette.names[index] for index in chosen), palette.colors[chosen])
    named = anyrast.mesh.dependencies(mesh, assets=assets)
    files.Outputs("blocks voxelize", [mesh, like, *named.files, *named.places]).claim_named(output)
    with progress_bar() as report:
        report("reading", 0, None)
        world = blocks.voxelize(
            anyrast.mesh.load(mesh, assets=assets),
            size,
            up=up.lower(),
            solid=not hollow,
            materials=palette,
            world_scale=model.world_scale,
            lighting=model.lighting,
            progress=report,
        )
        report("writing", 0, None)
        blocks.save_map(output, world)
    typer.echo(printable(f"Wrote {output}: {len(world):,} blocks on a grid of {'x'.join(map(str, world.grid_size))}."))


def capture(
    map_file: MapArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The dataset's folder.")],
    views: Annotated[int, typer.Option(metavar="N", min=1, help="The number of pictures.")] = 24,
    size: Annotated[str, typer.Option(metavar="WxH", help="Such as 640x480, or one number for a square.")] = "512",
    backend: BackendOption = None,
) -> None:
    """Make a dataset from a map: pictures from all around it, and their cameras."""
    from anyrast import blocks

    resolution = parse_size(size)
    world = blocks.load_map(map_file)
    with progress_bar() as report:
        blocks.capture(output, world, views, resolution, inputs=[map_file], progress=report, backend=backend)
    typer.echo(printable(f"Wrote {output}: {views:,} view{'s' * (views > 1)} of {resolution[1]}x{resolution[0]}."))


def render(
    map_file: MapArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")],
    dataset: Annotated[Path | None, typer.Option(metavar="DIR", help="Take the camera from this dataset.")] = None,
    view: Annotated[int | None, typer.Option(metavar="N", min=0, help="The dataset's view. Default: 0.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="Default: the dataset's, or 1024x768.")] = None,
    azimuth: Annotated[float, typer.Option(help="Without a dataset: degrees around the world.")] = 35.0,
    elevation: Annotated[float, typer.Option(help="Without a dataset: degrees above the horizon.")] = 30.0,
    samples: SamplesOption = 1,
    textures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of tiles such as stone.png and grass_top.png.")
    ] = None,
    backend: BackendOption = None,
) -> None:
    """Draw a map as the editor does."""
    from anyrast import blocks, files
    from anyrast.blocks.atlas import tile_files

    if view is not None and dataset is None:
        raise typer.BadParameter("it needs --dataset", param_hint="--view")
    files.image_format(output)
    world = blocks.load_map(map_file)
    captured = None if dataset is None else blocks.load_dataset(dataset)
    tiles = {} if textures is None else tile_files(textures, world.palette)
    files.Outputs("blocks render", [map_file, *tiles.values(), *(captured.files if captured else [])]).claim_named(
        output
    )
    atlas = None if textures is None else blocks.load_atlas(textures, world.palette)
    if captured is None:
        resolution = parse_size(size or "1024x768")
        matrices = world.framing(resolution, azimuth, elevation)
    else:
        index = _checked_view(captured, view or 0)
        resolution = captured.resolution if size is None else parse_size(size)
        matrices = captured.views[index], captured.projections[index]
    files.write_image(output, world.render(*matrices, resolution, samples=samples, atlas=atlas, backend=backend)[0])
    typer.echo(printable(f"Wrote {output}"))


def _row(label: object, scores: "Comparison") -> str:
    return (
        f"{label:>6} {scores.mse:>10.6f} {scores.psnr:>8.2f} {scores.max_error:>10.4f} {scores.geometry_match:>15.6f}"
    )


def compare(
    map_file: MapArgument,
    dataset: DatasetArgument,
    view: Annotated[int | None, typer.Option(metavar="N", min=0, help="Only this view.")] = None,
    differences: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each view's absolute difference into this folder.")
    ] = None,
    samples: SamplesOption = 1,
    backend: BackendOption = None,
) -> None:
    """Compare a map, drawn from each of a dataset's cameras, with the dataset's pictures."""
    from anyrast import blocks, files

    world, captured = blocks.load_map(map_file), blocks.load_dataset(dataset)
    indices = range(len(captured)) if view is None else [_checked_view(captured, view)]
    pictures = {index: differences / f"difference_{index:03}.png" for index in indices} if differences else {}
    outputs = files.Outputs(_COMPARE, [map_file, *captured.files])
    for path in pictures.values():
        outputs.claim_derived(path)
    if differences and view is None:
        for path in differences.glob("difference_*.png"):
            if re.fullmatch(r"difference_\d+", path.stem) and outputs.made(path):
                path.unlink()  # An earlier dataset may have had more views.
    draw, results = world.drawer(samples=samples, backend=backend), []
    typer.echo(f"{'view':>6} {'MSE':>10} {'PSNR':>8} {'max error':>10} {'geometry match':>15}")
    for index in indices:
        reference = captured.image(index)
        image = draw(captured.views[index], captured.projections[index], captured.resolution)[0]
        results.append(blocks.compare_images(image, reference, world.lighting.sky_color))
        typer.echo(_row(index, results[-1]))
        if pictures:
            difference = files.encode_image(blocks.difference_image(image, reference))
            files.write_bytes(pictures[index], files.signed(difference, _COMPARE))
    if len(results) > 1:
        typer.echo(_row("all", blocks.Comparison.over(results)))


def _parse_grid(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}([xX\u00d7]\d{1,9}){2}", text.strip()):
        raise typer.BadParameter(f"{text!r} is not a size such as 64x48x64", param_hint="--grid")
    return tuple(map(int, re.findall(r"\d+", text)))


def fit(
    dataset: DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MAP.json", help="The map to write.")],
    grid: Annotated[
        str | None, typer.Option(metavar="XxYxZ", help="The grid's size. Default: the dataset's, or 64x48x64.")
    ] = None,
    world_scale: Annotated[
        float | None, typer.Option(help="The length of a block's edge. Default: the dataset's, or 2.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="MAP.json", help="Take the grid, scale, palette and light from this map.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="Passes over the pictures. Default: 100.")] = None,
    backend: BackendOption = None,
) -> None:
    """Recover a world's visible blocks from a dataset's pictures."""
    import numpy as np

    from anyrast import blocks, files
    from anyrast.blocks.fitting import DEFAULT_ROUNDS, require_fittable
    from anyrast.blocks.space import Space

    captured = blocks.load_dataset(dataset)
    recorded = captured.like if like is None else blocks.load_map(like)
    model = blocks.BlockMap.empty() if recorded is None else recorded
    grid_size = model.grid_size if grid is None else _parse_grid(grid)
    space = Space.of(grid_size, model.world_scale if world_scale is None else world_scale)
    space.require_dense()
    files.Outputs("blocks fit", [like, *captured.files]).claim_named(output)
    require_fittable(len(captured), captured.resolution)
    images = np.stack([captured.image(index) for index in range(len(captured))])

    states: list[FitProgress] = []
    with _progress_display(states) as report:
        world = blocks.fit(
            images,
            captured.views,
            captured.projections,
            space.size,
            space.scale,
            materials=model.palette,
            lighting=model.lighting,
            rounds=rounds or DEFAULT_ROUNDS,
            progress=report,
            backend=backend,
        )
    blocks.save_map(output, world)
    typer.echo(printable(f"Wrote {output}"))
    if (grid, world_scale, recorded, rounds) == (None,) * 4:  # The editor does not record its grid, so it was a guess.
        sky = files.to_uint8(np.array(model.lighting.sky_color))
        drawn = np.mean([(image[..., :3] != sky).any(-1).mean() for image in images])
        if 1 - states[-1].explained > _MOST_UNEXPLAINED * drawn:
            raise ValueError(
                f"{dataset}: the map does not match the pictures, whose grid, scale, palette or light is not the "
                "default one: give --grid and --world-scale, or --like"
            )


@contextlib.contextmanager
def _progress_display(states: list["FitProgress"]) -> Iterator[Callable[["FitProgress"], None]]:
    """A bar on a terminal, and a few lines in a log. Each report is added to `states`."""
    from rich.progress import Progress

    def report(state: "FitProgress") -> None:
        states.append(state)
        summary = f"{state.blocks} blocks explain {state.explained:.2%} of the pixels"
        bar.update(task, description=summary, completed=state.done, total=state.total)
        if state.done == state.total:
            print(summary)
        elif bar.disable and state.done % math.ceil((state.total - 1) / _PROGRESS_LINES) == 0:
            print(f"[{state.done}/{state.total - 1}] {summary}", flush=True)

    with Progress(transient=True, disable=not sys.stdout.isatty()) as bar:
        task = bar.add_task("Fitting")
        yield report
