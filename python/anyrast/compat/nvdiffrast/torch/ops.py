"""nvdiffrast's names, signatures and conventions, over anyrast's operations."""

import warnings
from collections.abc import Sequence
from types import SimpleNamespace

import torch
from torch import Tensor

from anyrast import _core
from anyrast._arrays import Array
from anyrast._operations import ANTIALIAS, BUILD_MIPS, INTERPOLATE, RASTERIZE, TEXTURE
from anyrast._options import real, refuse
from anyrast._schema import Dialect
from anyrast._torch import run_tensors
from anyrast._torch.tracing import is_compiling
from anyrast.compat.switches import chosen_antialias
from anyrast.ops.rasterize import height_and_width
from anyrast.ops.texture import MIPMAP_FILTERS, Mips, level_limit, texture_arguments

NVDIFFRAST = Dialect(
    "nvdiffrast",
    run_tensors,
    top_down=False,
    later_wins=True,
    skip_bad_indices=True,
    one_sided_midpoint=True,
    barycentric_damping=1e-6,
    crossing_damping=1e-3,
)
_CHOICES = {option.name: {*option.choices} for option in TEXTURE.schema.engine.options}
_CHOICES["boundary"].remove("mirror")  # nvdiffrast refuses it.
_settings = SimpleNamespace(log_level=1)


def get_log_level() -> int:
    """Returns the level that `set_log_level` was last given, or 1."""
    return _settings.log_level


def set_log_level(level: int) -> None:
    """Remembers a level, which has no effect. anyrast logs to Python's logger `anyrast`."""
    _settings.log_level = level


def _get_plugin(gl: bool = False) -> SimpleNamespace:
    """Earlier releases compiled their kernels here, and some programs call it to get that done early."""
    return SimpleNamespace(get_log_level=get_log_level, set_log_level=set_log_level)


class RasterizeCudaContext:
    """The context that `rasterize` takes. It holds no resources, as the tensors of each call decide where it runs."""

    def __init__(self, device: torch.device | str | int | None = None) -> None:
        self.output_db = True
        self.active_depth_peeler: DepthPeeler | None = None


class RasterizeGLContext(RasterizeCudaContext):
    """A deprecated name for `RasterizeCudaContext`. It uses no OpenGL."""

    def __init__(
        self, output_db: bool = True, mode: str = "automatic", device: torch.device | str | int | None = None
    ) -> None:
        warnings.warn("RasterizeGLContext is deprecated: use RasterizeCudaContext", DeprecationWarning, stacklevel=2)
        super().__init__(device)

    def set_context(self) -> None:
        """Does nothing: there is no OpenGL context."""

    def release_context(self) -> None:
        """Does nothing: there is no OpenGL context."""


def _check_rasterize(
    glctx: RasterizeCudaContext, pos: Tensor, tri: Tensor, ranges: Tensor | None, grad_db: bool
) -> None:
    assert isinstance(glctx, RasterizeCudaContext), "rasterize: glctx must be a RasterizeCudaContext"
    assert isinstance(pos, Tensor) and isinstance(tri, Tensor), "rasterize: pos and tri must be tensors"
    assert grad_db is True or grad_db is False, "rasterize: grad_db must be a bool"
    if ranges is None and pos.dim() == 2:
        raise _core.ArgumentError("rasterize: pos of shape [V, 4] needs ranges")


def _draw(
    pos: Tensor,
    tri: Tensor,
    resolution: Sequence[int],
    ranges: Tensor | None,
    grad_db: bool,
    behind: Tensor | None = None,
    with_depth: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    height, width = height_and_width(resolution)
    # As keywords, so many would outgrow their dict twice at each call.
    arguments = {
        "pos": pos,
        "tri": tri,
        "ranges": None if ranges is None or pos.dim() == 3 else ranges,
        "behind": behind,
        "height": height,
        "width": width,
        # The backward pass reads ids of its own, which are smaller than `rast` and survive edits to it.
        "with_triangle": pos.requires_grad and torch.is_grad_enabled(),
        "with_rast": True,
        "with_derivatives": True,
        "with_depth": with_depth,
        "detach_derivatives": not grad_db,
    }
    out = RASTERIZE.apply(None, NVDIFFRAST, arguments)
    return out.rast, out.derivatives, out.depth


def rasterize(
    glctx: RasterizeCudaContext,
    pos: Tensor,
    tri: Tensor,
    resolution: Sequence[int],
    ranges: Tensor | None = None,
    grad_db: bool = True,
) -> tuple[Tensor, Tensor]:
    """Draws triangles, and returns `(rast, rast_db)`, each [N, H, W, 4].

    `rast` holds two barycentric coordinates, z/w, and the triangle's index plus one. `rast_db` holds the screen
    derivatives of those two coordinates. `pos` is [N, V, 4], or [V, 4] together with `ranges`.
    """
    _check_rasterize(glctx, pos, tri, ranges, grad_db)
    return _draw(pos, tri, resolution, ranges, grad_db)[:2]


class DepthPeeler:
    """A context manager whose `rasterize_next_layer` gives ever deeper surfaces."""

    def __init__(
        self,
        glctx: RasterizeCudaContext,
        pos: Tensor,
        tri: Tensor,
        resolution: Sequence[int],
        ranges: Tensor | None = None,
        grad_db: bool = True,
    ) -> None:
        _check_rasterize(glctx, pos, tri, ranges, grad_db)
        self._context: RasterizeCudaContext | None = glctx
        self._arguments = (pos, tri, height_and_width(resolution), ranges, grad_db)
        self._depth: Tensor | None = None

    def __enter__(self) -> "DepthPeeler":
        if self._context is None:
            raise RuntimeError("DepthPeeler: a peeler cannot be entered again")
        if self._context.active_depth_peeler is not None:
            raise RuntimeError("DepthPeeler: this context is already peeling")
        self._context.active_depth_peeler = self
        return self

    def __exit__(self, *exception: object) -> None:
        if self._context is not None:
            self._context.active_depth_peeler = None
        self._context = self._depth = None

    def rasterize_next_layer(self) -> tuple[Tensor, Tensor]:
        """Returns `(rast, rast_db)` as `rasterize` does, for the nearest surface behind the last layer."""
        assert self._context is not None and self._context.active_depth_peeler is self, "DepthPeeler: use it in `with`"
        rast, rast_db, depth = _draw(*self._arguments, self._depth, with_depth=True)
        self._depth = depth.detach()
        return rast, rast_db


def _interpolate(attr: Tensor, rast: Tensor, tri: Tensor, rast_db: Tensor | None) -> tuple[Tensor, ...]:
    return tuple(INTERPOLATE.run(None, NVDIFFRAST, attr=attr, tri=tri, rast=rast, derivatives=rast_db))


def _listed_channels(diff_attrs: Array) -> list[int]:
    try:
        return [int(channel) for channel in diff_attrs]
    except (TypeError, ValueError, RuntimeError):
        refuse("interpolate: diff_attrs", "'all' or a list of channels", diff_attrs)


def interpolate(
    attr: Tensor,
    rast: Tensor,
    tri: Tensor,
    rast_db: Tensor | None = None,
    diff_attrs: str | Sequence[int] | Array = None,
) -> tuple[Tensor, ...]:
    """Returns `(out, out_da)`: the attributes at each pixel, and the screen derivatives of those in `diff_attrs`."""
    assert isinstance(attr, Tensor) and isinstance(rast, Tensor) and isinstance(tri, Tensor), (
        "interpolate: needs tensors"
    )
    wants_all = isinstance(diff_attrs, str) and diff_attrs == "all"
    listed = [] if wants_all or diff_attrs is None else _listed_channels(diff_attrs)
    assert isinstance(rast_db, Tensor) or not (wants_all or listed), "interpolate: diff_attrs needs rast_db"
    if wants_all:
        return _interpolate(attr, rast, tri, rast_db)
    out = _interpolate(attr, rast, tri, None)[0]
    if not listed:
        return out, out.new_empty(*tuple(out.shape)[:-1], 0)
    count = attr.shape[-1]
    columns = [attr[..., index] if -count <= index < count else attr.new_zeros(attr.shape[:-1]) for index in listed]
    return out, _interpolate(torch.stack(columns, -1), rast, tri, rast_db)[1]


def _limit(max_mip_level: int | None) -> int:
    try:
        return level_limit(max_mip_level, "texture: max_mip_level")
    except _core.ArgumentError as error:
        raise AssertionError(error) from None


def texture_construct_mip(tex: Tensor, max_mip_level: int | None = None, cube_mode: bool = False) -> Mips[Tensor]:
    """Builds the mip levels of `tex`, to pass to `texture` as `mip` while `tex` stays the same."""
    assert isinstance(tex, Tensor), "texture_construct_mip: tex must be a tensor"
    assert cube_mode is True or cube_mode is False, "texture_construct_mip: cube_mode must be a bool"
    limit = _limit(max_mip_level)
    return Mips(
        BUILD_MIPS.run(None, NVDIFFRAST, tex=tex, max_level=limit, cube=cube_mode).mips, tuple(tex.shape), limit
    )


def texture(
    tex: Tensor,
    uv: Tensor,
    uv_da: Tensor | None = None,
    mip_level_bias: Tensor | None = None,
    mip: Mips[Tensor] | Sequence[Tensor] | None = None,
    filter_mode: str = "auto",
    boundary_mode: str = "wrap",
    max_mip_level: int | None = None,
) -> Tensor:
    """Samples `tex` at `uv`, and returns [N, H, W, C]. `uv_da` and `mip_level_bias` choose the mip level."""
    assert isinstance(tex, Tensor) and isinstance(uv, Tensor), "texture: tex and uv must be tensors"
    if (filter_mode != "auto" and filter_mode not in _CHOICES["filter"]) or boundary_mode not in _CHOICES["boundary"]:
        raise KeyError(f"texture: there is no filter {filter_mode!r}, or no boundary {boundary_mode!r}")
    has_level = uv_da is not None or mip_level_bias is not None
    assert has_level or filter_mode not in MIPMAP_FILTERS, f"texture: {filter_mode} needs uv_da or mip_level_bias"
    # A limit of zero sets `mip` aside, and `mip` sets any other limit aside.
    limit = None if max_mip_level is None else _limit(max_mip_level)
    if mip is not None:
        mip, limit = (None, 0) if limit == 0 else (mip, None)
    arguments = texture_arguments(tex, uv, uv_da, mip_level_bias, mip, filter_mode, boundary_mode, limit)
    return TEXTURE.apply(None, NVDIFFRAST, arguments).value


class TopologyHash:
    """Holds nothing. A hash may change no result, and checking that it still fits `tri` would cost what it saves."""


def antialias_construct_topology_hash(tri: Tensor) -> TopologyHash:
    """Returns an empty object for `antialias`, which finds the neighbours that it needs in each call."""
    assert isinstance(tri, Tensor), "antialias_construct_topology_hash: tri must be a tensor"
    return TopologyHash()


def antialias(
    color: Tensor,
    rast: Tensor,
    pos: Tensor,
    tri: Tensor,
    topology_hash: TopologyHash | None = None,
    pos_gradient_boost: float = 1.0,
) -> Tensor:
    """Returns `color` with its silhouettes smoothed, which gives them gradients."""
    assert isinstance(color, Tensor) and isinstance(rast, Tensor), "antialias: color and rast must be tensors"
    assert isinstance(pos, Tensor) and isinstance(tri, Tensor), "antialias: pos and tri must be tensors"
    # `os.environ` takes a microsecond to miss a variable, but is all that `torch.compile` can follow.
    rule = chosen_antialias() if is_compiling() else chosen_antialias(_core.environment)
    boost = real(pos_gradient_boost, "antialias: pos_gradient_boost")
    return ANTIALIAS.run(None, NVDIFFRAST, color=color, pos=pos, tri=tri, rast=rast, rule=rule, boost=boost).blended
