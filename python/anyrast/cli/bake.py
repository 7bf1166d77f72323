"""`anyrast bake`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from anyrast.cli.messages import printable
from anyrast.cli.options import AssetsOption, BackendOption
from anyrast.cli.progress import progress_bar

_CAMERAS = "Views without a cameras.json"


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


def _numbers(text: str | None, option: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a list of numbers such as 0,90,180", param_hint=option) from None


def bake(
    mesh: Annotated[Path, typer.Argument(metavar="MESH", help="An OBJ, GLB, glTF, PLY or STL file.")],
    views: Annotated[
        Path | None,
        _option(
            "--views",
            metavar="DIR",
            help="Pictures with the cameras.json of `anyrast render --views`, or Hunyuan3D's: six in name order, "
            "or named front, back and so on.",
        ),
    ] = None,
    output: Annotated[
        Path | None, _option("--output", "-o", metavar="FILE", help="The .glb or .obj file to write.")
    ] = None,
    faces: Annotated[
        int | None,
        _option(min=1, metavar="N", help="Decimate to this many faces, and keep the detail in a normal map."),
    ] = None,
    high: Annotated[
        Path | None, _option("--from", metavar="HIGH", help="A finer mesh whose relief, maps and colours MESH takes.")
    ] = None,
    size: Annotated[int, typer.Option(min=1, metavar="N", help="The texture's side in texels.")] = 2048,
    occlusion: Annotated[bool, typer.Option("--occlusion", help="Also bake ambient occlusion.")] = False,
    unwrap: Annotated[bool, typer.Option("--unwrap", help="Make new UVs even if the mesh has some.")] = False,
    metallic_roughness: Annotated[
        Path | None, _option(metavar="DIR", help="The same views with metalness in red and roughness in green.")
    ] = None,
    texture: Annotated[Path | None, _option(metavar="FILE", help="Also write the colour texture as a picture.")] = None,
    unseen: Annotated[
        Path | None, _option(metavar="FILE", help="Also write a mask that is white where no picture gave the colour.")
    ] = None,
    azimuths: Annotated[
        str | None, _option(metavar="LIST", help="In degrees and name order: 0,90,180.", rich_help_panel=_CAMERAS)
    ] = None,
    elevations: Annotated[str | None, _option(metavar="LIST", help="Likewise.", rich_help_panel=_CAMERAS)] = None,
    scale: Annotated[
        float | None, _option(metavar="S", help="Hunyuan3D's ortho_scale. Default: 1.2.", rich_help_panel=_CAMERAS)
    ] = None,
    weights: Annotated[str | None, _option(metavar="LIST", help="How much each view counts, in name order.")] = None,
    check: Annotated[bool, typer.Option(help="Reframe or refuse pictures that do not fit the mesh's outline.")] = True,
    match: Annotated[bool, typer.Option(help="Align the pictures, and even out their exposure and tint.")] = True,
    margin: Annotated[
        float | None,
        _option(
            min=0,
            metavar="PIXELS",
            help="Ignore the pixels this near an outline. Default: measured from each picture's blur.",
        ),
    ] = None,
    assets: AssetsOption = None,
    backend: BackendOption = None,
) -> None:
    """Texture a mesh from pictures of it or from a finer mesh, and decimate it."""
    import anyrast.bake
    import anyrast.mesh
    from anyrast import files
    from anyrast.bake.saving import claim
    from anyrast.bake.view_files import SIGNER, ViewFiles, find_views
    from anyrast.mesh.descriptions import METAL, NORMAL, OCCLUSION

    lists = {"azimuths": azimuths, "elevations": elevations, "weights": weights}
    of_views: dict[str, Any] = {name: _numbers(text, f"--{name}") for name, text in lists.items()}
    of_views |= {"scale": scale, "metallic_roughness": metallic_roughness}
    if views is None and not (high or faces or occlusion or unwrap):
        raise typer.BadParameter("there is nothing to bake: give --views, --from or --faces")
    if views is None and (
        stray := [name for name, value in (of_views | {"unseen": unseen}).items() if value is not None]
    ):
        raise typer.BadParameter("it needs --views", param_hint=f"--{stray[0].replace('_', '-')}")
    if not (output or texture or unseen):
        raise typer.BadParameter("name the .glb or .obj file to write", param_hint="--output")

    found = ViewFiles([], []) if views is None else find_views(views, metallic_roughness)
    inputs = found.paths
    for path in filter(None, (mesh, high)):
        named = anyrast.mesh.dependencies(path, assets=assets)
        inputs += [path, *named.files, *named.places]
    if len(written := list(filter(None, (output, texture, unseen)))) != len(set(written)):
        raise typer.BadParameter("--output, --texture and --unseen must name different files")
    outputs = claim(output, inputs)
    for path in filter(None, (texture, unseen)):
        files.image_format(path)
        outputs.claim_named(path)

    with progress_bar() as report:
        report("reading", 0, None)
        shape = anyrast.mesh.load(mesh, assets=assets)
        source = None if high is None else anyrast.mesh.load(high, assets=assets)
        new_maps = {NORMAL: high or (faces and faces < len(shape.faces)), METAL: found.materials, OCCLUSION: occlusion}
        outputs.claim_maps(filter(None, (shape, source)), filter(new_maps.get, new_maps))
        if output is None and (faces or unwrap or shape.uv is None):
            raise ValueError(f"{mesh} gets new UVs, without which its texture is of no use: give --output too")
        pictures = [] if views is None else anyrast.bake.load_pictures(views, shape, backend=backend, **of_views)
        baked = anyrast.bake.bake_texture(
            shape,
            pictures,
            size=size,
            faces=faces,
            source=source,
            occlusion=occlusion,
            unwrap=unwrap,
            check=check,
            match=match,
            margin=margin,
            backend=backend,
            progress=report,
        )
        if texture is not None and baked.texture is None:
            raise ValueError(f"{texture}: there was no colour to bake")
        report("writing", 0, None)
        if output is not None:
            anyrast.bake.save(output, baked, outputs=outputs)
        for part, image in (texture, baked.mesh.materials[0].texture), (unseen, baked.unseen):
            if part is not None:
                format = files.image_format(part)
                data = files.encode_image(image, format)
                files.write_bytes(part, files.signed(data, SIGNER) if format == "PNG" else data)
    facts = [f"{len(baked.mesh.faces):,} faces"] if faces or not pictures else []
    if pictures:
        facts.append(
            f"{baked.seen_share:.1%} of the surface was seen, in {len(pictures)} view{'s' * (len(pictures) > 1)}"
        )
    typer.echo(printable(f"Wrote {', '.join(map(str, written))}: {'; '.join(facts)}."))
