"""Remakes the pictures in docs/images with anyrast's own commands. `make pictures` runs it."""

import argparse
import colorsys
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import diagrams
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import anyrast
from anyrast import files, mesh

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "docs" / "images"
SPOT = Path(os.environ.get("SPOT", "spot.obj")).resolve()  # Keenan Crane's Spot, with its texture.
SPOT_VIEW = "--azimuth", 140, "--elevation", 15

Picture = NDArray[np.uint8]
RECIPES: dict[str, Callable[[], None]] = {}
NEED_SPOT = {"bake", "blocks", "cli", "unwrap"}


def recipe(function: Callable[[], None]) -> Callable[[], None]:
    RECIPES[function.__name__] = function
    return function


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def command(*arguments: object) -> None:
    python("-m", "anyrast", *arguments)


def read(path: files.StrPath, side: int | None = None) -> Picture:
    """Reads a picture over white, and reduces it to the height `side`."""
    picture = Image.fromarray(files.read_image(path, background="white"))
    if side is not None:
        picture = picture.resize((picture.width * side // picture.height, side), Image.Resampling.LANCZOS)
    return np.array(picture)


def row(pictures: Sequence[Picture], gap: int = 12) -> Picture:
    return np.hstack([np.pad(each, ((0, 0), (gap, 0), (0, 0)), constant_values=255) for each in pictures])[:, gap:]


def keep(name: str, picture: Picture) -> None:
    """Writes a picture small: shaded ones are named as JPEGs, and flat ones as PNGs, which get a palette."""
    image = Image.fromarray(picture)
    if name.endswith(".jpg"):
        image.save(IMAGES / name, quality=88, subsampling=0, optimize=True)
    else:
        image.quantize(256, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


def shown(model: str, side: int, *options: object) -> Picture:
    command("render", model, "-o", "shown.png", "--size", 2 * side, *SPOT_VIEW, *options)
    return read("shown.png", side)


@cache
def generated() -> str:
    """Returns a folder with Spot as a generator would give it: a raw mesh, and views that disagree."""
    python(ROOT / "bench/asset.py", "make", SPOT, "generated")
    return "generated"


@cache
def photo() -> str:
    from skimage import data

    Image.fromarray(data.astronaut()).resize((256, 256), Image.Resampling.LANCZOS).save("astronaut.png")
    return "astronaut.png"


@recipe
def conventions() -> None:
    (IMAGES / "coordinates.svg").write_text(diagrams.coordinates(), encoding="utf-8")
    (IMAGES / "fill-rule.svg").write_text(diagrams.fill_rule(), encoding="utf-8")


@recipe
def tutorial() -> None:
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    Path("tutorial.py").write_text("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)))
    python("tutorial.py")
    for name in re.findall(r"\(images/tutorial-(.*?)\)", page):
        keep(f"tutorial-{name}", read(Path(name).with_suffix(".png")))


@recipe
def demo() -> None:
    """Keeps every bit, as a test compares the example with it."""
    python(ROOT / "examples/demo.py", "--size", 256, "--output", IMAGES / "demo.png")


@recipe
def outlines() -> None:
    python(ROOT / "examples/compare_outlines.py", "--steps", 1, "--device", "cpu", "--output", "outlines.png")
    keep("outlines.png", read("outlines.png"))


@recipe
def fitting() -> None:
    python(ROOT / "examples/fit_scene.py", "--device", "cpu", "--output", "scene.png")
    keep("fitting.jpg", read("scene.png", 330))


@recipe
def light() -> None:
    python(ROOT / "examples/light_spheres.py", IMAGES / "light.webp")


@recipe
def comfyui() -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join([*sys.path, str(ROOT / "tests")])  # For the tests' stand-in.
    python(ROOT / "tests/comfyui/picture.py", "nodes.png")
    keep("comfyui.jpg", read("nodes.png", 128))


@recipe
def cli() -> None:
    command("render", SPOT, "-o", "spot.png", "--size", 400, *SPOT_VIEW, "--depth", "--normal", "--mask")
    keep("render-command.jpg", row([read(f"spot{part}.png", 200) for part in ("", ".depth", ".normal", ".mask")]))


@recipe
def bake() -> None:
    raw, views = f"{generated()}/raw.glb", f"{generated()}/both"
    command("bake", raw, "--views", views, "--faces", 40000, "--no-match", "-o", "unmatched.glb")
    command("bake", raw, "--views", views, "--faces", 40000, "-o", "asset.glb", "--texture", "texture.png")
    meshes = [shown(name, 260) for name in (raw, "unmatched.glb", "asset.glb")]
    keep("bake.jpg", row(meshes))
    sheet = np.vstack([row([read(f"{views}/{3 * line + index}.png", 80) for index in range(3)], 0) for line in (0, 1)])
    keep("texturing.jpg", row([shown(raw, 160), sheet, read("texture.png", 160), shown("asset.glb", 160)], 24))


@recipe
def unwrap() -> None:
    from scipy import sparse

    raw = f"{generated()}/raw.glb"
    command("unwrap", raw, "--faces", 3000, "--size", 512, "-o", "mapped.glb")
    model = mesh.load("mapped.glb")
    assert model.uv is not None
    # Corners with the same UV are connected, and a chart is a connected part.
    flat = np.pad(model.uv, ((0, 0), (0, 1)))
    same = mesh.weld(flat)
    ends = mesh.unique_edges(same[model.faces])
    links = sparse.coo_matrix((np.ones(len(ends)), tuple(ends.T)), (len(flat),) * 2)
    charts = np.unique(sparse.csgraph.connected_components(links, directed=False)[1][same], return_inverse=True)[1]
    colors = np.array([(*colorsys.hsv_to_rgb(0.618 * chart % 1, 0.55, 0.95), 1) for chart in charts], np.float32)
    mesh.save("charts.glb", replace(model, colors=colors, materials=(), face_materials=None))

    pos = np.column_stack([(2 * model.uv - 1) * (1, -1), np.zeros(len(flat)), np.ones(len(flat))])
    fragments = anyrast.rasterize(pos, model.faces, (1040, 1040))
    files.write_image("atlas.png", anyrast.interpolate(colors, fragments, model.faces))
    keep("unwrap.jpg", row([shown(raw, 260), shown("charts.glb", 260), read("atlas.png", 260)]))


@recipe
def blocks() -> None:
    command("blocks", "voxelize", SPOT, "-o", "spot.json")
    view = "--size", 320, "--azimuth", 120, "--elevation", 20, "--samples", 4
    command("blocks", "render", "spot.json", "-o", "blocks.png", *view)
    keep("blocks.png", read("blocks.png"))


@recipe
def circles() -> None:
    counts = 30, 100, 500
    for count in counts:
        command("circles", photo(), "-n", count, "--width", 400, "-o", f"{count}.png")
    keep("circles.jpg", row([read(name, 200) for name in (photo(), *(f"{count}.png" for count in counts))]))


@recipe
def readme() -> None:
    """Reuses the pictures of the two tools' pages."""
    keep("tools.jpg", row([read(IMAGES / "blocks.png", 160), read(IMAGES / "circles.jpg", 160)[:, -160:]]))


@recipe
def server() -> None:
    from selenium import webdriver
    from selenium.webdriver.support.ui import WebDriverWait

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or sys.exit("The server's picture needs chromium.")
    # Chromium's sandbox does not start as root. No host but the server's is looked up.
    for argument in "--headless", "--no-sandbox", "--no-proxy-server", "--hide-scrollbars", "--window-size=1000,850":
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    serve = [sys.executable, "-m", "anyrast", "serve", "--port", "0", "--folder", "jobs"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            (address,) = re.findall(r"http://\S+token=\S+", process.stdout.readline())
            with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
                browser.get(address)
                browser.find_element("id", "file").send_keys(str(Path(photo()).resolve()))
                browser.find_element("id", "start").click()
                finished = "return summary.textContent.startsWith('done') && drawing.complete"
                WebDriverWait(browser, 300).until(lambda _: browser.execute_script(finished))
                browser.save_screenshot("server.png")
        finally:
            process.terminate()
    keep("server.jpg", read("server.png", 480))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"the pages whose pictures to make: {', '.join(RECIPES)}; else all")
    names = parser.parse_args().names or list(RECIPES)
    if unknown := set(names) - set(RECIPES):
        parser.error(f"there are no pictures named {', '.join(sorted(unknown))}")
    if (needing := NEED_SPOT.intersection(names)) and not SPOT.is_file():
        parser.error(f"{', '.join(sorted(needing))} need Spot: give `make pictures SPOT=path/to/spot.obj`")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in names:
            RECIPES[name]()
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
