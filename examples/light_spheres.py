"""Draws spheres from smooth to rough, in plastic, gold and steel.

python examples/light_spheres.py spheres.webp [ENVIRONMENT.hdr]
"""

import sys
from dataclasses import replace

import numpy as np

import anyrast
from anyrast import camera, files, light, mesh

sky = light.Environment(sys.argv[2]) if len(sys.argv) > 2 else light.STUDIO
sphere, view, projection = mesh.sphere(), camera.orbit(0, 0, 8), camera.perspective(16)


def picture(color: tuple[float, ...], metallic: float, roughness: float) -> np.ndarray:
    model = replace(sphere, materials=(mesh.Material((*color, 1), metallic=metallic, roughness=roughness),))
    return anyrast.render(model, view, projection, (100, 100), light=sky, samples=9, straight_alpha=True).color[0]


materials = [((0.7, 0.15, 0.12), 0), ((1, 0.88, 0.6), 1), ((0.8, 0.8, 0.8), 1)]
rows = [np.hstack([picture(*material, roughness) for roughness in np.linspace(0, 1, 6)]) for material in materials]
files.write_image(sys.argv[1], np.vstack(rows))
