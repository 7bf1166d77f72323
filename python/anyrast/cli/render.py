"""`anyrast render`."""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from anyrast.cli.messages import EXPECTED_ERRORS, printable, report_error
from anyrast.cli.options import AssetsOption, BackendOption, parse_size

if TYPE_CHECKING:
    from anyrast.files import Outputs
    from anyrast.rendering.jobs import Job


def render(
    meshes: Annotated[
        list[Path], typer.Argument(metavar="MESH...", help="OBJ, GLB, glTF, PLY or STL files, or folders of them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The picture to write. For several meshes or --views, a folder.")
    ],
    size: Annotated[str, typer.Option(metavar="WxH", help="Such as 1024x768, or one number for a square.")] = "1024",
    samples: Annotated[int, typer.Option(help="Samples in each pixel: 1, 4, 9 or 16.")] = 4,
    views: Annotated[
        int | None, typer.Option(metavar="N", help="Write N pictures from around the mesh, and cameras.json.")
    ] = None,
    azimuth: Annotated[float, typer.Option(help="Degrees around the up axis; 0 looks at the front.")] = 30.0,
    elevation: Annotated[
        float | None, typer.Option(help="Degrees above the horizon. Default: 20; with --views, 30 and -30 in turn.")
    ] = None,
    fov: Annotated[float, typer.Option(help="Vertical field of view in degrees.")] = 30.0,
    orthographic: Annotated[bool, typer.Option("--orthographic", help="Draw without perspective.")] = False,
    up: Annotated[str, typer.Option(metavar="y|z", help="The mesh's up axis.")] = "y",
    unlit: Annotated[bool, typer.Option("--unlit", help="Show the surface's own colours, without light.")] = False,
    environment: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Light the mesh with a lat-long HDR or EXR picture.")
    ] = None,
    double_sided: Annotated[
        bool, typer.Option("--double-sided", help="Draw the backs of faces that the file says are one-sided.")
    ] = False,
    depth: Annotated[bool, typer.Option("--depth", help="Also write NAME.depth.png, with 16 bits.")] = False,
    normal: Annotated[bool, typer.Option("--normal", help="Also write NAME.normal.png, in camera space.")] = False,
    mask: Annotated[bool, typer.Option("--mask", help="Also write NAME.mask.png.")] = False,
    position: Annotated[
        bool, typer.Option("--position", help="Also write NAME.position.png, within the mesh's bounding cube.")
    ] = False,
    base_color: Annotated[bool, typer.Option("--base-color", help="Also write NAME.base-color.png.")] = False,
    metallic_roughness: Annotated[
        bool, typer.Option("--metallic-roughness", help="Also write NAME.metallic-roughness.png.")
    ] = False,
    assets: AssetsOption = None,
    force: Annotated[bool, typer.Option("--force", help="Of several meshes, render the finished ones too.")] = False,
    backend: BackendOption = None,
) -> None:
    """Render mesh files to pictures: framed, shaded and on a transparent background."""
    from anyrast import backends
    from anyrast.rendering import jobs, planning, ranks, side_images

    wanted = depth, normal, mask, position, base_color, metallic_roughness
    extras = tuple(itertools.compress(side_images.KINDS, wanted))
    settings = jobs.Settings(
        resolution=parse_size(size),
        samples=samples,
        views=views,
        azimuth=azimuth,
        elevation=elevation,
        fov=None if orthographic else fov,
        up=up.lower(),
        lit=not unlit,
        extras=extras,
        assets=assets,
        environment=environment,
        double_sided=double_sided,
    )
    rank, rank_count = ranks.rank_and_count()
    batch = planning.is_batch(meshes)
    # Every rank has the same list, in the same order.
    all_jobs = planning.plan(meshes, output, settings)
    label = f"Rank {rank}: " if rank_count > 1 else ""
    typer.echo(f"{label}Back end: {backends.describe(backend)}")
    with ranks.finishing_together():
        outputs = planning.outputs_for(all_jobs)
        outcomes = _work_through(all_jobs[rank::rank_count], outputs, backend, skip=batch and not force, label=label)
    if batch:
        typer.echo(
            f"{label}{outcomes['rendered']} rendered, {outcomes['skipped']} skipped, {outcomes['failed']} failed"
        )
    if outcomes["failed"]:
        raise typer.Exit(1)


def _work_through(
    jobs: Sequence["Job"], outputs: "Outputs", backend: str | None, *, skip: bool, label: str
) -> Counter[str]:
    from rich.console import Console
    from rich.progress import Progress

    from anyrast.rendering.writer import Writer

    outcomes: Counter[str] = Counter()
    # A mesh is loaded and its first view drawn while the last pictures of the one before are written.
    unreported: list[tuple[str, Job, Future[None]]] = []

    def fail(job: "Job", error: BaseException) -> None:
        outcomes["failed"] += 1
        report_error(error, job.source)

    def report() -> None:
        while unreported:
            count, job, written = unreported.pop()
            try:
                written.result()
            except EXPECTED_ERRORS as error:
                fail(job, error)
            else:
                outcomes["rendered"] += 1
                print(count + printable(f"Wrote {job.target}"), flush=True)

    # Ranks share a terminal, so their bars would overwrite each other.
    hidden = bool(label) or not sys.stdout.isatty()
    with Writer() as writer, Progress(console=Console(soft_wrap=True), transient=True, disable=hidden) as progress:
        task = progress.add_task("Rendering", total=len(jobs))
        for number, job in enumerate(jobs, 1):
            try:
                job.claim(outputs)
                stamp = job.stamp(backend)
                if skip and job.is_finished(stamp, outputs):
                    outcomes["skipped"] += 1
                else:
                    for written in job.run(stamp, outputs, writer, backend):  # noqa: B007
                        report()
                        progress.advance(task, 1 / (job.settings.views or 1))
                    unreported.append((f"{label}[{number}/{len(jobs)}] " if len(jobs) > 1 else label, job, written))
            except EXPECTED_ERRORS as error:
                report()
                fail(job, error)
            progress.update(task, completed=number)
        report()
    return outcomes
