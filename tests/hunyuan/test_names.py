"""The modules and classes, used as Hunyuan3D and its patched copies use them."""

import os
import subprocess
import sys

import pytest
import torch

from anyrast import compat
from anyrast.compat import custom_rasterizer
from anyrast.compat.pytorch_rasterizer import PyTorchRasterizer
from anyrast.compat.pytorch_rasterizer_optimized import create_optimized_rasterizer

PIPELINE = """
import anyrast.compat
anyrast.compat.install()
import custom_rasterizer, custom_rasterizer.render, custom_rasterizer_kernel
import pytorch_rasterizer, pytorch_rasterizer_optimized
from node.hy3dgen.texgen.differentiable_renderer import mesh_render
from DifferentiableRenderer import MeshRender
assert custom_rasterizer.render.rasterize is custom_rasterizer.rasterize
assert custom_rasterizer_kernel.rasterize_image is custom_rasterizer.rasterize_image
print(mesh_render.meshVerticeInpaint.__module__, MeshRender.meshVerticeColor.__module__)
"""


def test_the_pipelines_imports_resolve(tmp_path):
    sources = {
        "node/hy3dgen/texgen/differentiable_renderer/mesh_render.py": "from .mesh_processor import meshVerticeInpaint",
        "node/hy3dgen/texgen/differentiable_renderer/mesh_processor.py": "def meshVerticeInpaint(): ...",
        "DifferentiableRenderer/MeshRender.py": "from .mesh_inpaint_processor import meshVerticeColor",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    printed = subprocess.check_output([sys.executable, "-c", PIPELINE], env=environment, text=True)
    assert printed.split() == ["anyrast.compat.mesh_processor"] * 2


@pytest.mark.parametrize("make", [PyTorchRasterizer, compat.UniversalRasterizer, create_optimized_rasterizer])
def test_every_way_to_call_a_rasterizer_object_agrees(make, device):
    generator = torch.Generator().manual_seed(0)
    pos = torch.rand(10, 4, generator=generator).to(device)
    tri = torch.randint(10, (5, 3), generator=generator, dtype=torch.int32).to(device)
    rasterizer = make(device=device)
    findices, barycentric = custom_rasterizer.rasterize(pos[None], tri, (24, 32))
    assert findices.shape == (24, 32)
    assert findices.any()
    for result in (
        rasterizer.rasterize(pos[None], tri, (24, 32)),
        rasterizer.rasterize(pos, tri, resolution=[24, 32]),
        rasterizer.rasterize(pos, tri, 32, 24),
        rasterizer.rasterize(pos, tri.long(), 32, height=24),
        rasterizer.rasterize(vertices=pos, faces=tri, width=32, height=24),
        rasterizer.rasterize_image(pos, tri, torch.zeros(0), 32, 24, 1e-6, 0),
        rasterizer.rasterize_image(pos[None], tri, torch.zeros(0), 32, 24, 1e-6, 0),
    ):
        assert torch.equal(result[0], findices)
        assert torch.equal(result[1], barycentric)
    ones = rasterizer.interpolate(torch.ones(1, 10, 1, device=device), findices.float(), barycentric, tri)
    torch.testing.assert_close(ones[0, ..., 0], (findices > 0).float())


@pytest.mark.parametrize(
    ("cuda", "mps", "kind", "name"),
    [(True, False, "cuda", "pytorch"), (False, True, "mps", "pytorch"), (False, False, "cpu", "pytorch_cpu")],
)
def test_the_universal_rasterizer_names_its_device(monkeypatch, cuda, mps, kind, name):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    rasterizer = compat.UniversalRasterizer()
    assert (rasterizer.device.type, rasterizer.backend) == (kind, name)
