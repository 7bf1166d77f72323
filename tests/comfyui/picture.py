"""Draws the example workflow's results side by side: `PYTHONPATH=python:tests python tests/comfyui/picture.py FILE`."""

import sys
import tempfile

import torch

from anyrast import files
from support.comfy import ComfyUI

with tempfile.TemporaryDirectory() as folder:
    results = ComfyUI(folder).run_example(size=1024, texture_size=1024)
views, baked, shown = results["Views to paint"], results["AnyrastBake"], results["Views of the result"]
batches = views.normal_maps, views.position_maps, views.depth_maps, baked.texture, baked.normal_map, shown.colors
files.write_image(sys.argv[1], torch.cat([images[0] for images in batches], 1))
