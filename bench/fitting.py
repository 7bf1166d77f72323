#!/usr/bin/env python3
"""The utilities for fitting against the same work in plain PyTorch, in ms. Gradients are included where they exist."""

import argparse
import warnings
from collections.abc import Callable

import torch
from bench import Job, median_ms
from torch import Tensor
from torch.nn.functional import normalize

import anyrast
from anyrast import mesh

STIFFNESS, TOLERANCE = 20, 1e-3


def at_corners(values: Tensor, faces: Tensor) -> list[Tensor]:
    return [values.index_select(0, corner) for corner in faces.T]


def added_up(like: Tensor, faces: Tensor, terms: Tensor) -> Tensor:
    return torch.zeros_like(like).index_add(0, faces.T.flatten(), terms.repeat(3, 1))


def area_vectors(vertices: Tensor, faces: Tensor) -> Tensor:
    a, b, c = at_corners(vertices, faces)
    return torch.linalg.cross(b - a, c - a)


def tangents(vertices: Tensor, faces: Tensor, uv: Tensor, normals: Tensor) -> Tensor:
    (a, b, c), (p, q, r) = at_corners(vertices, faces), at_corners(uv, faces)
    (u1, v1), (u2, v2) = (q - p).split(1, 1), (r - p).split(1, 1)
    total = added_up(vertices, faces, ((b - a) * v2 - (c - a) * v1) * (u1 * v2 - u2 * v1).sign())
    return normalize(total - normals * (total * normals).sum(1, keepdim=True))


def unique_edges(faces: Tensor) -> tuple[Tensor, Tensor]:
    sides = torch.stack([faces, faces.roll(-1, 1)], 2).view(-1, 2)
    return torch.unique(sides.sort().values, dim=0, return_inverse=True)


def conjugate_gradients(matrix: Tensor, diagonal: Tensor, values: Tensor) -> Tensor:
    solution, residual = torch.zeros_like(values), values.clone()
    direction = residual / diagonal
    product = first = (residual * direction).sum()
    while product > TOLERANCE**2 * first:
        image = matrix @ direction
        step = product / (direction * image).sum()
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        product, last = (residual * scaled).sum(), product
        direction = scaled + product / last * direction
    return solution


def jobs(subdivisions: int, device: str) -> dict[str, tuple[Job, Job]]:
    """Each as anyrast's and as PyTorch's, with the edges and the matrix found beforehand."""
    ball = mesh.icosphere(subdivisions)
    v, faces = torch.tensor(ball.vertices, device=device, requires_grad=True), torch.tensor(ball.faces, device=device)
    wide, normals, uv, noise = faces.long(), v.detach(), v.detach()[:, :2].contiguous(), torch.randn_like(v)
    edges, inverse = mesh.unique_edges(wide, return_inverse=True)
    pairs = inverse.flatten().argsort().view(-1, 2) // 3
    ends, others = torch.cat([edges, edges.flip(1)]).T.contiguous()
    degrees = ends.bincount()[:, None]
    diagonal, own = 1.0 + STIFFNESS * degrees, torch.arange(len(v), device=device)
    entries = torch.cat([torch.full_like(ends, -STIFFNESS), diagonal[:, 0]])
    places = torch.stack([torch.cat([ends, own]), torch.cat([others, own])])
    matrix = torch.sparse_coo_tensor(places, entries).to_sparse_csr()
    across = anyrast.topology(faces)
    steps = mesh.LargeSteps(v, faces, STIFFNESS, tolerance=TOLERANCE)

    def both_passes(forward: Callable[[], Tensor]) -> Job:
        upstream = torch.randn_like(forward())
        return lambda: torch.autograd.grad(forward(), v, upstream)

    def laplacian() -> Tensor:
        return (torch.zeros_like(v).index_add(0, ends, v.index_select(0, others)) / degrees - v).square().sum(1).mean()

    def consistency() -> Tensor:
        left, right = at_corners(normalize(area_vectors(v, wide)), pairs)
        return (1 - (left * right).sum(1)).mean()

    differentiable = {
        "vertex_normals": (
            lambda: mesh.vertex_normals(v, faces),
            lambda: normalize(added_up(v, wide, area_vectors(v, wide))),
        ),
        "vertex_tangents": (
            lambda: mesh.vertex_tangents(v, faces, uv, normals),
            lambda: tangents(v, wide, uv, normals),
        ),
        "laplacian_loss": (lambda: mesh.laplacian_loss(v, faces), laplacian),
        "normal_consistency_loss": (lambda: mesh.normal_consistency_loss(v, faces, topology=across), consistency),
    }
    return {name: (both_passes(ours), both_passes(plain)) for name, (ours, plain) in differentiable.items()} | {
        "LargeSteps, one solve": (lambda: steps(noise), lambda: conjugate_gradients(matrix, diagonal, noise)),
        "unique_edges": (lambda: mesh.unique_edges(wide, return_inverse=True), lambda: unique_edges(wide)),
        "weld": (lambda: mesh.weld(v), lambda: torch.unique(normals, dim=0, return_inverse=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--subdivisions", type=int, nargs="+", default=[4, 7], help="of the sphere that is used")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    for subdivisions in args.subdivisions:
        print(f"{f'{10 * 4**subdivisions + 2:,} vertices':24}{'anyrast':>10}{'PyTorch':>10}{'ratio':>8}")
        for name, pair in jobs(subdivisions, args.device).items():
            ours, plain = (median_ms(job, args.device) for job in pair)
            print(f"{name:24}{ours:10.2f}{plain:10.2f}{plain / ours:8.1f}", flush=True)


if __name__ == "__main__":
    main()
