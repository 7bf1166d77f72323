"""The folder as ComfyUI finds it: its start-up script, its declarations and its example."""

import inspect
import json

import numpy as np
import pytest

from anyrast import mesh
from support.comfy import EXAMPLE, PACK
from support.processes import run_python


def test_the_start_up_script_serves_the_drop_ins_and_leaves_pytorch_unloaded():
    program = f"""
import runpy, sys
runpy.run_path({str(PACK / "prestartup_script.py")!r})
assert "torch" not in sys.modules
import custom_rasterizer, mesh_inpaint_processor, nvdiffrast.torch
print(custom_rasterizer.__name__, mesh_inpaint_processor.__name__, nvdiffrast.torch.__name__)
"""
    done = run_python("-c", program)
    assert [name.split(".")[:2] for name in done.stdout.split()] == [["anyrast", "compat"]] * 3, done.stderr


def test_without_the_library_the_pack_says_how_to_install_it():
    done = run_python("-I", "-S", PACK / "__init__.py")
    assert "pip install PATH" in done.stderr


def test_pip_is_not_sent_to_look_for_anyrast():
    lines = (PACK / "requirements.txt").read_text().splitlines()
    assert not any(line.lower().startswith("anyrast") for line in lines)


def test_each_node_takes_what_it_declares(comfy):
    for node in comfy.nodes.values():
        declared, signature = node.INPUT_TYPES(), inspect.signature(getattr(node(), node.FUNCTION))
        signature.bind(**declared["required"])
        signature.bind(**declared["required"], **declared.get("optional", {}))
        assert len(node.RETURN_NAMES) == len(node.RETURN_TYPES)


def test_the_example_has_the_nodes_sockets(comfy):
    ours = [node for node in json.loads(EXAMPLE.read_text())["nodes"] if node["type"].startswith("Anyrast")]
    assert {node["type"] for node in ours} == set(comfy.nodes)
    for node in ours:
        kind = comfy.nodes[node["type"]]
        declared = {name: spec[0] for group in kind.INPUT_TYPES().values() for name, spec in group.items()}
        assert all(declared[it["name"]] == it["type"] for it in node["inputs"] if "widget" not in it)
        assert tuple(it["type"] for it in node["outputs"]) == kind.RETURN_TYPES


def test_the_example_paints_each_point_with_its_position(comfy):
    results = comfy.run_example(faces=3000, size=128, texture_size=256, lit=False)
    painted, shown = results["Views to paint"], results["Views of the result"]
    assert (shown.colors - painted.position_maps)[painted.masks > 0].abs().mean() < 0.01
    saved = mesh.load(comfy.output / results["AnyrastSaveMesh"].path)
    assert len(saved.faces) == pytest.approx(3000, abs=1)
    assert np.ptp(saved.materials[0].maps()[2].texture[..., 0]) > 100
