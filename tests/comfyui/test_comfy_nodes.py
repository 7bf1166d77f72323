"""The nodes, in a stand-in for ComfyUI."""

import copy
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh

from anyrast import mesh
from support.comfy import Interrupted
from support.processes import contents

SMALL = {"texture_size": 128}
CENTRE, RADIUS = np.array([3.0, -1.0, 2.0]), 2.0


def as_comfy(*models, **fields):
    """ComfyUI's first MESH, with any later fields."""
    vertices, faces = (torch.tensor(np.stack([getattr(it, name) for it in models])) for name in ("vertices", "faces"))
    return SimpleNamespace(vertices=vertices, faces=faces.long(), **fields)


def as_trimesh(model):
    return trimesh.Trimesh(model.vertices.copy(), model.faces.copy(), process=False)


def ball():
    unit = mesh.icosphere(4)
    return mesh.Mesh((unit.vertices * RADIUS + CENTRE).astype(np.float32), unit.faces)


def ramp(*channels):
    """A picture whose channels each change in their own way."""
    down, right = np.mgrid[:32, :32] * 8
    ways = {"down": down, "right": right, "up": 255 - down, "left": 255 - right, "full": np.full_like(down, 255)}
    return np.dstack([ways[name] for name in channels]).astype(np.uint8)


def decorated():
    material = mesh.Material(
        color=(1.0, 0.8, 0.6, 1.0),
        texture=ramp("down", "right", "up", "full"),
        metallic=0.75,
        roughness=0.5,
        metallic_roughness_map=ramp("full", "left", "down"),
        normal_map=ramp("right", "up", "full"),
        occlusion_map=ramp("up", "up", "up"),
        emission=(0.5, 0.25, 0.0),
        emission_map=ramp("left", "down", "right"),
    )
    return replace(mesh.sphere(), materials=(material,))


def loaded(comfy, model, name="model.glb"):
    mesh.save(comfy.input / name, model)
    return comfy.run("LoadMesh", file=name)


def saved(comfy, value, **inputs):
    return mesh.load(comfy.output / comfy.run("SaveMesh", mesh=value, **inputs).path)


def difference(first, second):
    return float((first - second).abs().mean())


def hunyuan_ball(azimuth, elevation, scale, side):
    """The wrappers' views of any ball, from their own cameras and mirrored axes: mask, position, and facing normal."""
    turn, tilt = np.deg2rad([azimuth, elevation])
    back = np.array([-np.cos(tilt) * np.sin(turn), np.cos(tilt) * np.cos(turn), -np.sin(tilt)])
    right = np.array([-np.cos(turn), -np.sin(turn), 0])
    y, x = np.meshgrid(*[np.linspace(-scale / 1.15, scale / 1.15, side)] * 2, indexing="ij")
    z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
    point = x[..., None] * right + y[..., None] * np.cross(right, -back) + z[..., None] * back
    return z, 0.5 - point / 2, 0.5 + np.dstack([-x, -y, z]) / 2


@pytest.mark.parametrize("given", [as_comfy, as_trimesh])
def test_views_follow_the_wrappers_conventions(comfy, given):
    angles, side = [(0, 0), (90, 0), (0, 90), (180, -90), (40, 20)], 48
    config = {
        "selected_camera_azims": [azimuth for azimuth, _ in angles],
        "selected_camera_elevs": [elevation for _, elevation in angles],
        "selected_view_weights": [1],
        "ortho_scale": 1.3,
    }
    inputs = {"mesh": given(ball()), "size": side, "camera_config": config}
    world, facing = comfy.run("RenderViews", **inputs), comfy.run("RenderViews", **inputs, normal_space="camera")
    for index, (azimuth, elevation) in enumerate(angles):
        height, position, normal = hunyuan_ball(azimuth, elevation, 1.3, side)
        inside, outside = height > 0.3, height == 0
        for images, wanted, background in [
            (world.masks, np.ones_like(height), 0),
            (world.position_maps, position, 1),
            (world.normal_maps, position, 1),
            (facing.normal_maps, normal, (128 / 255, 128 / 255, 1)),
        ]:
            assert np.abs(images[index].numpy() - wanted)[inside].max() < 0.005
            assert np.allclose(images[index].numpy()[outside], background)
        depth, covered = world.depth_maps[index].numpy(), world.masks[index].numpy() > 0
        assert (depth[covered].min(), depth.max(), depth[outside].max()) == (0, 1, 0)
        assert np.corrcoef(depth[inside, 0], height[inside])[0, 1] > 0.999


def test_a_one_sided_mesh_that_is_inside_out_gives_the_same_views(comfy):
    inverted = as_trimesh(replace(ball(), faces=ball().faces[:, ::-1]))
    inverted.visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(doubleSided=False))
    first, second = (comfy.run("RenderViews", mesh=it, size=32) for it in (inverted, as_trimesh(ball())))
    assert difference(first.normal_maps, second.normal_maps) + difference(first.depth_maps, second.depth_maps) < 1e-4


def test_a_flat_or_empty_view_has_finite_depth(comfy):
    square = trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    views = comfy.run("RenderViews", mesh=square, size=16)
    assert views.masks[0].any() and not views.masks[1].any()
    assert views.depth_maps.isfinite().all() and not views.depth_maps[1].any()


def test_cameras_suit_the_wrappers_samplers(comfy):
    config = comfy.run("Cameras", azimuths="0, 22.5,90", elevations="0 0 -20", weights="1,1,0.5,").camera_config
    assert repr(config["selected_camera_azims"]) == "[0, 22.5, 90]"
    assert config["selected_view_weights"] == [1, 1, 0.5] and config["camera_distance"] == 1.45
    for wrong in "", "0, front", "nan":
        with pytest.raises(ValueError, match="azimuths is"):
            comfy.run("Cameras", azimuths=wrong)
    with pytest.raises(ValueError, match="2 azimuths, 6 elevations"):
        comfy.run("Cameras", azimuths="0, 90")


@pytest.mark.parametrize("given", [as_comfy, as_trimesh])
def test_bake_gives_every_map(comfy, given):
    raw = given(ball())
    small = comfy.run("Decimate", mesh=raw, faces=300).trimesh
    views = comfy.run("RenderViews", mesh=small, size=128)
    images, metal = views.position_maps, torch.tensor([0.8, 0.2, 0.0]).expand(6, 64, 64, 3)
    baked = comfy.run("Bake", mesh=small, images=images, metallic_roughness=metal, source=raw, occlusion=True, **SMALL)

    assert baked.seen.shape == (1, 128, 128) and baked.seen.mean() > 0.9
    for image in baked.texture, baked.metallic_roughness, baked.normal_map, baked.occlusion:
        assert (image.shape, image.dtype) == ((1, 128, 128, 3), torch.float32)
    assert difference(baked.metallic_roughness[..., 1:], torch.tensor([0.2, 0.8])) < 0.005
    for value in baked.mesh, baked.trimesh:
        assert difference(comfy.run("RenderViews", mesh=value, size=128).colors, images) < 0.005
        assert all(saved(comfy, value).materials[0].maps()[:4])
    # By trimesh's own lookup, each vertex has the colour of its position.
    colors = trimesh.visual.uv_to_color(baked.trimesh.visual.uv, baked.trimesh.visual.material.baseColorTexture)
    wanted = 0.5 + ((baked.trimesh.vertices - CENTRE) / RADIUS)[:, [0, 2, 1]] * [0.5, -0.5, 0.5]
    assert np.abs(colors[:, :3] / 255 - wanted).mean() < 0.02


def test_bake_keeps_uvs_that_the_wrappers_set(comfy):
    model = mesh.torus()
    given = as_trimesh(model)
    given.visual.uv = model.uv * [1, -1] + [0, 1]
    images = comfy.run("RenderViews", mesh=given, size=64).position_maps
    baked = comfy.run("Bake", mesh=given, images=images, **SMALL)
    assert np.allclose(baked.mesh.uvs[0][baked.mesh.faces[0]], model.uv[model.faces], atol=1e-6)
    assert difference(baked.normal_map, torch.tensor([0.5, 0.5, 1])) < 0.005


def test_masks_keep_a_part_of_a_view_out(comfy):
    given, config = as_comfy(ball()), comfy.run("Cameras", azimuths="0", elevations="0", weights="1").camera_config
    image, mask = torch.zeros(1, 64, 64, 3), torch.ones(32, 32)
    image[:, :, 32:], mask[:, 16:] = 1, 0
    baked = comfy.run("Bake", mesh=given, images=image, masks=mask, camera_config=config, **SMALL)
    assert baked.texture.max() < 0.05 and baked.seen.mean() < 0.5


def test_bake_names_what_is_wrong(comfy):
    given = as_comfy(mesh.torus())
    images = comfy.run("RenderViews", mesh=given, size=64).normal_maps
    for inputs, message in [
        ({}, "nothing to bake"),
        ({"images": images[:4]}, "images is a batch of 4, but there are 6 cameras"),
        ({"images": images, "metallic_roughness": images[:1]}, "metallic_roughness is a batch of 1"),
        ({"masks": images[..., 0]}, "go with images"),
        ({"images": images[:, :32]}, "must be square"),
        ({"images": images[[0, 4, 2, 3, 1, 5]]}, "image 2 and image 5 .*switching `check` off"),
        ({"images": images, "mesh": as_comfy(ball(), ball())}, "mesh is a batch of 2"),
        ({"images": images, "mesh": "raw.glb"}, "not str"),
        ({"images": images, "mesh": trimesh.Trimesh()}, "no faces"),
        ({"images": images, "mesh": as_comfy(mesh.Mesh(np.eye(3), np.array([[0, 1, 3]])))}, "names vertex 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            comfy.run("Bake", **{"mesh": given} | SMALL | inputs)


def test_a_padded_batch_comes_out_as_a_list(comfy):
    model = ball()
    batch = as_comfy(model, model, vertex_counts=torch.tensor([len(model.vertices)] * 2))
    batch.faces, batch.face_counts = batch.faces.float(), torch.tensor([len(model.faces), 20])
    assert [len(it.faces) for it in comfy.run("Decimate", mesh=batch, faces=100).trimesh] == [100, 20]
    assert comfy.run("SaveMesh", mesh=batch).path == ["3D/anyrast_00001_.glb", "3D/anyrast_00002_.glb"]


def as_another_packs_copy(value):
    """A MESH that was built anew from ComfyUI's fields."""
    names = "vertices faces uvs normals tangents vertex_colors texture metallic_roughness normal_map emissive"
    names += " occlusion_in_mr unlit material vertex_counts face_counts"
    return SimpleNamespace(**{name: getattr(value, name) for name in names.split()})


@pytest.mark.parametrize(
    "route", [lambda it: it.mesh, lambda it: as_another_packs_copy(it.mesh), lambda it: it.trimesh]
)
def test_a_material_survives_each_type(comfy, route):
    model = decorated()
    result = saved(comfy, route(loaded(comfy, model)))
    (wanted,), (material,) = model.materials, result.materials
    assert np.allclose(result.uv[result.faces], model.uv[model.faces], atol=1e-6)
    for name in "color", "metallic", "roughness", "emission":
        assert np.allclose(getattr(material, name), getattr(wanted, name), atol=0.003), name
    channels = slice(3), slice(1, 3), slice(3), slice(1), slice(3)
    for ours, theirs, used in zip(material.maps(), wanted.maps(), channels, strict=False):
        assert np.array_equal(ours.texture[..., used], theirs.texture[..., used])


@pytest.mark.parametrize("socket", ["mesh", "trimesh"])
def test_alpha_and_vertex_colours_survive(comfy, socket):
    leaf = mesh.Material(texture=ramp("full", "full", "down", "right"), alpha_cutoff=0.25)
    model = replace(mesh.sphere(), materials=(leaf,))
    model = replace(model, colors=np.tile(np.float32([0.5, 0.75, 1, 1]), (len(model.vertices), 1)))
    value, white = getattr(loaded(comfy, model), socket), torch.ones(1, 32, 32, 3)
    result = saved(comfy, value, texture=white)
    assert result.materials[0].alpha_cutoff == 0.25
    assert np.array_equal(result.materials[0].texture, ramp("full", "full", "full", "right"))
    assert np.allclose(result.colors, [0.5, 0.75, 1, 1], atol=0.005)


def test_a_field_that_another_node_sets_counts(comfy):
    original = loaded(comfy, decorated()).mesh
    changed = copy.copy(original)
    changed.texture, changed.vertices = torch.zeros(1, 4, 4, 3), original.vertices * 2
    result = saved(comfy, changed)
    assert not result.materials[0].texture[..., :3].any() and result.vertices.max() == pytest.approx(2)
    assert original.texture.any()


def test_trimeshs_placeholders_are_no_material(comfy):
    model = mesh.torus()
    given = as_trimesh(model)
    given.visual = trimesh.visual.TextureVisuals(model.uv)
    assert comfy.run("Unwrap", mesh=trimesh.Scene(given), **SMALL).mesh.texture is None


@pytest.mark.parametrize(("kind", "inputs"), [("Decimate", {"faces": 600}), ("Unwrap", {})])
def test_new_uvs_keep_the_look(comfy, kind, inputs):
    before = loaded(comfy, decorated()).trimesh
    after = comfy.run(kind, mesh=before, texture_size=256, **inputs).trimesh
    first, second = (comfy.run("RenderViews", mesh=it, size=192) for it in (before, after))
    both = (first.masks * second.masks) > 0  # Decimating moves the outline.
    assert difference(first.colors[both], second.colors[both]) < 0.01


def test_several_materials_load_as_one(comfy):
    matte = mesh.Material(color=(1.0, 0.0, 0.0, 1.0), roughness=1.0)
    shiny = mesh.Material(color=(0.0, 0.0, 1.0, 1.0), metallic=1.0, roughness=0.2)
    parts = (replace(mesh.cube().moved([x, 0, 0]), materials=(it,)) for x, it in ((-2, matte), (2, shiny)))
    result = loaded(comfy, mesh.join(list(parts))).trimesh
    material, uv = result.visual.material, result.visual.uv[result.faces].mean(1)
    on_right = (result.triangles_center[:, :1] > 0).astype(int)
    colors, finish = (
        trimesh.visual.uv_to_color(uv, it)[:, :3]
        for it in (material.baseColorTexture, material.metallicRoughnessTexture)
    )
    assert np.array_equal(colors, np.where(on_right, [0, 0, 255], [255, 0, 0]))
    factors = material.roughnessFactor, material.metallicFactor
    assert np.allclose(finish[:, 1:] / 255 * factors, np.where(on_right, [0.2, 1], [1, 0]), atol=0.005)


def test_a_transform_that_all_maps_share_moves_into_the_uvs(comfy):
    transform = np.float32([[3, 0, 0.25], [0, 2, 0]])
    model = replace(mesh.cube(), materials=(mesh.Material(texture=ramp(*["down"] * 4), uv_transform=transform),))
    result = loaded(comfy, model).mesh
    assert np.allclose(result.uvs[0][result.faces[0]], model.uv[model.faces] * [3, 2] + [0.25, 0])
    assert result.texture.shape == (1, 32, 32, 3) and saved(comfy, result).materials[0].uv_transform is None


def test_load_keeps_to_the_input_folder_and_sees_changes(comfy):
    node = comfy.nodes["AnyrastLoadMesh"]
    mesh.save(comfy.input / "3d" / "é" / "a.obj", decorated())
    mesh.save(comfy.output / "b.glb", mesh.cube())
    assert node.INPUT_TYPES()["required"]["file"][0][:-1] == ["3d/é/a.obj"]
    for name in "../output/b.glb", str(comfy.output / "b.glb"):
        with pytest.raises(ValueError, match="not one of the meshes"):
            comfy.run("LoadMesh", file=name)
    before = node.IS_CHANGED("3d/é/a.obj")
    assert node.IS_CHANGED("3d/é/a.obj") == before
    next(comfy.input.rglob("*.png")).write_bytes(b"")
    assert node.IS_CHANGED("3d/é/a.obj") != before


def every_step(comfy, value):
    images = comfy.run("RenderViews", mesh=value, size=64).position_maps
    return [
        ("Decimate", {"mesh": value, "faces": 200, **SMALL}),
        ("Decimate", {"mesh": value, "faces": 10**6}),
        ("Unwrap", {"mesh": value, **SMALL}),
        ("RenderViews", {"mesh": value, "size": 32, "lit": True}),
        ("Bake", {"mesh": value, "source": value, "images": images, "metallic_roughness": images, **SMALL}),
        ("SaveMesh", {"mesh": value, "texture": images[:1]}),
    ]


def state(value):
    if isinstance(value, trimesh.Trimesh):
        return value.export(file_type="glb")
    if isinstance(value, torch.Tensor):
        return value.numpy().tobytes()
    if hasattr(value, "vertices"):
        return [state(it) for it in vars(as_another_packs_copy(value)).values()]
    return pickle.dumps(value)


@pytest.mark.parametrize("socket", ["mesh", "trimesh"])
def test_inputs_stay_as_they_are_even_if_outputs_are_changed(comfy, socket):
    for kind, inputs in every_step(comfy, getattr(loaded(comfy, decorated()), socket)):
        before = list(map(state, inputs.values()))
        outputs = comfy.run(kind, **inputs)
        if hasattr(outputs, "trimesh"):
            outputs.trimesh.vertices *= 2
            outputs.trimesh.faces[:] = 0
            outputs.trimesh.visual.uv[:] = 0
            outputs.mesh.vertices.numpy()[:] = 0
        assert list(map(state, inputs.values())) == before, kind


def test_each_node_shows_progress_and_stops_when_cancelled(comfy):
    for kind, inputs in every_step(comfy, loaded(comfy, decorated()).mesh):
        comfy.bars, comfy.cancel_after = [], None
        comfy.run(kind, **inputs)
        if not comfy.bars:
            assert inputs.get("faces") == 10**6
            continue
        assert all(0 <= value <= total for value, total in comfy.bars)
        files, comfy.cancel_after, comfy.bars = contents(comfy.output), len(comfy.bars) // 2, []
        with pytest.raises(Interrupted):
            comfy.run(kind, **inputs)
        assert len(comfy.bars) == comfy.cancel_after and contents(comfy.output) == files


def test_save_stays_in_the_output_folder(comfy, tmp_path):
    (comfy.output / "link").symlink_to(comfy.input)
    for prefix in "../a", "b/../../a", str(tmp_path / "new" / "a"), "link/a", "link/new/a", "../output2/a", "../..":
        with pytest.raises(ValueError, match="leads out of"):
            comfy.run("SaveMesh", mesh=as_comfy(mesh.cube()), filename_prefix=prefix)
    with pytest.raises(ValueError, match="file_format"):
        comfy.run("SaveMesh", mesh=as_comfy(mesh.cube()), file_format="glb/../../a.glb")
    assert {path.name for path in tmp_path.rglob("*")} == {"input", "output", "link"}
    for prefix in "", "..", "a/", "a/../b c", "猫/é", str(comfy.output / "d" / "e"):
        path = comfy.run("SaveMesh", mesh=as_comfy(mesh.cube()), filename_prefix=prefix).path
        assert path in contents(comfy.output)


def test_save_overwrites_nothing(comfy):
    value = loaded(comfy, decorated()).mesh
    first = comfy.run("SaveMesh", mesh=value, filename_prefix="a b", file_format="obj").path
    (comfy.output / first).unlink()  # Its maps stay.
    (comfy.output / "a b_00002_.obj").write_text("mine")
    (comfy.output / "a b_00003_.obj").symlink_to(comfy.input / "missing.obj")
    before = contents(comfy.output)
    path = comfy.run("SaveMesh", mesh=value, filename_prefix="a b", file_format="obj").path
    after = contents(comfy.output)
    assert path == "a b_00004_.obj" and before.items() < after.items()
    assert all("00004" in name for name in after.keys() - before.keys())
    (material,) = mesh.load(comfy.output / path).materials
    assert np.array_equal(material.texture[..., 0], ramp("down")[..., 0])
