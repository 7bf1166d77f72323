"""One mesh file's pictures: which files they are, whether they are finished, and writing them."""

import functools
import re
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from anyrast import camera, files, light, mesh
from anyrast.camera.views import encode_views
from anyrast.rendering import side_images, stamps
from anyrast.rendering.framing import around, frame, view_names
from anyrast.rendering.renderer import Renderer, check_resolution, check_samples
from anyrast.rendering.unlighting import LIGHT_NOTE, NO_LIGHT, PHYSICAL_LIGHT, with_unlit_twin
from anyrast.rendering.writer import Writer

COMMAND = "render"
MAX_VIEWS = 10_000
_EXTRAS = side_images.KINDS
_VIEW_FILE = re.compile(rf"\d{{3,}}(\.({'|'.join(_EXTRAS)}))?\.png")

_STAMP_NOTE = "anyrast-render"
# A name alone does not tell a view, or a side image, from the picture of a mesh called 005.obj or a.mask.obj.
_ROLE_NOTE, _PICTURE, _SIDE_IMAGE, _PART_OF_VIEWS = "anyrast-role", "picture", "side image", "part of views"


@dataclass(frozen=True)
class Settings:
    resolution: tuple[int, int] = (1024, 1024)
    views: int | None = None  # None: one picture, not in a folder of its own
    azimuth: float = 30.0
    elevation: float | None = None
    fov: float | None = 30.0
    up: str = "y"
    lit: bool = True
    extras: tuple[str, ...] = ()  # of _EXTRAS
    assets: Path | None = None
    environment: Path | None = None
    double_sided: bool = False
    samples: int = 4

    def __post_init__(self) -> None:
        check_resolution(self.resolution)
        check_samples(self.samples)
        if self.views is not None and not 1 <= self.views <= MAX_VIEWS:
            raise ValueError(f"the number of views must be from 1 to {MAX_VIEWS:,}, not {self.views}")
        self.framed(mesh.cube())  # Refuse a bad camera once, not for each mesh.
        if self.environment is not None and not self.lit:
            raise ValueError("--unlit shows no light, so it cannot go with --environment")
        # Likewise a bad environment. Its digest comes first, for the reason that `Job.stamp` gives.
        _ = self.environment_digest, self.lighting

    @functools.cached_property
    def environment_digest(self) -> bytes | None:
        return None if self.environment is None else stamps.digest(self.environment)

    @functools.cached_property
    def lighting(self) -> light.Environment:
        return light.STUDIO if self.environment is None else light.Environment(self.environment)

    def framed(self, model: mesh.Mesh) -> list[camera.View]:
        directions = around(self.views or 1, self.azimuth, self.elevation)
        return frame(model, self.resolution, directions, fov=self.fov, up=self.up)


def _side_image(picture: Path, kind: str) -> Path:
    return picture.with_suffix(f".{kind}.png")


def _listed_pictures(cameras: Path) -> list[Path]:
    try:
        return [cameras.parent / view.image for view in camera.read_views(cameras)]
    except (OSError, ValueError):
        return []


def is_unsigned_render(path: Path) -> bool:
    """Whether this is a picture with a stamp of version 1, or the cameras of such pictures, which had no signature."""
    if path.suffix != ".json":
        return stamps.is_first_version(files.read_notes(path).get(_STAMP_NOTE, ""))
    related = (each for one in _listed_pictures(path) for each in (one, *(_side_image(one, kind) for kind in _EXTRAS)))
    return any(is_unsigned_render(picture) for picture in related if picture.suffix == ".png")


@dataclass(frozen=True)
class Job:
    """One mesh file, and its picture or, with views, its folder."""

    source: Path
    target: Path
    settings: Settings
    target_is_named: bool = False

    @property
    def folder(self) -> Path:
        return self.target if self.settings.views else self.target.parent

    @property
    def _cameras(self) -> Path:
        name = camera.CAMERAS_FILE
        return self.target / name if self.settings.views else self.target.with_suffix(f".{name}")

    @property
    def _writes_cameras(self) -> bool:
        return bool(self.settings.views or self.settings.extras)  # Depth and normals mean little without their camera.

    def _pictures(self) -> list[dict[str, Path]]:
        """For each view, the file of each kind."""
        count = self.settings.views
        paths = [self.target / name for name in view_names(count)] if count else [self.target]
        return [{"color": path} | {kind: _side_image(path, kind) for kind in self.settings.extras} for path in paths]

    def _files(self) -> list[Path]:
        """The cameras, if any, come first."""
        pictures = [path for kinds in self._pictures() for path in kinds.values()]
        return [self._cameras, *pictures] if self._writes_cameras else pictures

    def _role(self, kind: str) -> str:
        return _PART_OF_VIEWS if self.settings.views else _PICTURE if kind == "color" else _SIDE_IMAGE

    def claim(self, outputs: files.Outputs) -> None:
        """Refuses the job unless it may write all its files."""
        for path in self._files():
            (outputs.claim_named if self.target_is_named and path == self.target else outputs.claim_derived)(path)

    def _leftovers(self, outputs: files.Outputs) -> list[Path]:
        """The side images, surplus views and cameras of an earlier run, which this one does not write."""
        if self.settings.views:
            near = [path for path in self.folder.glob("*.png") if _VIEW_FILE.fullmatch(path.name)]
        elif self._writes_cameras or _listed_pictures(self._cameras) in ([], [self.target]):
            near = [self._cameras, *(_side_image(self.target, kind) for kind in _EXTRAS)]
        else:  # They go with a picture of the same name in another format.
            near = []
        role, written = self._role(_EXTRAS[0]), set(self._files())
        made = (path for path in near if path not in written and outputs.made(path))
        return [path for path in made if files.read_notes(path).get(_ROLE_NOTE, role) == role]

    def stamp(self, backend: str | None) -> str:
        """Take it before the mesh is read: a file that changes in between then counts as changed."""
        return stamps.stamp(
            self.source, self.settings.assets, (self.settings, self.settings.environment_digest), backend
        )

    def is_finished(self, stamp: str, outputs: files.Outputs) -> bool:
        """Whether the files that it has claimed are all there, with this stamp, and no others."""
        pictures = (path for kinds in self._pictures() for path in kinds.values())
        return (
            (not self._writes_cameras or self._cameras.exists())
            and all(files.read_notes(path).get(_STAMP_NOTE) == stamp for path in pictures)
            and not self._leftovers(outputs)
        )

    def run(self, stamp: str, outputs: files.Outputs, writer: Writer, backend: str | None) -> Iterator[Future[None]]:
        """Draws the files that it has claimed, and leaves them to `writer`.

        After each view it yields a future that ends when all so far is written, or else with the first error.
        """
        model = mesh.load(self.source, assets=self.settings.assets)
        try:
            views = self.settings.framed(model)
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from error
        notes = {_STAMP_NOTE: stamp, LIGHT_NOTE: PHYSICAL_LIGHT if self.settings.lit else NO_LIGHT}
        pictures = self._pictures()
        renderer = Renderer(
            model,
            light=self.settings.lighting,
            up=self.settings.up,
            double_sided=self.settings.double_sided,
            backend=backend,
        )
        sides = side_images.SideImages(renderer, model, self.settings.extras)
        written: Future[None] | None = None
        for index, (view, paths) in enumerate(zip(views, pictures, strict=True)):
            for kind, pixels, unlit in self._images(renderer, sides, view, paths["color"]):
                if written is None:
                    self._remove_earlier_run(outputs)
                elif written.done():
                    written.result()
                own_notes = notes | {_ROLE_NOTE: self._role(kind)} | sides.notes(kind)
                task = functools.partial(_write_picture, written, paths[kind], pixels, unlit, own_notes)
                written = writer.start(task, pixels.nbytes * (1 if unlit is None else 2))
            assert written is not None
            if self._writes_cameras and index + 1 == len(views):
                named = [replace(view, image=paths["color"].name) for view, paths in zip(views, pictures, strict=True)]
                data = files.signed(encode_views(named), COMMAND)
                written = writer.start(functools.partial(_write_after, written, self._cameras, data))
            yield written

    def _remove_earlier_run(self, outputs: files.Outputs) -> None:
        """Wherever a run is interrupted, it leaves no files of two runs together."""
        replaced = [path for path in self._files() if path != self.target]
        for path in [*replaced, *self._leftovers(outputs)]:
            path.unlink(missing_ok=True)

    def _images(
        self, renderer: Renderer, sides: side_images.SideImages, view: camera.View, picture: Path
    ) -> Iterator[tuple[str, Any, Any]]:
        """Each kind with its pixels, and with the unlit ones that `anyrast bake` will want in their place, if any."""
        has_twin = self.settings.lit and self._writes_cameras and files.image_format(picture) == "PNG"
        draw = functools.partial(renderer.color, view, samples=self.settings.samples)
        yield (
            "color",
            files.to_uint8(draw(lit=self.settings.lit)),
            files.to_uint8(draw(lit=False)) if has_twin else None,
        )
        yield from ((kind, pixels, None) for kind, pixels in sides.drawn(view))


def _write_after(earlier: Future[None] | None, path: Path, data: bytes) -> None:
    """Files appear in their order, and none after one has failed."""
    if earlier is not None:
        earlier.result()
    files.write_bytes(path, data)


def _write_picture(earlier: Future[None] | None, path: Path, pixels: Any, unlit: Any, notes: dict[str, str]) -> None:
    format = files.image_format(path)
    data = files.encode_image(pixels, format, notes=notes, fast=True)
    if unlit is not None:
        data = with_unlit_twin(data, pixels, unlit)
    _write_after(earlier, path, files.signed(data, COMMAND) if format == "PNG" else data)
