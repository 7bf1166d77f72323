#!/usr/bin/env python3
"""Processor seconds of the ComfyUI nodes, and of the Hunyuan3D wrappers' nodes for the same steps.

    python -m anyrast run bench/comfy_nodes.py COMFYUI ASSET [--save FOLDER]

Use ComfyUI's Python. COMFYUI is its folder, with the packs in `custom_nodes`; a wrapper that is not there is left out.
ASSET is a folder that `asset.py make` wrote. The wrappers run on anyrast's drop-ins, with the same mesh and UVs.
"""

import argparse
import asyncio
import os
import runpy
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

FACES, VIEW_SIZE, TEXTURE_SIZE = 40000, 1024, 2048


class Graph:
    def __init__(self, comfyui: Path, asset: Path, output: Path) -> None:
        sys.path.insert(0, str(comfyui))
        import comfy.cli_args
        import folder_paths

        comfy.cli_args.args.cpu = True
        folder_paths.set_input_directory(str(asset))
        folder_paths.set_output_directory(str(output))
        for script in comfyui.glob("custom_nodes/*/prestartup_script.py"):
            runpy.run_path(str(script))
        import nodes

        asyncio.run(nodes.init_external_custom_nodes())
        self.nodes = nodes.NODE_CLASS_MAPPINGS

    def run(self, kind: str, note: str = "", **inputs: Any) -> Any:
        """With the node's defaults for what `inputs` leave out."""
        node = self.nodes[kind]
        for name, (kinds, *options) in node.INPUT_TYPES()["required"].items():
            inputs.setdefault(name, kinds[0] if isinstance(kinds, list) else dict(*options).get("default"))
        start, clock = time.process_time(), time.perf_counter()
        with torch.inference_mode():
            outputs = getattr(node(), node.FUNCTION)(**inputs)
        print(f"{kind} {note}: {time.process_time() - start:.2f} s, {time.perf_counter() - clock:.2f} s on the clock")
        return outputs


def kijai(graph: Graph, mesh: Any, views: torch.Tensor) -> None:
    sizes: dict[str, Any] = {"render_size": VIEW_SIZE, "texture_size": TEXTURE_SIZE}
    renderer = graph.run("Hy3DRenderMultiView", trimesh=mesh, **sizes)[2]
    graph.run("Hy3DRenderMultiViewDepth", trimesh=mesh, **sizes)
    texture, mask, _ = graph.run("Hy3DBakeFromMultiview", images=views, renderer=renderer)
    texture, mask, _ = graph.run("Hy3DMeshVerticeInpaintTexture", texture=texture, mask=mask, renderer=renderer)
    (texture,) = graph.run("CV2InpaintTexture", texture=texture, mask=mask)
    (textured,) = graph.run("Hy3DApplyTexture", texture=texture, renderer=renderer)
    graph.run("Hy3DExportMesh", trimesh=textured, filename_prefix="kijai")


def visualbruno(graph: Graph, mesh: Any, views: torch.Tensor) -> None:
    (config,) = graph.run("Hy3D21CameraConfig", ortho_scale=1.2)
    given = {"camera_config": config, "albedo": views, "mr": views}
    pipeline = graph.run("Hy3D21UseMultiViews", trimesh=mesh, texture_size=TEXTURE_SIZE, **given)[0]
    baked = graph.run("Hy3DBakeMultiViews", pipeline=pipeline, **given)
    maps = dict(zip(("pipeline", "albedo", "albedo_mask", "mr", "mr_mask"), baked, strict=False))
    graph.run("Hy3DInPaint", output_mesh_name="anyrast_bench", **maps)  # It writes into COMFYUI/output.


def measure(graph: Graph, views: torch.Tensor) -> None:
    (raw,), _ = graph.run("AnyrastLoadMesh", file="raw.glb")
    (small,), _ = graph.run("AnyrastDecimate", mesh=raw, faces=FACES)
    (mapped,), (for_wrappers,) = graph.run("AnyrastUnwrap", mesh=small, texture_size=TEXTURE_SIZE)
    graph.run("AnyrastRenderViews", mesh=mapped, size=VIEW_SIZE)
    given = {"mesh": mapped, "images": views, "texture_size": TEXTURE_SIZE}
    bakes = {
        "colour": {},
        "pbr": {"metallic_roughness": views},
        "pbr_and_normal": {"metallic_roughness": views, "source": raw},
    }
    for name, more in bakes.items():
        baked = graph.run("AnyrastBake", name, **given, **more)[0]
        graph.run("AnyrastSaveMesh", name, mesh=baked, filename_prefix=name)
    if "Hy3DBakeFromMultiview" in graph.nodes:
        kijai(graph, for_wrappers, views)
    if "Hy3DBakeMultiViews" in graph.nodes:
        visualbruno(graph, for_wrappers, views)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comfyui", type=Path)
    parser.add_argument("asset", type=Path)
    parser.add_argument("--save", type=Path, help="a new folder for the results, which `asset.py score` takes")
    options = parser.parse_args()
    paths = sorted(options.asset.glob("both/*.png"))
    # The wrappers' workflows enlarge the views before they bake them.
    views = [Image.open(path).resize((VIEW_SIZE, VIEW_SIZE), Image.Resampling.LANCZOS) for path in paths]
    with tempfile.TemporaryDirectory() as output:
        graph = Graph(options.comfyui.resolve(), options.asset.resolve(), Path(output))
        start = Path.cwd()
        os.chdir(output)  # One of the wrappers leaves files in the current folder.
        try:
            measure(graph, torch.from_numpy(np.array(views)) / 255)
        finally:
            os.chdir(start)
        if options.save:
            shutil.copytree(output, options.save)


if __name__ == "__main__":
    main()
