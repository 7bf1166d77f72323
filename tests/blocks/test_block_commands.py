import json
from pathlib import Path

import numpy as np
import pytest

from anyrast import blocks, files
from support.blocks import scenes
from support.processes import contents, run_command, run_python

GRID = scenes.scattered((4, 4, 4), 14)


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world, views, projection = (
        blocks.BlockMap.from_grid(GRID),
        scenes.sphere_views(GRID.shape, 8),
        scenes.editor_projection(),
    )
    images = world.render(views, projection, (48, 48))
    blocks.save_map("map.json", world)
    blocks.save_dataset("set", images, views, projection)
    Path("mesh.obj").write_text("mtllib mesh.mtl\nusemtl a\nv 0 0 0\nv 2 0 0\nv 2 0 1\nv 0 0 1\nf 1 2 3 4\n")
    Path("mesh.mtl").write_text("newmtl a\nKd 0.2 0.4 0.7\n")
    return images


@pytest.mark.parametrize(
    ("options", "size", "material"),
    [("", (4, 1, 2), "Water"), ("--up Z", (4, 2, 1), "Water"), ("--materials snow,Stone", (4, 1, 2), "Stone")],
)
def test_voxelize_writes_a_map(capsys, options, size, material):
    result = run_command(capsys, "blocks", "voxelize", "mesh.obj", "-o", "a.json", "--size", 4, *options.split())
    assert result.stdout == f"Wrote a.json: 8 blocks on a grid of {'x'.join(map(str, size))}.\n"
    world = blocks.load_map("a.json")
    assert (world.grid_size, {world.palette.names[index] for index in world.materials}) == (size, {material})


def test_a_mesh_comes_back_through_a_map_and_a_dataset_with_its_own_look(capsys):
    paints, light = {"Ink": (0.1, 0.2, 0.8), "Rose": (0.9, 0.4, 0.4)}, blocks.Lighting(sky_color=(1, 1, 1))
    blocks.save_map("look.json", blocks.BlockMap.from_grid([[[-1]]], 0.5, paints, light))
    for command in (
        "voxelize mesh.obj -o a.json --size 6 --like look.json",
        "capture a.json -o views --views 10 --size 64x48",
        "fit views -o b.json",
    ):
        assert run_command(capsys, "blocks", *command.split()).returncode == 0
    made, found, dataset = blocks.load_map("a.json"), blocks.load_map("b.json"), blocks.load_dataset("views")
    assert (found.world_scale, found.palette.names, found.lighting) == (0.5, ("Ink", "Rose"), light)
    np.testing.assert_array_equal(found.to_grid(), np.zeros((6, 1, 3)))
    assert (len(dataset), len(dataset.like)) == (10, 0)
    for index, image in enumerate(made.render(dataset.views, dataset.projections, (48, 64))):
        np.testing.assert_array_equal(dataset.image(index), image)
        covered = (image != 255).any(-1)
        assert covered[1:-1, 1:-1].sum() == covered.sum() > 0


def test_a_capture_replaces_only_an_earlier_capture(capsys):
    def capture(folder, views):
        return run_command(capsys, "blocks", "capture", "map.json", "-o", folder, "--views", views, "--size", 8)

    before = contents()
    assert "was not made by" in capture("set", 2).stderr and contents() == before
    assert capture("out", 5).returncode == 0
    files.write_image("out/images/view_003.png", np.ones((2, 2)))
    assert capture("out", 2).returncode == 0
    assert sorted(path.stem for path in Path("out/images").iterdir()) == ["view_000", "view_001", "view_003"]
    before = contents()
    assert capture("out", 5).returncode == 1 and contents() == before


def test_an_interrupted_capture_leaves_no_dataset_and_can_be_repeated():
    def stop(step, done, total):
        if done == 2:
            raise KeyboardInterrupt

    world = blocks.load_map("map.json")
    blocks.capture("out", world, 3, (8, 8))
    with pytest.raises(KeyboardInterrupt):
        blocks.capture("out", world, 4, (8, 8), progress=stop)
    assert not Path("out/metadata.json").exists()
    blocks.capture("out", world, 4, (8, 8))
    assert len(blocks.load_dataset("out")) == 4
    with pytest.raises(ValueError, match="has no blocks"):
        blocks.capture("out", blocks.BlockMap.empty())


@pytest.mark.parametrize(
    ("record", "message"), [({"version": 2}, "anyrast.version must be 1"), ({"version": 1}, "anyrast.map")]
)
def test_a_bad_record_of_the_grid_is_named(record, message):
    file = Path("set/metadata.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"anyrast": record}))
    with pytest.raises(ValueError, match=message):
        blocks.load_dataset("set")


def test_render_from_a_datasets_camera(capsys, pictures):
    result = run_command(capsys, "blocks", "render", "map.json", "-o", "a.png", "--dataset", "set", "--view", 3)
    assert (result.returncode, result.stdout) == (0, "Wrote a.png\n")
    np.testing.assert_array_equal(files.read_image("a.png")[..., :3], pictures[3])


@pytest.mark.parametrize("scale", [0.001, 2, 1000])
def test_render_frames_the_whole_world(capsys, scale):
    blocks.save_map("map.json", blocks.BlockMap.from_grid(np.pad(np.ones((2, 2, 2), int), (9, 1)), scale))
    assert run_command(capsys, "blocks", "render", "map.json", "-o", "a.png", "--size", "80x60").returncode == 0
    covered = (files.read_image("a.png")[..., :3] != (135, 207, 235)).any(-1)
    assert covered.shape == (60, 80)
    assert covered[1:-1, 1:-1].sum() == covered.sum() > 0.3 * covered.size


def test_render_an_empty_map_with_textures(capsys, tmp_path):
    blocks.save_map("empty.json", blocks.BlockMap.empty())
    files.write_image(tmp_path / "tiles" / "dirt.png", np.ones((2, 2, 3)))
    options = "-o", "a.png", "--size", 8, "--samples", 4, "--textures", "tiles"
    assert run_command(capsys, "blocks", "render", "empty.json", *options).returncode == 0
    assert (files.read_image("a.png")[..., :3] == (135, 207, 235)).all()


def test_compare_prints_each_view_and_writes_differences(capsys, pictures):
    rows = run_command(capsys, "blocks", "compare", "map.json", "set").stdout.splitlines()[1:]
    assert [row.split() for row in rows] == [
        [str(view), "0.000000", "inf", "0.0000", "1.000000"] for view in (*range(8), "all")
    ]
    blocks.save_map("empty.json", blocks.BlockMap.empty())
    result = run_command(capsys, "blocks", "compare", "empty.json", "set", "--view", 2, "--differences", "out")
    difference = np.abs(pictures[2].astype(int) - (135, 207, 235))
    assert float(result.stdout.split()[-1]) == pytest.approx(1 - difference.any(-1).mean(), abs=1e-6)
    np.testing.assert_array_equal(files.read_image("out/difference_002.png")[..., :3], difference)


@pytest.mark.parametrize("options", [("--grid", "4x4x4"), ("--like", "map.json")])
def test_fit_writes_the_world(capsys, options):
    result = run_command(capsys, "blocks", "fit", "set", "-o", "found.json", "--rounds", 20, *options)
    assert "[10/20] 14 blocks explain" in result.stdout
    np.testing.assert_array_equal(blocks.load_map("found.json").to_grid(), GRID)


@pytest.mark.parametrize(("scale", "code"), [(2, 0), (3, 1)])
def test_fit_tells_when_its_default_grid_is_not_the_pictures(capsys, monkeypatch, scale, code):
    empty = blocks.BlockMap.from_grid(np.full(GRID.shape, -1), scale)
    monkeypatch.setattr(blocks.BlockMap, "empty", lambda: empty)
    result = run_command(capsys, "blocks", "fit", "set", "-o", "found.json")
    assert (result.returncode, "--world-scale" in result.stderr) == (code, bool(code))


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("voxelize map.json -o a.json", 1, "not a mesh file"),
        ("voxelize mesh.obj -o a.json --up x", 2, "not y or z"),
        ("voxelize mesh.obj -o a.json --materials Gold", 1, "the materials are Air, Grass"),
        ("voxelize mesh.obj -o a.json --size 60000", 1, "choose a smaller size"),
        ("capture map.json -o out --views 1000000", 1, "may have 100,000 views"),
        ("capture map.json -o out --size 16000", 1, "could not be read back"),
        ("capture map.json -o map.json", 1, "not a folder that can be written to"),
        ("render absent.json -o a.png", 1, "absent.json: No such file"),
        ("render set/metadata.json -o a.png", 1, "blocks must be a list"),
        ("render map.json -o a.png --view 1", 2, "needs --dataset"),
        ("render map.json -o a.png --size 99999", 1, "limit"),
        ("compare map.json set --view 8", 2, "views 0 to 7"),
        ("fit set -o map.json/a.json", 1, "not a folder that can be written to"),
        ("fit set -o a.json --grid 4x4", 2, "64x48x64"),
        ("fit set -o a.json --grid 9999x9999x9999", 1, "a dense grid may have"),
    ],
)
def test_mistakes_are_explained(capsys, command, code, message):
    result = run_command(capsys, "blocks", *command.split())
    assert result.returncode == code
    assert message in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "voxelize mesh.obj -o mesh.obj",
        "voxelize mesh.obj -o mesh.mtl",
        "voxelize mesh.obj --like map.json -o map.json",
        "capture linked/metadata.json -o linked",
        "fit set -o set/metadata.json",
        "fit set/metadata.json -o set/images/view_007.png",
        "fit set --like map.json -o map.json",
        "render map.json -o map.png",
        "render map.json --dataset set --view 1 -o set/images/view_000.png",
        "render map.json --textures tiles -o tiles/Dirt.png",
        "compare map.json set --differences linked",
    ],
)
def test_no_input_is_overwritten(capsys, command):
    Path("map.png").symlink_to("map.json")
    files.write_image("tiles/Dirt.png", np.ones((2, 2, 3)))
    Path("linked").mkdir()
    Path("linked/metadata.json").symlink_to("../map.json")
    Path("linked/difference_003.png").symlink_to("../set/images/view_003.png")
    before = contents()
    result = run_command(capsys, "blocks", *command.split())
    assert result.returncode == 1 and "is an input" in result.stderr
    assert contents() == before


def test_differences_replace_only_earlier_differences(capsys, pictures):
    def compare(dataset):
        return run_command(capsys, "blocks", "compare", "map.json", dataset, "--differences", "out").returncode

    blocks.save_dataset("two", pictures[:2], np.eye(4), np.eye(4))
    assert compare("set") == 0
    files.write_image("out/difference_005.png", np.ones((2, 2)))
    assert compare("two") == 0
    before = contents("out")
    assert sorted(before) == [f"difference_00{index}.png" for index in (0, 1, 5)]
    assert compare("set") == 1 and contents("out") == before


def test_no_command_needs_pytorch():
    program = """
import sys
sys.modules["torch"] = None
from anyrast.cli import create_app
for line in (
    "voxelize mesh.obj -o a.json",
    "capture a.json -o out --size 8",
    "render map.json -o a.png --size 8",
    "compare map.json set",
    "fit set -o b.json --like map.json --rounds 1",
):
    create_app()(args=["blocks", *line.split()], standalone_mode=False)
"""
    result = run_python("-c", program)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("Wrote b.json\n")
