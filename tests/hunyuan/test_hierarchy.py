from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

from anyrast.compat.custom_rasterizer_kernel import build_hierarchy, build_hierarchy_with_feat

AXES = ((1, 0, 2, 1), (1, 2, 0, 1), (2, 0, 1, -1))  # row, column, depth, sign of the row


class Level:
    """One level of the plain reference."""

    def __init__(self, positions, size, step):
        self.positions, self.size, self.step = positions, size, step
        self.points, self.home, self.parents = {}, [], []
        self.cells, self.links, self.flags = [], [], []

    def cell(self, position):
        return tuple(int((float(p) / 2 + 0.5) * self.size) for p in position[:3])

    def centre(self, point):
        return (2 * ((np.array(self.cells[point]) + 0.5) / self.size - 0.5)).astype(np.float32)

    def add(self, cell, home):
        self.points[cell] = len(self.cells)
        self.cells.append(cell)
        self.home.append(home)
        self.links.append([-1] * 9)
        self.flags.append([0, 0])

    def pixel(self, point, view):
        row, column, _, sign = AXES[self.home[point]]
        height, width = self.positions[view].shape[1:3]
        centre = self.centre(point).astype(float)
        return int((sign * centre[row] / 2 + 0.5) * height), int((centre[column] / 2 + 0.5) * width)

    def run(self, view, i, j, start=0):
        found = []
        for sample in self.positions[view][start:, i, j]:
            if sample[3] == 0:
                break
            found.append(self.points[self.cell(sample)])
        return found

    def link(self, point, mode):
        home, s = self.home[point], self.step
        i, j = self.pixel(point, home)
        depth = AXES[home][2]
        for slot, (r, c) in enumerate(product((i + s, i, i - s), (j - s, j, j + s))):
            if not (0 <= r < self.positions[home].shape[1] and 0 <= c < self.positions[home].shape[2]):
                continue
            found = self.run(home, r, c)
            if mode == "back":
                found = self.run(home, r, c, 1)[-1:] or found
            if mode == "nearest":
                found.sort(key=lambda other: abs(self.centre(other)[depth] - self.centre(point)[depth]))
            self.links[point][slot] = found[0] if found else -1
        self.links[point][4] = point

    def scan(self):
        for view, samples in enumerate(self.positions):
            for i, j in np.ndindex(samples.shape[1:3]):
                run = self.run(view, i, j)
                for layer, point in enumerate(run):
                    if self.links[point][4] < 0:
                        mode = "front" if layer == 0 else "back" if layer == len(run) - 1 else "nearest"
                        self.link(point, mode if view == self.home[point] else "nearest")
                    odd_row, odd_column = (x % (2 * self.step) >= self.step for x in self.pixel(point, view))
                    self.flags[point][0] |= odd_column and not odd_row
                    self.flags[point][1] |= odd_row and not odd_column


def reference(positions, normals, feats, count, resolution):
    levels = [Level(positions, resolution >> level, 1 << level) for level in range(count)]
    xyz, features = [], []
    for view in range(3):
        for at in np.ndindex(positions[view].shape[:3]):
            sample = positions[view][at]
            if sample[3] != 0 and levels[0].cell(sample) not in levels[0].points:
                levels[0].add(levels[0].cell(sample), (np.abs(normals[view][at]).argmax() + 1) % 3)
                xyz.append(sample[:3])
                features.append(feats[view][at])
    pairs = list(zip(levels, levels[1:], strict=False))  # noqa: RUF007
    for fine, coarse in pairs:
        for point in range(len(fine.cells)):
            if (cell := coarse.cell(fine.centre(point))) not in coarse.points:
                coarse.add(cell, 0)
            fine.parents.append(coarse.points[cell])
        votes = Counter(zip(fine.parents, fine.home, strict=True))
        coarse.home = [max(range(3), key=lambda view: votes[point, view]) for point in range(len(coarse.cells))]
    for level in levels:
        level.scan()
    for fine, coarse in reversed(pairs):
        lacking = np.ones((len(coarse.cells), 2), int)
        np.minimum.at(lacking, fine.parents, 1 - np.array(fine.flags))
        for parent in np.flatnonzero(lacking.any(1)):
            x, y, z = coarse.cells[parent]
            if (cell := (2 * x + 1, 2 * y, 2 * z + 1)) not in fine.points:
                fine.add(cell, coarse.home[parent])
                fine.parents.append(parent)
                fine.link(fine.points[cell], "nearest")
            fine.flags[fine.points[cell]] |= lacking[parent]
    padded = range(len(xyz), len(levels[0].cells))
    return [
        [xyz + [levels[0].centre(point) for point in padded], [1] * len(xyz) + [0] * len(padded)],
        [features + [np.full(feats[0].shape[3], 0.5)] * len(padded)],
        [level.links for level in levels],
        [level.parents for level in levels[:-1]],
        *([[flags[kind] for flags in level.flags] for level in levels] for kind in range(2)),
    ]


def random_views(seed):
    rng = np.random.default_rng(seed)
    shapes = [(3, 8, 8), (2, 6, 9), (1, 11, 5)]
    positions = [np.append(rng.uniform(-1, 0.99, (*s, 3)), rng.random((*s, 1)) < 0.7, -1) for s in shapes]
    normals = [rng.integers(-2, 3, (*shape, 3)) for shape in shapes]  # whole numbers, for ties
    feats = [rng.random((*shape, 2)) for shape in shapes]
    return [[torch.tensor(view, dtype=torch.float32) for view in views] for views in (positions, normals, feats)]


def assert_same(groups, expected):
    assert [len(group) for group in groups] == [len(group) for group in expected]
    for group, wanted in zip(groups, expected, strict=True):
        for tensor, values in zip(group, wanted, strict=True):
            np.testing.assert_array_equal(tensor.numpy(), np.asarray(values))


@pytest.mark.parametrize(("seed", "levels", "resolution"), [(0, 1, 7), (1, 2, 12), (2, 3, 8), (3, 4, 24)])
def test_agrees_with_the_reference(seed, levels, resolution):
    views = random_views(seed)
    expected = reference(*([view.numpy() for view in kind] for kind in views), levels, resolution)
    groups = build_hierarchy_with_feat(*views, levels, resolution)
    assert_same(groups, expected)
    assert [group[0].dtype for group in groups[:3]] == [torch.float32, torch.float32, torch.int64]
    assert_same(build_hierarchy(*views[:2], levels, resolution), expected[:1] + expected[2:])


def test_takes_strided_tensors_of_any_device_and_precision(device):
    views = random_views(0)
    awkward = [[view.double().mT.contiguous().mT.to(device).requires_grad_() for view in kind] for kind in views]
    assert_same(build_hierarchy_with_feat(*awkward, 2, 8), build_hierarchy_with_feat(*views, 2, 8))


def test_a_resolution_that_halves_unevenly_gives_indices_in_range():
    _, neighbours, parents, _, _ = build_hierarchy(*random_views(0)[:2], 3, 13)
    assert all(table.min() >= -1 and table.max() < len(table) for table in neighbours)
    assert all(table.max() < len(coarse) for table, coarse in zip(parents, neighbours[1:], strict=True))


def test_views_without_a_valid_sample_give_empty_tables():
    (xyz, _), neighbours, *_ = build_hierarchy([torch.zeros(1, 4, 4, 4)] * 3, [torch.zeros(1, 4, 4, 3)] * 3, 2, 4)
    assert xyz.shape == (0, 3)
    assert [table.shape for table in neighbours] == [(0, 9), (0, 9)]


@pytest.mark.parametrize(("views", "levels"), [(2, 1), (3, 0)])
def test_warns_and_returns_empty_lists_as_the_original_does(views, levels):
    positions, normals, _ = random_views(0)
    with pytest.warns(UserWarning, match="3 views and at least 1 level"):
        assert build_hierarchy(positions[:views], normals, levels, 8) == [[], [], [], []]


def test_errors_name_their_cause():
    positions, normals, feats = random_views(0)
    with pytest.raises(ValueError, match="resolution 8 cannot be halved into 5 levels"):
        build_hierarchy(positions, normals, 5, 8)
    with pytest.raises(ValueError, match="resolution is 0"):
        build_hierarchy(positions, normals, 1, 0)
    with pytest.raises(ValueError, match="normals must hold 3 views"):
        build_hierarchy(positions, normals[:2], 1, 8)
    with pytest.raises(ValueError, match=r"normals\[0\] must have shape \[3, 8, 8, 3\]"):
        build_hierarchy(positions, normals[::-1], 1, 8)
    with pytest.raises(ValueError, match=r"feats\[2\] must have shape \[1, 11, 5, 2\]"):
        build_hierarchy_with_feat(positions, normals, [*feats[:2], feats[2][..., :1]], 1, 8)
    for bad in (1.5, float("nan")):
        positions[1][1, 2, 3] = bad
        with pytest.raises(ValueError, match=r"positions\[1\] .* outside .* layer 1 at row 2, column 3"):
            build_hierarchy(positions, normals, 1, 8)
