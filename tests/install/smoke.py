"""Uses an installed anyrast as a newcomer would. With --torch it also takes a gradient through a drop-in."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import anyrast

OCTAHEDRON = """v 1 0 0\nv -1 0 0\nv 0 1 0\nv 0 -1 0\nv 0 0 1\nv 0 0 -1
f 1 3 5\nf 3 2 5\nf 2 4 5\nf 4 1 5\nf 3 1 6\nf 2 3 6\nf 4 2 6\nf 1 4 6\n"""
POS = np.array([[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]], np.float32)
TRI = np.array([[0, 1, 2]])


def render_with_the_command(folder):
    mesh, picture = folder / "méš 1.obj", folder / "méš 1.png"
    mesh.write_text(OCTAHEDRON)
    command = Path(sysconfig.get_path("scripts"), "anyrast")
    subprocess.run([command, "render", mesh, "-o", picture, "--size", "320x240"], check=True)
    with Image.open(picture) as image:
        alpha = np.asarray(image)[..., 3]
    assert alpha.shape == (240, 320) and alpha[120, 160] == 255 and alpha[0, 0] == 0
    subprocess.run([command, "doctor"], check=True)


def draw_with_numpy():
    anyrast.set_threads(4)
    values = anyrast.interpolate(POS, anyrast.rasterize(POS, TRI, (512, 512)), TRI)
    np.testing.assert_allclose(values[100, :, 0], (np.arange(512) + 0.5) / 256 - 1, atol=1e-5)
    try:
        anyrast.rasterize(POS, TRI + 1, (4, 4))
    except anyrast.ArgumentError as error:
        assert "names vertex 3" in str(error)
    else:
        raise AssertionError("a bad index was accepted")


def differentiate_with_torch():
    import torch

    anyrast.compat.install()
    import nvdiffrast.torch as dr

    pos, tri, attr = torch.tensor(POS[None]), torch.tensor(TRI).int(), torch.zeros(1, 3, 1, requires_grad=True)
    rast, _ = dr.rasterize(dr.RasterizeCudaContext(), pos, tri, (8, 8))
    dr.interpolate(attr, rast, tri)[0].sum().backward()
    torch.testing.assert_close(attr.grad.flatten(), torch.tensor([32.0, 16, 16]))


if __name__ == "__main__":
    assert "site-packages" in Path(anyrast.__file__).parts, anyrast.__file__
    with tempfile.TemporaryDirectory() as folder:
        render_with_the_command(Path(folder))
    draw_with_numpy()
    if "--torch" in sys.argv:
        differentiate_with_torch()
    print(f"anyrast {anyrast.__version__} works on {sys.platform}, Python {sys.version.split()[0]}")
