"""`anyrast bake`."""

from pathlib import Path
from typing import Annotated

import typer

from anyrast.cli.messages import printable
from anyrast.cli.options import BackendOption
from anyrast.cli.outputs import check_output


def bake(
    mesh: Annotated[Path, typer.Argument(metavar="MESH", help="An OBJ, GLB, glTF, PLY or STL file.")],
    views: Annotated[
        Path,
        typer.Option(
            "--views",
            metavar="DIR",
            help="Pictures with the cameras.json of `anyrast render --views`, or Hunyuan3D's six in name order.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .glb or .obj file to write.")],
    size: Annotated[int, typer.Option(min=1, metavar="N", help="The texture's side in texels.")] = 2048,
    unwrap: Annotated[bool, typer.Option("--unwrap", help="Make new UVs even if the mesh has some.")] = False,
    margin: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="PIXELS",
            show_default=False,
            help="Ignore the pixels this near an outline. Default: measured from each picture's blur.",
        ),
    ] = None,
    backend: BackendOption = None,
) -> None:
    """Texture a mesh from pictures of it."""
    from dataclasses import replace

    from rich.console import Console
    from rich.progress import Progress

    import anyrast.bake
    import anyrast.mesh
    from anyrast.bake.saving import output_format

    output_format(output)
    check_output(output)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def report(step: str, done: int, total: int | None) -> None:
            if not console.is_terminal and step != bar.tasks[0].description:
                typer.echo(step, err=True)
            bar.update(task, description=step, completed=done, total=total)

        report("reading", 0, None)
        shape = anyrast.mesh.load(mesh, materials=False)
        pictures = anyrast.bake.load_pictures(views, shape, backend=backend)
        if unwrap:
            shape = replace(shape, uv=None)
        baked = anyrast.bake.bake_texture(shape, pictures, size=size, margin=margin, backend=backend, progress=report)
        anyrast.bake.save(output, baked)
    summary = f"{baked.seen_share:.1%} of the surface was seen, in {len(pictures)} views"
    typer.echo(printable(f"Wrote {output}: {summary}."))


def register(app: typer.Typer) -> None:
    app.command()(bake)
