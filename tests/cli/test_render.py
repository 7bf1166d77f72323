from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from anyrast import camera, files, mesh
from support.mesh_files import QUARTERS, SQUARE, SQUARE_FACES, write_obj
from support.processes import contents, run_command, run_python, run_ranks


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_obj(Path("cube.obj"), mesh.cube())


@pytest.fixture
def render(capsys):
    return lambda *arguments: run_command(capsys, "render", "--size", "40x30", *arguments)


def listing(folder):
    return sorted(contents(folder))


def test_one_mesh_gives_a_framed_shaded_picture(render, backend):
    run = render("cube.obj", "-o", "out/cube.png", "--backend", backend)
    assert run.returncode == 0, run.stderr
    assert f"Back end: {backend}" in run.stdout
    assert listing("out") == ["cube.png"]
    picture = files.read_image("out/cube.png")
    alpha = picture[..., 3]
    assert alpha.shape == (30, 40)
    assert not alpha[[0, -1]].any() and not alpha[:, [0, -1]].any() and alpha.any(1).sum() >= 25
    assert ((alpha > 0) & (alpha < 255)).sum() > 30
    assert np.ptp(picture[alpha == 255][:, 0]) > 20


def test_it_runs_without_pytorch():
    program = "import sys; sys.modules['torch'] = None; from anyrast.cli import main; main()"
    run = run_python("-c", program, "render", "cube.obj", "-o", "a.jpg", "--size", 16)
    assert (run.returncode, run.stderr) == (0, "")
    assert files.read_image("a.jpg")[0, 0].min() > 240


@pytest.mark.parametrize("projection", [(), ("--orthographic",)])
def test_views_and_their_cameras_put_every_pixel_back_on_the_mesh(render, projection):
    assert render("cube.obj", "-o", "v", "--views", 3, "--depth", "--normal", "--mask", *projection).returncode == 0
    kinds = "depth.png", "mask.png", "normal.png", "png"
    assert listing("v") == [*(f"00{index}.{kind}" for index in range(3) for kind in kinds), "cameras.json"]
    for view in camera.read_views("v/cameras.json"):
        depth, mask, normal, _ = (np.array(Image.open(f"v/{view.image[:3]}.{kind}")) for kind in kinds)
        assert ((depth > 0) == (mask == 255)).all() and (normal[..., 3] == mask).all()
        rows, columns = np.nonzero(mask)
        near, far = view.depth_range
        z = -(near + depth[rows, columns] / 65535 * (far - near))
        w = view.projection[3, 2] * z + view.projection[3, 3]
        x, y = (
            ((columns + 0.5) / 20 - 1) * w / view.projection[0, 0],
            (1 - (rows + 0.5) / 15) * w / view.projection[1, 1],
        )
        points = np.linalg.solve(view.view, np.stack([x, y, z, z**0]))[:3].T
        normals = (normal[rows, columns, :3] / 127.5 - 1) @ view.view[:3, :3]
        assert len(points) > 200
        np.testing.assert_allclose(abs(points).max(1), 1, atol=2e-3)
        # A pixel centre exactly on the outline may show the back face, whose normal is turned.
        heights = (points * normals).sum(1)
        np.testing.assert_allclose(abs(heights), 1, atol=0.02)
        assert (heights < 0).mean() < 0.01


def test_unlit_shows_the_texture_as_it_is(render):
    write_obj(Path("red.obj"), replace(mesh.cube(), materials=(mesh.Material(texture=QUARTERS[:1, :1]),)))
    assert render("red.obj", "-o", "a.png", "--unlit", "--mask").returncode == 0
    picture = files.read_image("a.png")
    assert np.unique(picture[picture[..., 3] > 0][:, :3], axis=0).tolist() == [[255, 0, 0]]
    assert camera.read_views("a.cameras.json")[0].image == "a.png"


def test_side_images_hold_the_surfaces_position_and_material(render):
    paint = mesh.Material((0.8, 0.4, 0.2, 1), metallic=0.2, roughness=0.6)
    mesh.save("box.glb", replace(mesh.cube(), materials=(paint,)).transformed(np.diag([3, 1, 1, 1])).moved((5, 0, 0)))
    options = "--position", "--base-color", "--metallic-roughness", "--mask"
    assert (
        render("box.glb", "-o", "a.png", "--azimuth", 0, "--elevation", 0, "--orthographic", *options).returncode == 0
    )
    position, color, material, mask = (files.read_image(f"a.{option[2:]}.png") for option in options)
    inside = mask[..., 0] == 255
    assert inside.sum() == 36 * 12 and not any(image[~inside].any() for image in (position, color, material))
    assert (color[inside] == (204, 102, 51, 255)).all() and (material[inside] == (51, 153, 51, 255)).all()
    *centre, side = map(float, files.read_notes("a.position.png")["anyrast-cube"].split())
    rows, columns = np.nonzero(inside)
    expected = np.column_stack([5 + (columns - 19.5) / 6, (14.5 - rows) / 6, np.ones(len(rows))])
    np.testing.assert_allclose(centre + (position[inside][:, :3] / 255 - 0.5) * side, expected, atol=side / 500)
    assert render("box.glb", "-o", "a.png").returncode == 0
    assert listing(".") == ["a.png", "box.glb", "cube.obj"]


def write_environment(path, rgb):
    """A Radiance file of one colour, in 256ths of 2."""
    Path(path).write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([*rgb, 129]) * 8)


def test_an_environment_lights_the_mesh_and_counts_as_an_input(render):
    pytest.importorskip("OpenImageIO")
    for channel in 0, 2:
        write_environment("sky.hdr", 128 * (np.arange(3) == channel).astype(int))
        assert "1 rendered" in render(".", "-o", "out", "--environment", "sky.hdr").stdout
        assert "1 skipped" in render(".", "-o", "out", "--environment", "sky.hdr").stdout
        centre = files.read_image("out/cube.png")[15, 20, :3]
        assert centre[channel] > 200 and np.delete(centre, channel).max() < 30
    Path("link.png").symlink_to("sky.hdr")
    assert "is an input" in render("cube.obj", "-o", "link.png", "--environment", "sky.hdr").stderr


def test_one_sided_faces_can_be_drawn_from_behind(render):
    wall = mesh.Mesh(SQUARE.astype(np.float32), SQUARE_FACES, materials=(mesh.Material(double_sided=False),))
    mesh.save("wall.glb", wall)
    for options, alpha in ((), 0), (("--double-sided",), 255):
        assert render("wall.glb", "-o", "a.png", "--azimuth", 180, *options).returncode == 0
        assert files.read_image("a.png")[15, 20, 3] == alpha


def test_a_mesh_far_from_the_origin_looks_as_it_does_there_and_its_cameras_fit(render):
    ball, offset = mesh.icosphere(1), np.array([500_000, 5_400_000, 300.0])
    for name, vertices in ("near", ball.vertices), ("far", ball.vertices + offset):
        write_obj(Path(f"{name}.obj"), replace(ball, vertices=vertices))
        assert render(f"{name}.obj", "-o", name, "--views", 2, "--normal", "--size", 64).returncode == 0
    for name in "001.png", "001.normal.png":
        near, far = (files.read_image(Path(folder, name)).astype(int) for folder in ("near", "far"))
        assert (abs(near - far).max(2) > 2).sum() < 4
    near, far = (camera.read_views(f"{folder}/cameras.json")[1].matrix for folder in ("near", "far"))
    np.testing.assert_allclose(
        camera.project(ball.vertices + offset, far), camera.project(ball.vertices, near), atol=1e-5
    )


def test_a_batch_goes_on_past_bad_meshes_and_resumes(render):
    for name in "a/model.obj", "b/model.OBJ", "v1.2.obj", "twin.obj":
        write_obj(Path("in", name), mesh.cube())
    Path("in/twin.ply").write_text("not a mesh")
    Path("in/._twin.obj").write_text("macOS")

    def summary(*options):
        run = render("in", "-o", "out", *options)
        assert run.returncode == 1 and run.stderr.count("error: ") == run.stderr.count("twin.ply") == 1
        return run.stdout.splitlines()[-1]

    assert summary() == "4 rendered, 0 skipped, 1 failed"
    assert listing("out") == ["a/model.png", "b/model.png", "twin.obj.png", "v1.2.png"]
    assert summary() == "0 rendered, 4 skipped, 1 failed"
    write_obj(Path("in/a/model.obj"), mesh.icosphere(0))
    Path("out/v1.2.png").write_bytes(Path("out/v1.2.png").read_bytes()[:-30])
    assert summary() == "2 rendered, 2 skipped, 1 failed"
    assert summary("--force") == summary("--unlit") == "4 rendered, 0 skipped, 1 failed"


def test_views_that_lack_a_file_are_not_finished(render):
    write_obj(Path("ball.obj"), mesh.icosphere(0))
    arguments = "cube.obj", "ball.obj", "-o", "out", "--views", 2
    for missing in "ball/001.png", "cube/cameras.json":
        render(*arguments)
        Path("out", missing).unlink()
        assert "1 rendered, 1 skipped" in render(*arguments).stdout
        assert missing in listing("out")


def test_ranks_take_turns_in_the_list(render, monkeypatch):
    names = [write_obj(Path(f"{index}.obj"), mesh.cube()) for index in range(5)]
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("RANK", "1")
    assert render(*names, "-o", "out").returncode == 0
    assert listing("out") == ["1.png", "4.png"]


def test_under_torchrun_a_rank_with_only_bad_meshes_does_not_end_the_others():
    for index in range(6):
        write_obj(Path(f"in/{index}.obj"), mesh.knot()) if index % 2 else files.write_bytes(f"in/{index}.obj", b"bad")
    run = run_ranks(2, "-m", "anyrast", "render", "in", "-o", "out", "--size", 512)
    assert run.returncode != 0
    assert listing("out") == ["1.png", "3.png", "5.png"]
    assert "Rank 0: 0 rendered, 0 skipped, 3 failed" in run.stdout
    assert "Rank 1: 3 rendered, 0 skipped, 0 failed" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("missing.obj -o a.png", 1, "missing.obj: No such file"),
        ("cube.obj -o a.xyz", 1, "picture format"),
        ("cube.obj -o a.png --views 2", 1, "must be a folder"),
        ("cube.obj -o cube.obj/a.png", 1, "cube.obj"),
        ("cube.obj -o a --views 0", 1, "from 1 to 10,000"),
        ("cube.obj -o a.png --size 100000", 1, "from 1 to 8192"),
        ("cube.obj -o a.png --samples 8", 1, "one of 1, 4, 9, 16"),
        ("cube.obj -o a.png --fov 0", 1, "fov"),
        ("cube.obj -o a.png --azimuth nan", 1, "azimuth"),
        ("cube.obj -o a.png --up x", 1, "up must be"),
        ("cube.obj -o a.png --environment sky.hdr", 1, "sky.hdr: No such file"),
        ("cube.obj -o a.png --environment cube.obj", 1, "not a Radiance HDR"),
        ("cube.obj -o a.png --environment sky.hdr --unlit", 1, "cannot go with"),
        ("cube.obj -o a.png --size 0x5", 2, "not a size"),
        ("cube.obj -o a.png --backend metal", 2, "not one of"),
    ],
)
def test_a_bad_request_names_the_cause_and_writes_nothing(render, arguments, status, message):
    run = render(*arguments.split())
    assert run.returncode == status
    assert message in run.stderr
    assert listing(".") == ["cube.obj"]
