"""From mesh files to picture files: what goes where, and what is finished already."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from anyrast import camera, files, mesh
from anyrast.mesh.assets import read_limited
from anyrast.rendering.framing import around, frame, view_names
from anyrast.rendering.renderer import Renderer, check_resolution
from anyrast.rendering.unlighting import LIGHT_NOTE, NO_LIGHT, STUDIO_LIGHT

MAX_VIEWS = 10_000
_DEPTH_STEPS = np.iinfo(np.uint16).max

# Each PNG carries a hash of its mesh file and settings under this key, by which a later run knows it as finished.
_STAMP_KEY, _STAMP_VERSION = "anyrast-render", 1


@dataclass(frozen=True)
class Settings:
    resolution: tuple[int, int] = (1024, 1024)
    views: int | None = None  # None: one picture, not in a folder of its own
    azimuth: float = 30.0
    elevation: float | None = None
    fov: float | None = 30.0
    up: str = "y"
    lit: bool = True
    extras: tuple[str, ...] = ()  # of "depth", "normal" and "mask"
    assets: Path | None = None

    def __post_init__(self) -> None:
        check_resolution(self.resolution)
        if self.views is not None and not 1 <= self.views <= MAX_VIEWS:
            raise ValueError(f"the number of views must be from 1 to {MAX_VIEWS:,}, not {self.views}")
        self.framed(mesh.cube())  # Refuse a bad camera once, not for each mesh.

    def framed(self, model: mesh.Mesh) -> list[camera.View]:
        directions = around(self.views or 1, self.azimuth, self.elevation)
        return frame(model, self.resolution, directions, fov=self.fov, up=self.up)


@dataclass(frozen=True)
class Job:
    """One mesh file, and its picture or, with views, its folder."""

    source: Path
    target: Path
    settings: Settings
    in_batch: bool = False

    def _pictures(self) -> list[dict[str, Path]]:
        """For each view, the file of each kind."""
        count = self.settings.views
        paths = [self.target / name for name in view_names(count)] if count else [self.target]
        extras = self.settings.extras
        return [{"color": path} | {kind: path.with_suffix(f".{kind}.png") for kind in extras} for path in paths]

    def _cameras_file(self) -> Path | None:
        if self.settings.views:
            return self.target / camera.CAMERAS_FILE
        # Depth and normals mean little without their camera.
        return self.target.with_suffix(f".{camera.CAMERAS_FILE}") if self.settings.extras else None

    def _stamp(self) -> str:
        digest = hashlib.sha256(read_limited(self.source))
        digest.update(ascii(self.settings).encode())
        return f"{_STAMP_VERSION}:{digest.hexdigest()}"

    def is_finished(self) -> bool:
        """Whether every file is there, made from this very mesh file with these settings."""
        cameras = self._cameras_file()
        stamps = {files.read_notes(path).get(_STAMP_KEY) for kinds in self._pictures() for path in kinds.values()}
        return None not in stamps and (cameras is None or cameras.exists()) and stamps == {self._stamp()}

    def run(self, backend: str | None) -> Iterator[None]:
        """Write the files, yielding after each view."""
        model = mesh.load(self.source, assets=self.settings.assets)
        notes = {_STAMP_KEY: self._stamp(), LIGHT_NOTE: STUDIO_LIGHT if self.settings.lit else NO_LIGHT}
        try:
            views = self.settings.framed(model)
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from error
        pictures, cameras = self._pictures(), self._cameras_file()
        self._spare_textures(model, [path for kinds in pictures for path in kinds.values() if path.exists()])

        renderer = Renderer(model, backend=backend)
        for view, paths in zip(views, pictures, strict=True):
            images = self._images(renderer, view)
            if cameras:
                cameras.unlink(missing_ok=True)  # An old one would misdescribe the new pictures.
            for kind, path in paths.items():
                files.write_image(path, images[kind], notes=notes)
            yield
        if cameras:
            named = zip(views, pictures, strict=True)
            camera.write_views(cameras, [replace(view, image=paths["color"].name) for view, paths in named])

    def _spare_textures(self, model: mesh.Mesh, replaced: list[Path]) -> None:
        textures = {material.file for material in model.materials if material.file}
        for path in replaced:
            if any(map(path.samefile, textures)):
                raise ValueError(f"{path} is a texture of {self.source}: choose another output")
            # It may be another mesh's texture, and the user did not name it.
            if self.in_batch and path.parent.samefile(self.source.parent) and _STAMP_KEY not in files.read_notes(path):
                raise ValueError(
                    f"{path} lies beside {self.source} and is not an earlier render: choose another output"
                )

    def _images(self, renderer: Renderer, view: camera.View) -> dict[str, Any]:
        images: dict[str, Any] = {"color": renderer.color(view, lit=self.settings.lit)}
        if self.settings.extras:
            mask, depth, normal = renderer.geometry(view)
            near, far = view.depth_range
            images["mask"] = mask
            steps = np.rint((depth - near) / (far - near) * _DEPTH_STEPS).clip(1, _DEPTH_STEPS)
            images["depth"] = (steps * mask).astype(np.uint16)
            images["normal"] = np.dstack([normal * 0.5 + 0.5, mask])
        return images


def _meshes_in(folder: Path) -> list[Path]:
    # macOS leaves a ._name beside each file of an archive.
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in mesh.FORMATS and path.is_file())
    paths = sorted(found)
    if not paths:
        raise ValueError(f"{folder}: holds no mesh file ({', '.join(mesh.FORMATS)})")
    return paths


def _names(paths: Sequence[Path], roots: Sequence[Path]) -> list[Path]:
    """A different relative name for each absolute path: its place below all `roots`, with the extension if needed."""
    try:
        common = Path(os.path.commonpath(roots))
        relative = [path.relative_to(common) for path in paths]
    except ValueError:  # On different drives.
        relative = [Path(*(part.strip("\\/:") for part in path.parts)) for path in paths]
    uses = Counter(str(path.with_suffix("")).casefold() for path in relative)
    return [path if uses[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix("") for path in relative]


def is_batch(inputs: Sequence[Path]) -> bool:
    return len(inputs) > 1 or inputs[0].is_dir()


def plan(inputs: Sequence[Path], output: Path, settings: Settings) -> list[Job]:
    """The jobs for mesh files and folders of them. `output` is a picture's name, or a folder."""
    batch = is_batch(inputs)
    if not batch and not settings.views and output.suffix and not output.is_dir():
        files.image_format(output)
        return [Job(inputs[0], output, settings)]
    if not output.is_dir() and (output.exists() or output.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp")):
        raise ValueError(f"{output}: the output must be a folder here, not a file")
    if not batch and settings.views:
        return [Job(inputs[0], output, settings)]

    def absolute(path: Path) -> Path:
        return Path(os.path.normpath(path.absolute()))  # A link keeps its own name.

    sources = {absolute(path): path for given in inputs for path in (_meshes_in(given) if given.is_dir() else [given])}
    names = _names(list(sources), [absolute(given if given.is_dir() else given.parent) for given in inputs])
    ending = "" if settings.views else ".png"
    named = zip(sources.values(), names, strict=True)
    return [Job(path, output / f"{name}{ending}", settings, batch) for path, name in named]
