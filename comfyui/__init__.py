"""anyrast's nodes for ComfyUI. See docs/comfyui.md."""

import importlib.util
import sys

if importlib.util.find_spec("anyrast") is None:
    raise ImportError(
        f'These nodes need the anyrast library in ComfyUI\'s Python: "{sys.executable}" -m pip install PATH, '
        "where PATH is anyrast's source folder or its wheel. It is not on PyPI."
    )

from .nodes import NODES

NODE_CLASS_MAPPINGS = {f"Anyrast{node.__name__}": node for node in NODES}
NODE_DISPLAY_NAME_MAPPINGS = {name: f"{node.TITLE} (anyrast)" for name, node in NODE_CLASS_MAPPINGS.items()}

__all__ = ["NODE_CLASS_MAPPINGS", "NODE_DISPLAY_NAME_MAPPINGS"]
