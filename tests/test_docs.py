"""The manual's Python runs as it stands, its links lead somewhere, and its reference has every public name."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import anyrast
from anyrast import files, mesh
from support.processes import run_python

ROOT = Path(__file__).parent.parent
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if snippets(page)])
def test_snippets_run_in_order(name, tmp_path):
    model = mesh.torus()
    lines = [f"v {x} {y} {z}" for x, y, z in model.vertices] + [f"vt {u} {v}" for u, v in model.uv]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in model.faces + 1]
    (tmp_path / "mesh.obj").write_text("\n".join(lines))
    files.write_image(tmp_path / "photo.png", np.sin(np.mgrid[:48, :64, :3].sum(0) / 9) ** 2)
    done = run_python("-c", "\n".join(snippets(PAGES[name])), cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_pictures_are_small_and_all_shown():
    pictures = list((ROOT / "docs/images").iterdir())
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES.values())
    assert [picture.name for picture in pictures if f"images/{picture.name})" not in text] == []
    assert sum(picture.stat().st_size for picture in pictures) < 800_000


REFERENCE = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/reference/*.md")))
DOCUMENTED_MODULES = re.findall(r"^::: (.*)", REFERENCE, re.MULTILINE)


def test_every_public_module_is_in_the_reference():
    submodules = {f"anyrast.{name}" for name in ("backends", *anyrast._LOADED_ON_USE)}
    assert {"anyrast", *submodules} <= set(DOCUMENTED_MODULES)


@pytest.fixture(scope="module")
def source():
    """The package as the reference sees it, which is without running it."""
    griffe = pytest.importorskip("griffe")
    modules = griffe.ModulesCollection()
    griffe.load("anyrast", search_paths=[ROOT / "python"], allow_inspection=False, modules_collection=modules)
    return modules


def public_objects(name, definition):
    yield name, definition
    if definition.is_class:
        # Fields, methods and properties count. A bare `self.x = ...` does not, and the reference leaves it out.
        init = definition.members.get("__init__")
        lines_of_init = range(init.lineno, init.endlineno + 1) if init else ()
        for member in definition.members.values():
            if member.lineno not in lines_of_init and not member.name.startswith("_"):
                yield f"{name}.{member.name}", member


def is_described(name, definition):
    if definition.docstring is not None:
        return re.match(r"[A-Z`].*\.$", definition.docstring.value.partition("\n\n")[0], re.DOTALL) is not None
    # A field may be described in its class's docstring instead, under Args or Attributes.
    of_class = definition.parent.docstring if definition.is_attribute and definition.parent.is_class else None
    return of_class is not None and f"\n    {name.rpartition('.')[2]}: " in of_class.value


@pytest.mark.parametrize("module", DOCUMENTED_MODULES)
def test_every_public_name_is_in_the_reference_with_a_docstring(module, source):
    pytest.importorskip("torch")
    names = importlib.import_module(module).__all__
    assert sorted(map(str, source[module].exports)) == sorted(names)
    objects = [pair for name in names for pair in public_objects(name, source[module][name])]
    assert [name for name, definition in objects if not is_described(name, definition)] == []
