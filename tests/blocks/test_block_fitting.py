import numpy as np
import pytest

from anyrast import blocks, camera, files
from anyrast.blocks.cameras import Cameras
from anyrast.blocks.evidence import Witness
from anyrast.blocks.space import Space
from support.blocks import GAINS, PALETTE, SKY, SLOTS, crossings, scenes

PROJECTION = scenes.editor_projection()


def test_counts_are_the_posteriors_of_a_reference(backend):
    size, resolution, rng = (3, 4, 3), (18, 18), np.random.default_rng(0)
    view = camera.look_at((7.1, 9.3, 8.7), (0.2, 4, 0.1))
    picture = blocks.BlockMap.from_grid(scenes.scattered(size, 12)).render(view, PROJECTION, resolution)
    beliefs = rng.dirichlet([6] + [1] * 7, size).astype(np.float32)
    beliefs[rng.random(size) < 0.3] = np.eye(8)[0]
    cameras = Cameras(picture, Space(size), view, PROJECTION, resolution)
    witness = Witness(picture, cameras, blocks.Palette.of(blocks.MATERIALS), blocks.Lighting(), None)

    def match(colors, pixel):
        return (1 + ((files.to_uint8(colors) - pixel) ** 2).sum(-1) / 4) ** -4 + 2.0**-20

    rows, expected = beliefs.reshape(-1, 8).astype(np.float64), np.zeros((36, 8))
    distances, sides, _ = crossings(size, view, PROJECTION, resolution)
    for distance, side, pixel in zip(distances, sides, picture.reshape(-1, 3).astype(float), strict=True):
        cells = distance.argsort()[: np.isfinite(distance).sum()]
        light = np.r_[1, rows[cells, 0].cumprod()]
        stops = light[:-1, None] * rows[cells, 1:] * match((PALETTE[1:, SLOTS] * GAINS)[:, side[cells]], pixel).T
        total = stops.sum() + light[-1] * match(SKY, pixel)
        expected[cells] += np.c_[total - stops.sum(1).cumsum(), stops] / total
    expected[rows[:, 0] == 1] = 0
    for _ in range(2):  # The second time, rays skip what they found empty.
        np.testing.assert_allclose(witness.count(beliefs).counts, expected, atol=0.01)


def score(grid, views, resolution, spoil=lambda images: images, **options):
    """The share of the visible blocks that fit gets right, and of the pixels."""
    images = blocks.BlockMap.from_grid(grid).render(views, PROJECTION, resolution)
    found = blocks.fit(spoil(images), views, PROJECTION, grid.shape, **options)
    visible = scenes.visible_cells(grid, views, PROJECTION, resolution)
    return (found.to_grid() == grid)[visible].mean(), (found.render(views, PROJECTION, resolution) == images).mean()


def test_a_small_world_is_recovered_exactly(backend):
    grid = scenes.scattered((5, 4, 6), 30)
    assert score(grid, scenes.sphere_views(grid.shape, 10), (48, 48), rounds=20) == (1, 1)


def test_noise_is_borne():
    def noisy(images):
        return images / 255 + np.random.default_rng(0).normal(0, 0.02, images.shape)

    grid = scenes.terrain((8, 8, 8))
    assert score(grid, scenes.ring_views(grid.shape, 12), (96, 96), noisy, rounds=30)[0] > 0.98


def test_own_materials_light_and_scale():
    rng = np.random.default_rng(0)
    options = {
        "materials": {f"m{index}": rng.random(3) for index in range(13)},
        "lighting": blocks.Lighting((-1, 1, 0.3), sky_color=(0.1, 0.1, 0.2)),
    }
    grid = np.where(rng.random((4, 4, 4)) < 0.25, rng.integers(0, 13, (4, 4, 4)), -1)
    views, reports = camera.orbit(37 * np.arange(10), 25, 4, (0, 1, 0)), []
    images = blocks.BlockMap.from_grid(grid, 0.5, **options).render(views, PROJECTION, (48, 48))
    found = blocks.fit(images, views, PROJECTION, grid.shape, 0.5, rounds=20, progress=reports.append, **options)
    np.testing.assert_array_equal(found.to_grid(), grid)
    assert [report.done for report in reports] == list(range(1, 22))
    assert reports[-1][1:3] == (21, len(found))
    assert reports[0].explained < 0.999 < reports[-1].explained


def test_sky_alone_gives_an_empty_world():
    views = scenes.sphere_views((4, 4, 4), 3)
    images = blocks.BlockMap.empty().render(views, PROJECTION, (16, 16))
    assert len(blocks.fit(images, views, PROJECTION, (4, 4, 4), rounds=3)) == 0
    with pytest.raises(ValueError, match="2 images, but 3 cameras"):
        blocks.fit(images[:2], views, PROJECTION)
    with pytest.raises(ValueError, match="must be finite"):
        blocks.fit(images, views * np.nan, PROJECTION, (4, 4, 4))


@pytest.mark.slow
@pytest.mark.parametrize("build", [scenes.house, scenes.terrain, scenes.scattered, scenes.caves])
@pytest.mark.parametrize("layout", [scenes.sphere_views, scenes.ring_views])
def test_builds_of_16_cells_from_24_views(build, layout):
    blocks_right, pixels_right = score(build(), layout((16, 16, 16)), (256, 256))
    assert blocks_right >= 0.98
    assert pixels_right > 0.9999
