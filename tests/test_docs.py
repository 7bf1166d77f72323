"""The manual's Python runs as it stands, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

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
