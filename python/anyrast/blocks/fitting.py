"""Recovering a world from pictures of it, by expectation-maximisation.

Each cell holds a probability for being empty and for each material. A round asks of every pixel where its ray probably
stopped and on what, and sets each cell's probabilities to the shares of what was counted in it.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core, files
from anyrast._arrays import on_host
from anyrast.blocks.cameras import Cameras
from anyrast.blocks.evidence import Floats, Witness
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.maps import BlockMap
from anyrast.blocks.materials import MATERIALS, Materials, Palette
from anyrast.blocks.space import DEFAULT_GRID_SIZE, DEFAULT_WORLD_SCALE, Space

MAX_FIT_MATERIALS: int = _core.blocks.MAX_STATES - 1
MAX_FIT_PIXELS = 1 << 29
DEFAULT_ROUNDS = 100

# Carving: a cell is ruled out if the sky shows through it in this many rays, plus this share of all that cross it.
_CARVING_RAYS = 1_000_000
_SKY_RAYS, _SKY_SHARE = 2, 0.05

# All but the last rounds skip pixels, as long as a typical cell keeps this many rays.
_RAYS_PER_CELL = 200
_FULL_ROUNDS = 0.25

_FIRST_OCCUPANCY = 0.02
# A candidate stays short of certainly empty, which the witness would take to be for good.
_LEAST_OCCUPANCY = 2.0**-22
# Every cell is counted as met by this many more rays, which find it like its neighbours. That settles ties.
_PRIOR_RAYS = 0.1
# In this share of the rounds, all log odds rise by this much, so that a surface which few rays reach is kept until
# something speaks against it.
_EAGER_ROUNDS, _EAGERNESS = 0.4, 0.15
# The least share of light that a block lets through, in the first and the last round. It lets the cells behind a wrong
# block learn what they would have to be, so that the block can go.
_LEAKS = 0.1, 0.01

# Where few of a cell's rays tell two worlds apart, its steps are tiny but steady. Those are lengthened, as in Rprop.
_PLAIN_ROUNDS = 8
_GROWTH, _SHRINKAGE, _LARGEST_GAIN = 1.3, 0.3, 1000
_LARGEST_BOOST = 0.5  # In log odds.


class FitProgress(NamedTuple):
    """What `fit` reports after each round."""

    done: int
    """The number of reports so far, this one included."""
    total: int
    """The number of rounds, plus one for the result."""
    blocks: int
    """The number of visible blocks found so far."""
    explained: float
    """The share of the pixels that match the world so far."""


def _probability(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


class _Beliefs:
    """The probabilities [X, Y, Z, columns] of all cells' states. Only the `candidates` may hold blocks."""

    def __init__(self, size: tuple[int, ...], witness: Witness, candidates: NDArray[np.intp]) -> None:
        self.grid = np.zeros((*size, witness.columns), np.float32)
        self.grid[..., 0] = 1
        self._rows, self._candidates, self._states = self.grid.reshape(-1, witness.columns), candidates, witness.states
        self._rows[candidates] = self._undecided(np.array([_FIRST_OCCUPANCY]))
        self._last_steps = np.zeros(len(candidates), np.float32)
        self._gains = np.ones(len(candidates), np.float32)

    def _undecided(self, occupancies: NDArray[np.floating]) -> Floats:
        rows = np.zeros((len(occupancies), self._rows.shape[1]), np.float32)
        rows[:, 0], rows[:, 1 : self._states] = 1 - occupancies, occupancies[:, None] / (self._states - 1)
        return rows

    def _neighbours_vote(self, rays: Floats) -> Floats:
        """Each candidate's log odds by its six neighbours. One that no ray meets is taken to be buried in solid."""
        votes = np.full(self.grid.shape[:3], -1, np.float32)
        votes.flat[self._candidates] = 1 - 2 * self._rows[self._candidates, 0] * rays / (rays + 1)
        padded = np.pad(votes, 1)
        total = np.zeros_like(padded)
        for axis, step in itertools.product(range(3), (-1, 1)):
            total += np.roll(padded, step, axis)
        return total[1:-1, 1:-1, 1:-1].ravel()[self._candidates]

    def update(self, counts: Floats, leak: float, rise: float, accelerate: bool) -> None:
        tallies = counts[self._candidates]
        tallies += _PRIOR_RAYS * self._undecided(_probability(self._neighbours_vote(tallies.sum(1))))
        old = self._rows[self._candidates]
        solid = tallies[:, 1:].sum(1)
        log_odds = np.log(solid / tallies[:, 0])
        if accelerate:
            steps = log_odds - np.log(old[:, 1:].sum(1) / old[:, 0])
            factors = np.where(steps * self._last_steps > 0, _GROWTH, _SHRINKAGE)
            self._gains = (self._gains * factors).clip(1, _LARGEST_GAIN)
            self._last_steps = steps
            log_odds += ((self._gains - 1) * steps).clip(-_LARGEST_BOOST, _LARGEST_BOOST)
        occupancy = _probability(log_odds + rise).clip(_LEAST_OCCUPANCY, 1 - leak)
        tallies *= (occupancy / solid)[:, None]
        tallies[:, 0] = 1 - occupancy
        self._rows[self._candidates] = tallies

    def seen_blocks(self, counts: Floats) -> int:
        probably_solid = self._rows[:, 0] < 0.5
        return int(np.count_nonzero(counts[probably_solid, 1:].sum(1) > 0.5))

    def decide(self) -> NDArray[np.intp]:
        """Makes every cell certain, and returns their states."""
        states = np.where(self._rows[:, 0] < 0.5, self._rows[:, 1:].argmax(1) + 1, 0)
        self._rows[:] = states[:, None] == np.arange(self._rows.shape[1])
        return states


def _carve(witness: Witness, size: tuple[int, ...], pixels: int) -> tuple[NDArray[np.intp], int]:
    """The cells that the sky does not show through, and the stride between pixels that serves for them."""
    stride = math.ceil(math.sqrt(pixels / _CARVING_RAYS))
    crossing, clear = witness.rays_through(size, stride)
    candidates = np.flatnonzero(clear <= _SKY_RAYS + _SKY_SHARE * crossing)
    crossed = crossing[candidates][crossing[candidates] > 0]
    typical = float(np.median(crossed)) * stride**2 if len(crossed) else 0
    return candidates, max(1, int(math.sqrt(typical / _RAYS_PER_CELL)))


def require_fittable(count: int, resolution: Sequence[int]) -> None:
    if count * math.prod(resolution) > MAX_FIT_PIXELS:
        raise ValueError(f"fit: the pictures together may have at most {MAX_FIT_PIXELS:,} pixels")


def fit(
    images: ArrayLike,
    views: ArrayLike,
    projections: ArrayLike,
    grid_size: Sequence[int] = DEFAULT_GRID_SIZE,
    world_scale: float = DEFAULT_WORLD_SCALE,
    *,
    materials: Materials = MATERIALS,
    lighting: Lighting = EDITOR_LIGHTING,
    rounds: int = DEFAULT_ROUNDS,
    progress: Callable[[FitProgress], None] | None = None,
    backend: str | None = None,
) -> BlockMap:
    """Recovers the cubes that show in `images` [N, H, W, 3 or 4], which hold bytes or floats in [0, 1].

    Hidden cubes are left out. `views` and `projections` are [N, 4, 4], or [4, 4] for all, and no camera may be inside a
    block. The grid, scale, materials and light must be those of the pictures. `progress` is called after each round,
    and once more for the result.
    """
    space, palette = Space.of(grid_size, world_scale), Palette.of(materials)
    space.require_dense()
    if not 1 <= len(palette.solids) <= MAX_FIT_MATERIALS:
        raise ValueError(f"fit: there must be from 1 to {MAX_FIT_MATERIALS} materials besides Air")
    if rounds < 1:
        raise ValueError(f"fit: rounds must be positive, not {rounds}")
    pictures = on_host(images)
    if pictures.ndim != 4 or pictures.shape[3] not in (3, 4) or pictures.size == 0:
        raise ValueError(f"fit: images must have shape [N, H, W, 3 or 4], not {list(pictures.shape)}")
    require_fittable(len(pictures), pictures.shape[1:3])
    cameras = Cameras(pictures, space, views, projections, pictures.shape[1:3])
    if len(cameras.matrices) != len(pictures):
        raise ValueError(f"fit: there are {len(pictures)} images, but {len(cameras.matrices)} cameras")
    if not np.isfinite(cameras.matrices).all():
        raise ValueError("fit: the cameras' matrices must be finite")

    witness = Witness(files.to_uint8(pictures[..., :3]), cameras, palette, lighting, backend)
    candidates, stride = _carve(witness, space.size, math.prod(pictures.shape[:3]))
    beliefs, report = _Beliefs(space.size, witness, candidates), progress or (lambda _: None)
    for index, leak in enumerate(np.geomspace(*_LEAKS, rounds).tolist()):
        counts, explained = witness.count(beliefs.grid, stride if index < rounds * (1 - _FULL_ROUNDS) else 1)
        beliefs.update(counts, leak, _EAGERNESS * (index < rounds * _EAGER_ROUNDS), accelerate=index >= _PLAIN_ROUNDS)
        report(FitProgress(index + 1, rounds + 1, beliefs.seen_blocks(counts), float(explained.mean())))

    states = beliefs.decide()
    counts, explained = witness.count(beliefs.grid)
    cells = np.array([-1, *palette.solids])[np.where(counts[:, 1:].any(1), states, 0)]
    result = BlockMap.from_grid(cells.reshape(space.size), space.scale, palette, lighting)
    report(FitProgress(rounds + 1, rounds + 1, len(result), float(explained.mean())))
    return result
