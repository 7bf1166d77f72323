"""Plain float64 versions of the operations, for one image, in anyrast's own conventions."""

import itertools
import math

import numpy as np
import torch


def double(array):
    return torch.as_tensor(np.asarray(array), dtype=torch.float64)


def pixel_rays(height, width, shift=(0.0, 0.0)):
    """(x, y, 1) in normalised device coordinates at each pixel's centre, moved by `shift` columns and rows."""
    x = (2 * (torch.arange(width, dtype=torch.float64) + shift[0]) + 1) / width - 1
    y = 1 - (2 * (torch.arange(height, dtype=torch.float64) + shift[1]) + 1) / height
    return torch.stack(torch.broadcast_tensors(x[None], y[:, None], torch.ones(1, 1, dtype=torch.float64)), -1)


def _unnormalised(corners, rays):
    """The weights that put the corners' (x, y, w) on each ray. All are positive where the ray hits in front."""
    return (torch.linalg.inv(corners[..., [0, 1, 3]].mT) @ rays[..., None])[..., 0]


def _nearest(pos, tri, rays, behind):
    best, triangle = torch.full(rays.shape[:2], math.inf, dtype=torch.float64), torch.full(rays.shape[:2], -1)
    for index, corners in enumerate(pos[tri]):
        weights = _unnormalised(corners, rays)
        depth = weights @ corners[:, 2]
        wins = (weights >= 0).all(-1) & (depth.abs() <= 1) & (depth < best) & (depth > behind + 1e-9)
        best, triangle = torch.where(wins, depth, best), torch.where(wins, index, triangle)
    return triangle, best


def visible(pos, tri, resolution, layer=0):
    """Each pixel's triangle, and whether it stays the same when the centre moves by 1/64 pixel."""
    found = []
    for shift in [(0, 0), *itertools.product((-1 / 64, 1 / 64), repeat=2)]:
        rays, depth = pixel_rays(*resolution, shift), -math.inf
        for _ in range(layer + 1):
            triangle, depth = _nearest(double(pos), torch.as_tensor(tri).long(), rays, depth)
        found.append(triangle.numpy())
    return found[0], (np.stack(found) == found[0]).all(0)


def fragments(pos, tri, triangle):
    """Barycentrics, depth and derivatives on the given triangles, as functions of `pos`."""
    triangle = torch.as_tensor(triangle).long()
    height, width = triangle.shape
    corners = pos[torch.as_tensor(tri).long()[triangle.clamp(min=0)]]
    weights = _unnormalised(corners, pixel_rays(height, width))
    total = weights.sum(-1, keepdim=True)
    slopes = []
    for step in ([2 / width, 0, 0], [0, -2 / height, 0]):
        change = _unnormalised(corners, double(step).expand(height, width, 3))
        slopes.append((change * total - weights * change.sum(-1, keepdim=True)) / total**2)
    covered = (triangle >= 0)[..., None]
    depth = torch.where(covered[..., 0], (weights * corners[..., 2]).sum(-1), 1.0)
    return weights / total * covered, depth, torch.stack(slopes, -1)[..., :2, :].flatten(-2) * covered


def interpolate(attr, tri, triangle, barycentrics, derivatives):
    triangle = torch.as_tensor(triangle).long()
    corners = attr[torch.as_tensor(tri).long()[triangle.clamp(min=0)]] * (triangle >= 0)[..., None, None]
    along = corners[..., :2, :] - corners[..., 2:, :]
    slopes = torch.einsum("hwkc,hwkd->hwcd", along, derivatives.unflatten(-1, (2, 2)))
    return (corners * barycentrics[..., None]).sum(-2), slopes.flatten(-2)


def _halving(side):
    """Each coarse texel's overlap with each fine one."""
    coarse = torch.linspace(0, side, max(side // 2, 1) + 1, dtype=torch.float64)[:, None]
    fine = torch.arange(side, dtype=torch.float64)
    overlap = (torch.minimum(coarse[1:], fine + 1) - torch.maximum(coarse[:-1], fine)).clamp(min=0)
    return overlap / overlap.sum(1, keepdim=True)


def pyramid(tex):
    levels = [tex]
    while max(tex.shape[-3:-1]) > 1:
        rows = torch.einsum("ih,...hwc->...iwc", _halving(tex.shape[-3]), tex)
        tex = torch.einsum("jw,...iwc->...ijc", _halving(tex.shape[-2]), rows)
        levels.append(tex)
    return levels


# For each face of a cube, the directions of u, of v and outwards.
FACES = double(
    [
        [[0, 0, -1], [0, -1, 0], [1, 0, 0]],
        [[0, 0, 1], [0, -1, 0], [-1, 0, 0]],
        [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
        [[-1, 0, 0], [0, -1, 0], [0, 0, -1]],
    ]
)


def _cube_texel(tex, face, column, row):
    """The texel whose centre is closest to where the tap would be. Past two edges there is none."""
    side = tex.shape[1]
    centres = (2 * torch.arange(side, dtype=torch.float64) + 1) / side - 1
    local = torch.stack(torch.broadcast_tensors(centres[None], centres[:, None], double([[1]])), -1)
    everywhere = torch.einsum("hwk,fkd->fhwd", local, FACES)
    tap = torch.stack([(2 * column + 1) / side - 1, (2 * row + 1) / side - 1, torch.ones_like(row)], -1).double()
    nearest = torch.cdist(torch.einsum("...k,...kd->...d", tap, FACES[face]), everywhere.reshape(-1, 3)).argmin(-1)
    exists = (tap[..., :2].abs() < 1).any(-1)[..., None]
    return tex.flatten(0, 2)[nearest] * exists, exists


def _bounded(index, side, boundary):
    if boundary == "wrap":
        index = index % side
    if boundary == "mirror":
        index = torch.minimum(index % (2 * side), (-1 - index) % (2 * side))
    return index.clamp(0, side - 1), (index >= 0) & (index < side) | (boundary != "zero")


def _texel(tex, face, column, row, boundary):
    if boundary == "cube":
        return _cube_texel(tex, face, column, row)
    along_u, along_v = (boundary, boundary) if isinstance(boundary, str) else boundary
    (column, in_columns), (row, in_rows) = _bounded(column, tex.shape[1], along_u), _bounded(row, len(tex), along_v)
    return tex[row, column] * (in_columns & in_rows)[..., None], torch.tensor(True)


def _bilinear(tex, face, uv, boundary):
    position = uv * double([tex.shape[-2], tex.shape[-3]]) - 0.5
    first = position.floor().long()
    offsets = list(itertools.product((0, 1), repeat=2))
    taps = [_texel(tex, face, first[..., 0] + i, first[..., 1] + j, boundary) for i, j in offsets]
    mean = sum(texel for texel, _ in taps) / 3
    weights = [(1 - (position - first - double(offset)).abs()).prod(-1, keepdim=True) for offset in offsets]
    return sum(torch.where(exists, texel, mean) * weight for (texel, exists), weight in zip(taps, weights, strict=True))


def texture(levels, uv, derivatives, bias, filter, boundary):
    face, size = None, double([levels[0].shape[-2], levels[0].shape[-3]])
    slopes = None if derivatives is None else derivatives.unflatten(-1, (-1, 2))
    if boundary == "cube":
        face = (uv @ FACES[:, 2].T).argmax(-1)
        local = (FACES[face] @ uv[..., None])[..., 0]
        uv = local[..., :2] / local[..., 2:] / 2 + 0.5
        if slopes is not None:
            slopes = FACES[face] @ slopes
            slopes = (slopes[..., :2, :] / 2 - (uv[..., None] - 0.5) * slopes[..., 2:, :]) / local[..., 2:, None]
    if filter == "nearest":
        return _texel(levels[0], face, *(uv * size).floor().long().unbind(-1), boundary)[0]
    if filter == "linear":
        return _bilinear(levels[0], face, uv, boundary)
    level = 0 if slopes is None else torch.linalg.matrix_norm(slopes * size[:, None], 2).log2()
    level = (level + (0 if bias is None else bias)).clamp(0, len(levels) - 1)[..., None]
    if filter == "linear-mipmap-nearest":
        level = level.floor()
    return sum(
        _bilinear(tex, face, uv, boundary) * (1 - (level - k).abs()).clamp(min=0) for k, tex in enumerate(levels)
    )


def anisotropic_texture(levels, uv, derivatives, bias, filter, boundary, most):
    """The footprint's major axis is `count` probes long. Pairs of them fill it from both ends."""
    size = double([levels[0].shape[-2], levels[0].shape[-3]])
    directions, lengths, _ = torch.linalg.svd(derivatives.unflatten(-1, (2, 2)) * size[:, None])
    major, minor = lengths.unbind(-1)
    width = torch.minimum(torch.maximum(minor.clamp(min=1), major / most), major)
    count, step = (major / width)[..., None], directions[..., 0] * width[..., None] / size
    level, total = width.log2() + (0 if bias is None else bias), 0
    for pair, side in itertools.product(range((most + 1) // 2), (-1, 1)):
        half_left = count / 2 - pair
        probe = texture(levels, uv + side * (half_left - 0.5).clamp(min=0) * step, None, level, filter, boundary)
        total = total + probe * half_left.clamp(0, 1)
    return total / count


def facing_vertices(tri):
    opposite = {}
    proper = [len(set(face)) == 3 and min(face) >= 0 for face in tri.tolist()]
    for face in itertools.compress(tri.tolist(), proper):
        for k in range(3):
            opposite.setdefault(frozenset(face) - {face[k]}, set()).add(face[k])
    table = np.full(tri.shape, -1)
    for (index, face), k in itertools.product(itertools.compress(enumerate(tri.tolist()), proper), range(3)):
        ends = sorted(opposite[frozenset(face) - {face[k]}])
        if len(ends) > 1:
            table[index, k] = {ends[0]: ends[-1], ends[-1]: ends[0]}.get(face[k], -1)
    return table


def _on_screen(pos, height, width):
    return (pos[:, :2] / pos[:, 3:] * double([1, -1]) + 1) * double([width, height]) / 2 - 0.5


def _silhouettes(screen, pos, tri):
    """Rows of an edge's ends and a third corner, where no triangle goes on beyond it. Vertices count by their place."""
    _, first, place = np.unique(pos, axis=0, return_index=True, return_inverse=True)
    sides = {}
    for face, k in itertools.product(first[place.ravel()][tri].tolist(), range(3)):
        (a, b), c = sorted([face[k - 1], face[k - 2]]), face[k]
        sides.setdefault((a, b), {})[np.linalg.det([screen[b] - screen[a], screen[c] - screen[a]]) > 0] = c
    return [(*ends, *thirds.values()) for ends, thirds in sides.items() if len(thirds) == 1]


def outlines(pos, tri, triangle):
    """The visible silhouette edge between each two neighbouring pixels that show different triangles.

    Keys are (row, column, axis) of the first pixel. Values are the edge's ends, and whether it runs more across the
    pair than along it. Then comes a mask of the pixels where that is plain: with no second edge between the two, and
    none so near a centre that snapping decides. For vertices in front of the camera.
    """
    pos, (height, width) = double(pos), triangle.shape
    screen, found = _on_screen(pos, height, width).numpy(), {}
    plain = np.ones((height + 1, width + 1), bool)
    corners = pos[torch.as_tensor(tri).long()]
    planes = torch.linalg.inv(corners[..., [0, 1, 3]].mT).numpy()
    depths = np.einsum("tk,tkd->td", corners[..., 2].numpy(), planes)
    for (a, b, _), axis in itertools.product(_silhouettes(screen, pos.numpy(), tri), range(2)):
        step = screen[b] - screen[a]
        for line in range(*np.ceil(np.sort(screen[[a, b], 1 - axis])).astype(int)):
            share = (line - screen[a, 1 - axis]) / step[1 - axis]
            point, first = screen[a] + share * step, [line, line]
            first[1 - axis] = math.floor(point[axis])
            row, column = first
            if not (0 <= row < height - axis and 0 <= column < width - 1 + axis):
                continue
            ray = np.array([(2 * point[0] + 1) / width - 1, 1 - (2 * point[1] + 1) / height, 1])
            depth = float((1 - share) * pos[a, 2] / pos[a, 3] + share * pos[b, 2] / pos[b, 3])
            hidden = ((planes @ ray > 1e-9).all(-1) & (depths @ ray < depth - 1e-9)).any()
            key, pair = (row, column, axis), ([row, row + axis], [column, column + 1 - axis])
            if not hidden and np.ptp(triangle[pair]) != 0:
                plain[pair] &= key not in found
                found[key] = a, b, abs(step[1 - axis]) >= abs(step[axis])
            if not hidden and abs(point[axis] - round(point[axis])) < 1 / 128:
                plain[round(point[1]), round(point[0])] = False
    return found, plain[:height, :width]


def antialias(color, pos, found):
    """Each pixel loses a strip to the neighbour beyond each of the `outlines` in it. Strips share their overlap."""
    screen, strips, out = _on_screen(pos, *color.shape[:2]), {}, color.clone()
    for (row, column, axis), (a, b, across) in found.items():
        s, t = (screen[[a, b]] - double([column, row])).T[[axis, 1 - axis]]
        past_midpoint = (s[0] * t[1] - s[1] * t[0]) / (t[1] - t[0]) - 0.5
        pair = (row, column), (row + axis, column + 1 - axis)
        taker, giver = pair[::-1] if past_midpoint > 0 else pair
        if across:
            strips.setdefault(taker, []).append((giver, axis, past_midpoint.abs()))
    for taker, taken in strips.items():
        for giver, axis, share in taken:
            crosswise = sum(other for _, other_axis, other in taken if other_axis != axis)
            out[taker] += share * (1 - crosswise / 2) * (color[giver] - color[taker])
    return out


def antialias_like_nvdiffrast(color, pos, tri, triangle, depth):
    """For vertices in front of the camera. The gradient has nvdiffrast's damping."""
    height, width = triangle.shape
    screen = _on_screen(pos, height, width)
    plain, facing, out = screen.detach().numpy(), facing_vertices(tri), color.clone()

    def side(a, b, vertex):
        return np.linalg.det([plain[b] - plain[a], plain[vertex] - plain[a]]) >= 0

    for row, column, axis in itertools.product(range(height), range(width), range(2)):
        near, far = (row + axis, column + 1 - axis), (row, column)
        if near[0] == height or near[1] == width or triangle[near] == triangle[far]:
            continue
        if triangle[near] < 0 or (triangle[far] >= 0 and depth[far] < depth[near]):
            near, far = far, near
        face = tri[triangle[near]].tolist()
        relative = screen[face] - double(near[::-1])
        s, t = relative[:, axis] * (sum(far) - sum(near)), relative[:, 1 - axis]
        edges = [(k, (k + 1) % 3, (k + 2) % 3) for k in range(3)]
        crossed = [
            ((s[i] * t[j] - s[j] * t[i]) / (t[j] - t[i]), k, i, j) for k, i, j in edges if (t[i] < 0) != (t[j] < 0)
        ]
        if not crossed:
            continue
        distance, k, i, j = max(crossed)
        other = facing[triangle[near], k]
        if other >= 0 and side(face[i], face[j], face[k]) != side(face[i], face[j], other):
            continue
        if abs(t[j] - t[i]) >= abs(s[j] - s[i]) and -1 / 16 < distance < 17 / 16:
            damped = distance * (t[j] - t[i]).abs() / ((t[j] - t[i]).abs() + 1e-3)
            distance = distance.detach() + damped - damped.detach()
            out[far if distance > 0.5 else near] += (distance.clamp(0, 1) - 0.5) * (color[near] - color[far])
    return out
