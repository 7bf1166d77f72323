"""A sphere of one material, drawn by `anyrast.render` and integrated in float64."""

from dataclasses import replace

import numpy as np

import anyrast
from anyrast import camera, mesh
from support import lighting

SPHERE = mesh.icosphere(3)
SPHERE = replace(SPHERE, normals=SPHERE.vertices)
PROJECTION = camera.orthographic(2.0)
# In sRGB, as materials take it, and in linear light.
COPPER = (0.95, 0.8, 0.58, 1)
LINEAR_COPPER = ((np.array(COPPER[:3]) + 0.055) / 1.055) ** 2.4


def draw(light, view, side=16, *, color=COPPER, conserve_energy=True, **material):
    """The linear colours [points, 3] of the pixels that the sphere covers, and their normals and directions to the eye.

    Those are in the light's frame.
    """
    model = replace(SPHERE, materials=(mesh.Material(color, **material),))
    in_camera = getattr(light[0] if isinstance(light, list) else light, "follows_camera", False)
    name = "camera_normal" if in_camera else "normal"
    options = {"light": light, "samples": 1, "linear": True, "conserve_energy": conserve_energy}
    images = anyrast.render(model, view, PROJECTION, (side, side), outputs=("color", name), **options)
    covered = images.color[0, ..., 3] > 0
    normals = lighting.unit(np.float64(getattr(images, name)[0][covered]))
    to_eye = [0.0, 0, 1] if in_camera else np.float64(view)[2, :3]
    return images.color[0][covered][:, :3], normals, np.broadcast_to(to_eye, normals.shape)


def compare(environment, picture, view, roughnesses, metallics, side=16, samples=256):
    """What is drawn, and the integral, each [conserve_energy, roughness, metallic, points, 3]."""
    _, normals, to_eyes = draw(environment, view, side)
    integrals = [lighting.integrate(picture, normals, to_eyes, roughness, samples) for roughness in roughnesses]
    found, expected = np.zeros((2, 2, len(roughnesses), len(metallics), len(normals), 3))
    for index in np.ndindex(found.shape[:3]):
        conserves, (lit, white), metallic = index[0] == 1, integrals[index[1]], metallics[index[2]]
        material = {"roughness": roughnesses[index[1]], "metallic": metallic}
        found[index] = draw(environment, view, side, conserve_energy=conserves, **material)[0]
        expected[index] = lighting.reflected(lit, LINEAR_COPPER, metallic, white if conserves else None)
    return found, expected
