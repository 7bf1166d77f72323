"""Normals, tangents, edges, losses and large steps, against plain float64 versions."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

import anyrast
from anyrast import _core, mesh
from anyrast.mesh import geometry
from support.gradients import check_against_reference, relative_error


def bumpy(model, poses=()):
    """Seams stay closed."""
    noise = np.random.default_rng(0).normal(size=(*poses, *model.vertices.shape))
    return np.float32(model.vertices + 0.03 * noise[..., mesh.weld(model.vertices, backend="cpu"), :])


BALL = mesh.icosphere(2)
TORUS = mesh.torus()
# A square with a fin on its diagonal, a face with a vertex twice, one without area, and an unused vertex.
UNTIDY_VERTICES = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1], [2, 0, 0], [7, 7, 7]])
UNTIDY_FACES = np.int32([[0, 1, 2], [0, 2, 3], [0, 2, 4], [1, 1, 2], [0, 1, 5]])


def summed(terms, faces, count):
    return sum(terms.new_zeros(*terms.shape[:-2], count, terms.shape[-1]).index_add(-2, c, terms) for c in faces.T)


def plain_normals(vertices, faces, welded):
    a, b, c = vertices[..., faces, :].unbind(-2)
    return normalize(summed(torch.linalg.cross(b - a, c - a), welded[faces], len(welded)), dim=-1)[..., welded, :]


def plain_tangents(vertices, faces, uv, normals):
    edges, uv_edges = (x[..., faces[:, 1:], :] - x[..., faces[:, :1], :] for x in (vertices, uv))
    area = torch.linalg.det(uv_edges)[:, None]
    total = summed((torch.linalg.inv(uv_edges) @ edges)[..., 0, :] * area.abs(), faces, len(uv))
    normals = normalize(normals, dim=-1)
    tangents = normalize(total - normals * (total * normals).sum(-1, keepdim=True), dim=-1)
    return torch.cat([tangents, -summed(area, faces, len(uv)).sign().expand(*tangents.shape[:-1], 1)], -1)


def adjacency(faces, count):
    joined = torch.zeros(count, count, dtype=torch.float64)
    joined[faces, faces.roll(1, 1)] = joined[faces.roll(1, 1), faces] = 1
    return joined.fill_diagonal_(0)


def plain_normal_consistency(vertices, faces):
    sharing = defaultdict(list)
    for index, face in enumerate(faces.tolist()):
        for corner in range(3):
            sharing[frozenset((face[corner], face[corner - 1]))].append(index)
    left, right = torch.tensor([pair for pair in sharing.values() if len(pair) == 2]).T
    a, b, c = vertices[..., faces, :].unbind(-2)
    normals = normalize(torch.linalg.cross(b - a, c - a), dim=-1)
    return (1 - (normals[..., left, :] * normals[..., right, :]).sum(-1)).mean()


@pytest.mark.parametrize("poses", [(), (2,)])
@pytest.mark.parametrize("smooth", [False, True])
def test_normals(device, poses, smooth):
    faces = torch.tensor(TORUS.faces).long()
    welded = mesh.weld(torch.tensor(TORUS.vertices, device=device)) if smooth else None
    groups = welded.cpu().long() if smooth else torch.arange(len(TORUS.vertices))
    assert smooth == (len(groups.unique()) < len(groups))
    check_against_reference(
        lambda v: (mesh.vertex_normals(v, faces.to(device), welded),),
        lambda v: (plain_normals(v, faces, groups),),
        [bumpy(TORUS, poses)],
        device,
        directions=1,
    )


@pytest.mark.parametrize(("poses", "mirror"), [((), 1), ((2,), -1)])
def test_tangents(device, poses, mirror):
    faces, rng = torch.tensor(TORUS.faces).long(), np.random.default_rng(1)
    uv = TORUS.uv * [mirror, 1] + 1e-3 * rng.random(TORUS.uv.shape)
    normals = 2 * TORUS.normals + 0.1 * rng.normal(size=(*poses, *TORUS.normals.shape))
    check_against_reference(
        lambda v, uv, n: (mesh.vertex_tangents(v, faces.to(device), uv, n),),
        lambda v, uv, n: (plain_tangents(v, faces, uv, n),),
        [bumpy(TORUS, poses), uv, normals],
        device,
        directions=1,
    )


def test_the_bitangent_points_up_the_picture(backend):
    square, faces = UNTIDY_VERTICES[:4], UNTIDY_FACES[:2]
    normals = mesh.vertex_normals(square, faces)
    np.testing.assert_allclose(normals, [[0, 0, 1]] * 4, atol=1e-6)
    for mirror in 1, -1:
        tangents = mesh.vertex_tangents(square, faces, square[:, :2] * np.float32([mirror, -1]), normals)
        np.testing.assert_allclose(tangents, [[mirror, 0, 0, mirror]] * 4, atol=1e-6)


@pytest.mark.parametrize("poses", [(), (2,)])
def test_losses(device, poses):
    faces = torch.tensor(BALL.faces).long()
    means = normalize(adjacency(faces, len(BALL.vertices)), p=1)
    for ours, plain in [
        (mesh.laplacian_loss, lambda v: (means @ v - v).square().sum(-1).mean()),
        (mesh.normal_consistency_loss, lambda v: plain_normal_consistency(v, faces)),
    ]:
        pair = (lambda v, ours=ours: (ours(v, faces.to(device)),)), (lambda v, plain=plain: (plain(v),))
        check_against_reference(*pair, [bumpy(BALL, poses)], device, directions=1)


@pytest.mark.parametrize("loss", [mesh.laplacian_loss, mesh.normal_consistency_loss])
def test_losses_ignore_seams_and_winding(loss):
    vertices = bumpy(BALL)
    soup = vertices[BALL.faces].reshape(-1, 3)
    faces = mesh.weld(soup).reshape(-1, 3)
    faces[::3] = faces[::3, ::-1]
    assert loss(soup, faces) == pytest.approx(loss(vertices, BALL.faces), rel=1e-5)


def test_a_kept_topology_gives_the_same_loss(device):
    vertices, kept = torch.tensor(UNTIDY_VERTICES, device=device), anyrast.topology(UNTIDY_FACES)
    loss = mesh.normal_consistency_loss(vertices, UNTIDY_FACES)
    assert loss > 0
    assert loss == mesh.normal_consistency_loss(vertices, UNTIDY_FACES, topology=kept)


def everything(vertices, faces, steps):
    normals = mesh.vertex_normals(vertices, faces, mesh.weld(vertices))
    tangents = mesh.vertex_tangents(vertices, faces, vertices[:, :2], normals)
    losses = mesh.laplacian_loss(vertices, faces), mesh.normal_consistency_loss(vertices, faces)
    return normals, tangents, steps(vertices), *losses


def with_gradient(function, vertices, faces, device):
    vertices, faces = torch.tensor(vertices, device=device, requires_grad=True), torch.tensor(faces, device=device)
    results = function(vertices, faces, mesh.LargeSteps(vertices, faces))
    sum(result.sin().sum() for result in results).backward()
    return [result.detach().cpu() for result in (*results, vertices.grad)]


@pytest.mark.parametrize("scale", [1, 1e-12, 1e8, 0])
def test_an_untidy_mesh_gives_finite_values(device, scale):
    results = with_gradient(everything, UNTIDY_VERTICES * np.float32(scale), UNTIDY_FACES, device)
    assert all(result.isfinite().all() for result in results)
    normals, tangents = results[:2]
    np.testing.assert_allclose(normals.norm(dim=1), [scale > 0] * 5 + [0, 0], atol=1e-6)
    np.testing.assert_allclose(tangents[:, :3].norm(dim=1), 1, atol=1e-6)
    np.testing.assert_allclose((tangents[:, :3] * normals).sum(1), 0, atol=1e-6)


@pytest.mark.parametrize("vertex_count", [0, 3])
def test_a_mesh_without_faces(device, vertex_count):
    results = with_gradient(everything, UNTIDY_VERTICES[:vertex_count], UNTIDY_FACES[:0], device)
    assert not results[0].any()
    assert results[3] == results[4] == 0
    np.testing.assert_allclose(results[2], UNTIDY_VERTICES[:vertex_count], atol=2e-3)


def test_a_lost_vertex_spoils_no_other_normal(device):
    vertices = torch.tensor(BALL.vertices, device=device)
    vertices[0] = torch.nan
    normals = mesh.vertex_normals(vertices.requires_grad_(), BALL.faces)
    normals.sin().sum().backward()
    assert (normals.detach().cpu().numpy() * BALL.vertices).sum(1)[1:].min() > 0.98
    assert vertices.grad.isfinite().all()


def test_survey_coordinates_keep_their_detail():
    far = BALL.vertices + np.float64([500_000, 5_400_000, 300])
    assert relative_error(mesh.vertex_normals(far, BALL.faces), mesh.vertex_normals(BALL.vertices, BALL.faces)) < 1e-5
    np.testing.assert_array_equal(mesh.weld(far), np.arange(len(far)))


def test_weld_finds_the_first_at_each_position(backend):
    points = np.float32(np.random.default_rng(0).integers(-4, 5, (3000, 3)))
    _, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
    points[::2][points[::2] == 0] = -0.0
    np.testing.assert_array_equal(mesh.weld(points), first[group.ravel()])
    assert not mesh.weld(np.full((100, 3), np.nan, np.float32)).any()


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize(("count", "highest"), [(0, 1), (500, 30), (40, 2**31 - 2)])
def test_unique_edges_are_pytorchs(device, columns, count, highest):
    faces = torch.tensor(np.random.default_rng(0).integers(0, highest, (count, columns)))
    sides = torch.stack([faces, faces.roll(-1, 1)], -1) if columns == 3 else faces
    expected, places = torch.unique(sides.reshape(-1, 2).sort().values, dim=0, return_inverse=True)
    for edges, inverse in (
        mesh.unique_edges(faces.to(device), return_inverse=True),
        map(torch.tensor, mesh.unique_edges(faces.numpy(), return_inverse=True)),
    ):
        assert torch.equal(edges.cpu().long(), expected)
        assert torch.equal(inverse.cpu().long(), places.reshape(sides.shape[:-1]))
    assert all(map(torch.equal, geometry._edges_by_pytorch(faces), (expected, places)))


def fan(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    vertices = np.float32([*zip(np.cos(angles), np.sin(angles), 0 * angles, strict=True), (0, 0, 0)])
    return mesh.Mesh(vertices, np.int32([(corner, (corner + 1) % count, count) for corner in range(count)]))


@pytest.mark.parametrize("stiffness", [0, 0.3, 20, 300])
@pytest.mark.parametrize("model", [BALL, mesh.cube(), fan(200), mesh.Mesh(UNTIDY_VERTICES, UNTIDY_FACES)])
def test_large_steps_solve_their_system(device, model, stiffness):
    _, nodes = torch.tensor(model.vertices).unique(dim=0, return_inverse=True)
    joined = adjacency(nodes[torch.tensor(model.faces).long()], int(nodes.max()) + 1)
    inverse = torch.linalg.inv(torch.diag(1 + stiffness * joined.sum(1)) - stiffness * joined)[nodes][:, nodes]
    steps = mesh.LargeSteps(model.vertices, model.faces, stiffness)
    values = np.random.default_rng(0).normal(size=(len(nodes), 3))
    check_against_reference(lambda x: (steps(x),), lambda x: (inverse @ x,), [values], device, 6e-3, directions=1)
    assert relative_error(steps(values[:, :1]), inverse.numpy() @ values[:, :1]) < 1.5e-3


def test_gradients_repeat(device):
    torch.use_deterministic_algorithms(True)
    try:
        runs = []
        for threads in 1, 5:
            anyrast.set_threads(threads)
            runs.append(with_gradient(everything, bumpy(TORUS), TORUS.faces, device))
    finally:
        torch.use_deterministic_algorithms(False)
        anyrast.set_threads(0)
    assert all(map(torch.equal, *runs))


def test_every_instruction_set_agrees():
    runs = []
    for name in _core.instruction_sets():
        _core.use_instruction_set(name)
        runs.append(with_gradient(everything, bumpy(BALL), BALL.faces, "cpu"))
    assert max(relative_error(*pair) for run in runs for pair in zip(run, runs[0], strict=True)) < 1e-4


@pytest.mark.skipif(torch.__version__ < (2, 4), reason="operators are traced from PyTorch 2.4")
def test_all_compile_into_one_graph():
    compiled = torch.compile(everything, backend="aot_eager", fullgraph=True)
    found, expected = (with_gradient(f, bumpy(BALL), BALL.faces, "cpu") for f in (compiled, everything))
    assert max(map(relative_error, found, expected)) < 1e-6
    edges = torch.compile(mesh.unique_edges, backend="aot_eager")(torch.tensor(BALL.faces))
    np.testing.assert_array_equal(edges, mesh.unique_edges(BALL.faces))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda v, f: mesh.vertex_normals(v[:, :2], f), r"vertex_normals: vertices must have shape \[V, 3\]"),
        (lambda v, f: mesh.vertex_normals(v[:4], f), r"faces\[2\] names vertex 4, but vertices has 4"),
        (lambda v, f: mesh.vertex_normals(v, f, np.arange(1, 8)), r"welded\[6\] names vertex 7"),
        (lambda v, f: mesh.vertex_tangents(v, f, v, v), r"uv must have shape \[7, 2\]"),
        (lambda v, f: mesh.laplacian_loss(v, f - 1), r"laplacian_loss: faces\[0\] names vertex -1"),
        (lambda v, f: mesh.normal_consistency_loss(v, f[:, :2]), r"loss: faces must have shape \[F, 3\]"),
        (lambda v, f: mesh.unique_edges(f - 1), "indices from 0"),
        (lambda v, f: mesh.unique_edges(f.astype(np.int64) << 32), "indices from 0"),
        (lambda v, f: mesh.LargeSteps(v[:4], f), "names vertex 4"),
        (lambda v, f: mesh.LargeSteps(v, f, -1), "stiffness must be from 0"),
        (lambda v, f: mesh.LargeSteps(v, f)(v[:4]), r"values must have shape \[7, 1 to 4\]"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(anyrast.ArgumentError, match=message):
        call(UNTIDY_VERTICES, UNTIDY_FACES)
