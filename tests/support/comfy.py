"""A stand-in for the three modules of ComfyUI that the node pack imports, and for its way of running a graph."""

import functools
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import torch

PACK = Path(__file__).parents[2] / "comfyui"
EXAMPLE = PACK / "example_workflows" / "Texture a mesh.json"


class Interrupted(Exception):
    pass


class ComfyUI:
    """With its input and output folders in `folder`. `bars` lists each (value, total) that a progress bar showed."""

    def __init__(self, folder):
        self.input, self.output = Path(folder, "input"), Path(folder, "output")
        self.input.mkdir()
        self.output.mkdir()
        self.bars, self.cancel_after = [], None
        bar = SimpleNamespace(update_absolute=lambda value, total: self.bars.append((value, total)))
        comfy = SimpleNamespace(
            utils=SimpleNamespace(ProgressBar=lambda total: bar),
            model_management=SimpleNamespace(throw_exception_if_processing_interrupted=self._throw_if_cancelled),
        )
        folder_paths = SimpleNamespace(
            get_input_directory=lambda: str(self.input),
            get_output_directory=lambda: str(self.output),
            get_save_image_path=self._save_path,
        )
        self.nodes = self._load(
            {"comfy": comfy, "folder_paths": folder_paths} | {f"comfy.{name}": it for name, it in vars(comfy).items()}
        )

    def _throw_if_cancelled(self):
        if self.cancel_after is not None and len(self.bars) >= self.cancel_after:
            raise Interrupted

    @staticmethod
    def _save_path(prefix, output):
        """ComfyUI's at its least helpful: it checks nothing, and always proposes number 1."""
        subfolder, name = os.path.split(os.path.normpath(prefix))
        Path(output, subfolder).mkdir(parents=True, exist_ok=True)
        return str(Path(output, subfolder)), name, 1, subfolder, prefix

    @staticmethod
    def _load(modules):
        """ComfyUI names a pack's module after its path."""
        name = str(PACK).replace(".", "_x_")
        spec = importlib.util.spec_from_file_location(name, PACK / "__init__.py")
        pack = importlib.util.module_from_spec(spec)
        sys.modules.update(modules | {name: pack})
        try:
            spec.loader.exec_module(pack)
        finally:
            for loaded in [it for it in sys.modules if it in modules or it.partition(".")[0] == name]:
                del sys.modules[loaded]
        return pack.NODE_CLASS_MAPPINGS

    def widgets(self, kind):
        """The node's widgets in their order, with their defaults."""
        sockets = (item for group in self.nodes[kind].INPUT_TYPES().values() for item in group.items())
        return {
            name: spec[0][0] if isinstance(spec[0], list) else spec[1]["default"]
            for name, spec in sockets
            if isinstance(spec[0], list) or "default" in dict(*spec[1:])
        }

    def run(self, kind, **inputs):
        """The outputs by name. A list of one stands for its item, as it does in a graph."""
        node = self.nodes[f"Anyrast{kind}"]
        with torch.inference_mode():
            values = getattr(node(), node.FUNCTION)(**self.widgets(f"Anyrast{kind}") | inputs)
        values = values["result"] if isinstance(values, dict) else values
        lists = getattr(node, "OUTPUT_IS_LIST", [False] * len(node.RETURN_TYPES))
        items = (it[0] if is_list and len(it) == 1 else it for it, is_list in zip(values, lists, strict=True))
        return SimpleNamespace(**dict(zip(node.RETURN_NAMES, items, strict=True)))

    def run_example(self, **changes):
        """The outputs of the pack's nodes in the example workflow, by title. `changes` replace widgets' values."""
        workflow = json.loads(EXAMPLE.read_text(encoding="utf-8"))
        nodes = {node["id"]: node for node in workflow["nodes"] if node["type"] in self.nodes}
        origins = {link[0]: link[1:3] for link in workflow["links"]}

        @functools.cache
        def outputs_of(number):
            node = nodes[number]
            values = zip(self.widgets(node["type"]), node["widgets_values"], strict=True)
            inputs = {name: changes.get(name, value) for name, value in values}
            for socket in node["inputs"]:
                if socket["link"] is not None:
                    origin, slot = origins[socket["link"]]
                    inputs[socket["name"]] = list(vars(outputs_of(origin)).values())[slot]
            return self.run(node["type"].removeprefix("Anyrast"), **inputs)

        return {node.get("title", node["type"]): outputs_of(number) for number, node in nodes.items()}
