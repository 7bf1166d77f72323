"""A plain float64 version of `anyrast.render` under one directional light, for one camera and one sample a pixel."""

import math

import torch
from torch.nn.functional import normalize

from support import reference
from support.reference import double

BOUNDARY = "wrap"


def decoded(color):
    rgb = color[..., :3]
    linear = torch.where(rgb > 0.04045, ((rgb.clamp(min=0.04) + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return torch.cat([linear, color[..., 3:]], -1)


def encoded(light):
    return torch.where(light > 0.0031308, 1.055 * light.clamp(min=0.003) ** (1 / 2.4) - 0.055, light * 12.92)


def dot(a, b):
    return (a * b).sum(-1, keepdim=True)


def exact(value):
    return value if isinstance(value, torch.Tensor) else double(value)


def appendix_b(normal, to_eye, to_light, base, metallic, roughness):
    """glTF's BRDF times the cosine."""
    alpha, half = roughness**2, normalize(to_eye + to_light, dim=-1)
    eye, light = dot(normal, to_eye).clamp(min=1e-4), dot(normal, to_light).clamp(min=0)
    distribution = alpha**2 / (math.pi * (dot(normal, half) ** 2 * (alpha**2 - 1) + 1) ** 2)
    of_eye, of_light = (torch.sqrt(alpha**2 + (1 - alpha**2) * cosine**2) for cosine in (eye, light))
    specular = distribution / (2 * (light * of_eye + eye * of_light))
    schlick = (1 - dot(to_eye, half).abs()) ** 5
    fresnel = 0.04 + 0.96 * schlick
    dielectric = (1 - fresnel) * base / math.pi + fresnel * specular
    return light * torch.lerp(dielectric, (base + (1 - base) * schlick) * specular, metallic)


def clip_positions(model, view, projection):
    vertices = exact(model.vertices)
    return torch.cat([vertices, torch.ones(len(vertices), 1)], 1) @ (exact(projection) @ exact(view)).T


def images(model, view, projection, triangle, lamp=None, mips=True):
    """Each image of the given triangles, and "linear", the colour in linear light with straight alpha."""
    view, projection, faces = exact(view), exact(projection), torch.as_tensor(model.faces).long()
    triangle = torch.as_tensor(triangle).long()
    covered = (triangle >= 0)[..., None]
    # The background is shaded as the first face, and then dropped: zeros would give NaN for gradients.
    triangle = triangle.clamp(min=0)
    weights, _, slopes = reference.fragments(clip_positions(model, view, projection), faces, triangle)

    def blended(values):
        return reference.interpolate(exact(values), faces, triangle, weights, slopes)

    def looked_up(found, plain, is_color=False):
        if found is None:
            return double(plain).expand(*triangle.shape, -1)
        levels = reference.pyramid(exact(found.texture))
        filter = "linear-mipmap-linear" if mips else "linear"
        texel = reference.texture(levels, *blended(model.uv2 if found.uv_set else model.uv), None, filter, BOUNDARY)
        texel = torch.cat([texel, torch.ones(*triangle.shape, 1)], -1)[..., :4]
        return decoded(texel) if is_color else texel

    position = blended(model.vertices)[0]
    eye = torch.linalg.solve(projection @ view, double([0, 0, -1, 0]))
    to_eye = normalize(eye[:3] - eye[3] * position, dim=-1)
    first, second, third = exact(model.vertices)[faces[triangle]].unbind(-2)
    side = dot(torch.linalg.cross(second - first, third - first), to_eye).sign()
    numbers = torch.zeros(len(faces), dtype=torch.long) if model.face_materials is None else model.face_materials
    total = {}
    for number, material in enumerate(model.materials):
        base_map, metal_map, normal_map, _, emission_map, _, _ = material.maps()
        base = decoded(exact(material.color)) * looked_up(base_map, [1] * 4, True)
        base = base if model.colors is None else base * blended(decoded(exact(model.colors)))[0]
        _, roughness, metallic, _ = looked_up(metal_map, [1] * 4).split(1, -1)
        metallic, roughness = metallic * material.metallic, roughness * material.roughness
        normal = blended(model.normals)[0]
        if normal_map is not None:
            x, y, z, _ = (2 * looked_up(normal_map, None) - 1).split(1, -1)
            tangent, sign = blended(model.tangents)[0].split(3, -1)
            bitangent = sign.sign() * torch.linalg.cross(normal, tangent)
            normal = material.normal_scale * (x * tangent + y * bitangent) + z * normal
        normal = normalize(normal * side, dim=-1)
        camera_normal = normalize(normal @ torch.linalg.inv(view[:3, :3]), dim=-1)
        rgb = base[..., :3]
        if lamp is not None and not material.unlit:
            seen = (
                (camera_normal, normalize(to_eye @ view[:3, :3].T, dim=-1)) if lamp.follows_camera else (normal, to_eye)
            )
            brdf = appendix_b(*seen, normalize(exact(lamp.direction), dim=0), rgb, metallic, roughness)
            rgb = brdf * exact(lamp.color) * math.pi
            rgb = rgb + exact(material.emission) * looked_up(emission_map, [1] * 4, True)[..., :3]
        own = {
            "color": torch.cat([encoded(rgb), covered.double()], -1),
            "linear": torch.cat([rgb, base[..., 3:]], -1),
            "base_color": encoded(base[..., :3]),
            "metallic_roughness": torch.cat([metallic, roughness], -1),
            "normal": normal,
            "camera_normal": camera_normal,
        }
        shown = covered & (torch.as_tensor(numbers)[triangle] == number)[..., None]
        total = {name: torch.where(shown, image, total.get(name, 0.0)) for name, image in own.items()}
    depth = -(position @ view[2, :3] + view[2, 3]) * covered[..., 0]
    return total | {"position": position * covered, "depth": depth, "mask": covered[..., 0].double()}


def inside_triangles(triangle):
    """The pixels whose two nearest neighbours each way show the same: a loss on them moves no border."""
    triangle = torch.as_tensor(triangle)
    inside = triangle >= 0
    for axis in (0, 1):
        for step in (-2, -1, 1, 2):
            inside &= triangle.roll(step, axis) == triangle
    return inside
