import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from anyrast import bake, files, mesh
from anyrast.mesh import Material
from support import atlases
from support import awkward_meshes as awkward
from support.processes import contents, run_command


@pytest.fixture
def unwrap(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANYRAST_BACKEND", "cpu")
    return lambda *arguments: run_command(capsys, "unwrap", *arguments)


def write_obj(name, shape):
    rows = shape.vertices if shape.colors is None else np.c_[shape.vertices, shape.colors[:, :3]]
    lines = ["v " + " ".join(map(repr, row)) for row in rows.tolist()]
    Path(name).write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in shape.faces + 1]))


def color_at(points):
    """Each point of the unit square has its own."""
    return np.c_[points[:, :2], 1 - points[:, 0], np.ones(len(points))].astype(np.float32)


def picture(side):
    y, x = (np.mgrid[:side, :side].reshape(2, -1) + 0.5) / side
    return files.to_uint8(color_at(np.c_[x, y]).reshape(side, side, 4))


def textured_sheet(**material):
    shape = awkward.plane(800)
    return replace(shape, uv=shape.vertices[:, :2].copy(), materials=(Material(**material),))


def check_colors(shape, texture):
    column, row = (shape.uv[shape.faces].mean(1) * len(texture)).astype(int).T
    wanted = color_at(shape.vertices[shape.faces].mean(1))
    np.testing.assert_allclose(texture[row, column, :3] / 255, wanted[:, :3], atol=0.03)


@pytest.mark.parametrize("output", ["out.glb", "out.obj"])
@pytest.mark.parametrize(("make", "tolerance"), [(awkward.dirty, 0), (awkward.far_away, 1e-7)])
def test_faces_and_coordinates_stay(unwrap, make, tolerance, output):
    shape = make(600)
    write_obj("in.obj", shape)
    run = unwrap("in.obj", "-o", output)
    assert (run.returncode, run.stderr.split()) == (0, ["reading", "unwrapping", "writing"])
    result = mesh.load(output)
    np.testing.assert_allclose(result.vertices[result.faces], shape.vertices[shape.faces], rtol=0, atol=tolerance)
    assert atlases.deepest_overlap(result.uv[result.faces]) < 2e-6
    assert abs(atlases.signed_areas(result.uv[result.faces])).sum() > 0.5
    assert unwrap("in.obj", "-o", output).returncode == 0


def test_decimating_keeps_a_plain_material(unwrap):
    bake.save("in.glb", replace(awkward.ring(2000), materials=(Material((1, 0.5, 0, 1)),)))
    assert "300 faces" in unwrap("in.glb", "--faces", 300, "-o", "out.glb").stdout
    result = mesh.load("out.glb")
    assert (len(result.faces), result.materials[0].texture) == (300, None)
    assert result.materials[0].color == pytest.approx((1, 0.5, 0, 1), abs=1e-3)


@pytest.mark.parametrize("options", [(), ("--faces", 100)])
def test_textures_are_drawn_again(unwrap, options):
    bake.save("in.glb", textured_sheet(texture=picture(64), emission=(1, 1, 1), emission_map=picture(64)))
    assert "drawn again" in unwrap("in.glb", "--size", 128, "-o", "out.glb", *options).stdout
    result = mesh.load("out.glb")
    check_colors(result, result.materials[0].texture)
    check_colors(result, result.materials[0].emission_map.texture)


def test_the_size_follows_a_large_texture(unwrap):
    bake.save("in.glb", textured_sheet(texture=np.full((2, 2100, 4), 255, np.uint8)))
    unwrap("in.glb", "-o", "out.glb")
    assert mesh.load("out.glb").materials[0].texture.shape == (2100, 2100, 4)


def test_vertex_colours_stay_or_become_a_texture(unwrap):
    shape = awkward.plane(800)
    write_obj("in.obj", replace(shape, colors=color_at(shape.vertices)))
    unwrap("in.obj", "-o", "same.glb")
    unwrap("in.obj", "--faces", 50, "--size", 128, "-o", "fewer.glb")
    same, fewer = mesh.load("same.glb"), mesh.load("fewer.glb")
    np.testing.assert_allclose(same.colors, color_at(same.vertices), atol=1e-3)
    check_colors(fewer, fewer.materials[0].texture)


def test_the_function_leaves_no_texture_on_uvs_that_it_was_not_for():
    maps = {"texture": picture(4), "normal_map": picture(4), "emission_map": picture(4)}
    (material,) = bake.unwrap(textured_sheet(color=(1, 0, 0, 1), emission=(1, 1, 1), roughness=0.2, **maps)).materials
    assert (material.color, material.emission, material.roughness) == ((1, 0, 0, 1), (0, 0, 0), 0.2)
    assert not any(material.maps())


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("in.obj", "in.obj", "is an input"),
        ("in.obj", "link.obj", "is an input"),
        ("in.obj", "mine.obj", "mine_baked.mtl was not made by"),
        ("in.obj", "out.fbx", "must end in .glb or .obj"),
        ("flat.obj", "out.glb", "no face with an area"),
        ("missing.obj", "out.glb", "missing.obj"),
    ],
)
def test_a_refusal_writes_nothing(unwrap, source, output, message):
    write_obj("in.obj", awkward.plane(8))
    write_obj("flat.obj", awkward.mesh_of(np.zeros((3, 3)), [0, 1, 2]))
    os.link("in.obj", "link.obj")
    Path("mine_baked.mtl").write_text("newmtl mine")
    before = contents()
    run = unwrap(source, "-o", output)
    assert (run.returncode, contents()) == (1, before)
    assert message in run.stderr
