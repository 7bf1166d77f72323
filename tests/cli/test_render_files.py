"""Which files `anyrast render` replaces, removes, skips and spares."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import anyrast
from anyrast import camera, files, mesh
from anyrast.rendering import Renderer
from support.mesh_files import QUARTERS, write_obj
from support.processes import contents, run_command

VERSION_1 = Path(__file__).parent / "version_1"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_obj(Path("cube.obj"), mesh.cube())


@pytest.fixture
def render(capsys):
    return lambda line: run_command(capsys, "render", "--size", 12, *line.split())


def textured(name, library):
    path = write_obj(Path(name), replace(mesh.cube(), materials=(mesh.Material(texture=QUARTERS),)))
    path.with_suffix(".png").unlink()
    path.with_suffix(".mtl").write_text(f"newmtl skin\n{library}\n")


def stamps(folder):
    return {files.read_notes(path)["anyrast-render"] for path in Path(folder).glob("*.png")}


@pytest.mark.parametrize("library", ["map_Kd", "map_d", "map_Bump", "newmtl unused\nmap_Kd"])
@pytest.mark.parametrize("output", ["in/MAP.png", "link.png", "hard.png"])
def test_no_map_of_the_mesh_is_replaced_even_if_named(render, library, output):
    textured("in/a.obj", f"{library} map.png")
    files.write_image("in/MAP.png", QUARTERS)
    Path("link.png").symlink_to("in/MAP.png")
    os.link("in/MAP.png", "hard.png")
    before = contents()
    run = render(f"in/a.obj -o {output}")
    assert run.returncode == 1 and "is an input" in run.stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "theirs"),
    [
        ("cube.obj -o .", "cube.png"),
        ("cube.obj -o a.png --normal", "a.normal.png"),
        ("cube.obj -o a.png --normal", "a.cameras.json"),
        ("cube.obj -o a.png --base-color", "a.base-color.png"),
        ("cube.obj -o v --views 2 --position", "v/001.position.png"),
        ("cube.obj -o v --views 2", "v/001.png"),
        ("cube.obj -o v --views 2", "v/cameras.json"),
        (". -o out --force", "out/cube.png"),
    ],
)
def test_a_file_that_was_not_named_is_replaced_only_if_render_made_it(render, line, theirs):
    if theirs.endswith(".json"):
        camera.write_views(theirs, [camera.View("000.png", (4, 4), np.eye(4), np.eye(4))])
    else:
        files.write_image(theirs, QUARTERS)
    before = contents()
    run = render(line)
    assert run.returncode == 1 and f"{Path(theirs)} was not made by" in run.stderr
    assert contents() == before
    Path(theirs).unlink()
    assert render(line).returncode == render(f"{line} --unlit").returncode == 0


def test_a_named_picture_is_replaced_through_its_link(render):
    files.write_image("old.png", QUARTERS)
    Path("link.png").symlink_to("old.png")
    assert render("cube.obj -o link.png").returncode == 0
    assert files.read_image("old.png").shape == (12, 12, 4)


def test_a_batch_spares_an_earlier_render_that_another_mesh_wears(render):
    render("cube.obj -o out")
    textured("poster.obj", "map_Kd out/cube.png")
    before = contents("out")["cube.png"]
    run = render(". -o out --unlit")
    assert "1 rendered, 0 skipped, 1 failed" in run.stdout and "is an input" in run.stderr
    assert contents("out")["cube.png"] == before


def test_a_picture_does_not_take_the_place_of_a_missing_texture(render):
    textured("box.obj", "map_Kd BOX.PNG")
    assert render("box.obj -o .").returncode == 1
    assert not Path("box.png").exists()


@pytest.mark.parametrize(
    ("meshes", "options", "pictures"),
    [
        ("a.obj a.OBJ", "", "a.OBJ.png a~2.obj.png"),
        ("a.obj a.obj.obj A.obj", "", "A.obj.png a.obj.obj.png a~2.obj.png"),
        ("a.obj a.mask.obj", "", "a.mask.png a.png"),
        ("a.obj a.mask.obj", "--mask", "a.mask.obj.mask.png a.mask.obj.png a.obj.mask.png a.obj.png"),
    ],
)
def test_no_two_meshes_share_an_output(render, meshes, options, pictures):
    for name in meshes.split():
        write_obj(Path("in", name), mesh.cube())
    count = len(meshes.split())
    if len(contents("in")) < count:
        pytest.skip("this file system ignores letter case")
    assert f"{count} rendered, 0 skipped, 0 failed" in render(f"in -o out {options}").stdout
    assert f"0 rendered, {count} skipped, 0 failed" in render(f"in -o out {options}").stdout
    assert sorted(path.name for path in Path("out").glob("*.png")) == pictures.split()


@pytest.mark.filterwarnings("default")
def test_a_mesh_is_skipped_only_while_all_that_it_is_drawn_from_is_the_same(render, monkeypatch):
    textured("in/a.obj", "map_Kd skin.png")
    Path("assets").mkdir()
    changes = [
        lambda: None,
        lambda: files.write_image("assets/skin.png", QUARTERS),
        lambda: files.write_image("assets/skin.png", QUARTERS[::-1]),
        lambda: files.write_image("in/SKIN.PNG", QUARTERS),
        lambda: Path("in/a.mtl").write_text("newmtl skin\nKd 1 0 0"),
        Path("in/a.mtl").unlink,
        lambda: monkeypatch.setattr(anyrast, "__version__", "9.0"),
    ]
    for change in changes:
        change()
        assert "1 rendered" in render("in -o out --assets assets").stdout
        Path("in/a.obj").touch()
        assert "1 skipped" in render("in -o out --assets assets").stdout


def test_a_second_run_leaves_nothing_of_the_first_and_takes_nothing_else(render):
    render("cube.obj -o v --views 4 --depth --position --base-color --metallic-roughness")
    render("cube.obj -o v/007.png --mask")
    files.write_image("v/003.png", QUARTERS, notes=files.read_notes("v/003.png"))
    assert render("cube.obj -o v --views 2 --normal").returncode == 0
    own = "000.normal.png 000.png 001.normal.png 001.png cameras.json"
    assert set(contents("v")) == {*own.split(), "003.png", "007.png", "007.mask.png", "007.cameras.json"}


def test_side_files_go_with_their_own_picture(render):
    for line, names in [
        ("a.png --depth --mask", "a.cameras.json a.depth.png a.mask.png a.png"),
        ("a.png --mask", "a.cameras.json a.mask.png a.png"),
        ("a.jpg", "a.cameras.json a.jpg a.mask.png a.png"),
        ("a.png", "a.jpg a.png"),
    ]:
        assert render(f"cube.obj -o out/{line}").returncode == 0
        assert sorted(contents("out")) == names.split()


def test_an_interrupted_run_mixes_no_two_runs_and_can_be_repeated(render, monkeypatch):
    render(". -o out --views 3 --depth")
    first, color = stamps("out/cube"), Renderer.color

    def stop_at_the_second(self, view, **options):
        if view.image == "001.png":
            raise KeyboardInterrupt
        return color(self, view, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Renderer, "color", stop_at_the_second)
        assert render(". -o out --views 2").returncode == 130
    assert list(contents("out/cube")) == ["000.png"] and stamps("out/cube") != first
    assert "1 rendered" in render(". -o out --views 2").stdout


def test_a_file_that_cannot_be_written_ends_its_own_mesh_alone(render, monkeypatch):
    write_obj(Path("die.obj"), mesh.cube())
    write_bytes = files.write_bytes

    def fail_once(path, data):
        if path == Path("out/cube/001.png"):
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        write_bytes(path, data)

    monkeypatch.setattr(files, "write_bytes", fail_once)
    run = render(". -o out --views 3")
    assert run.returncode == 1 and run.stderr.count("No space left") == 1
    assert "1 rendered, 0 skipped, 1 failed" in run.stdout
    assert list(contents("out/cube")) == ["000.png"] and len(contents("out/die")) == 4


def test_what_version_1_wrote_is_known_as_renders(render):
    shutil.copytree(VERSION_1, "out")
    assert len(camera.read_views("out/views/cameras.json")) == 2
    assert render("cube.obj -o out/views --views 1").returncode == render("cube.obj -o out/a.jpg").returncode == 0
    assert sorted(contents("out")) == ["a.jpg", "views/000.png", "views/cameras.json"]
