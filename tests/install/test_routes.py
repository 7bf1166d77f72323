"""Each way to install, in a new environment outside the checkout. The git route installs the last commit."""

import importlib.metadata
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
SMOKE = Path(__file__).with_name("smoke.py")
SYSTEM_LIBRARIES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libstdc++"}


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=cwd, env=environment, check=True)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def test_the_wheel_is_small_links_only_the_system_and_takes_no_other_name(packages):
    from elftools.elf.elffile import ELFFile

    assert packages["wheel"].stat().st_size < 5_000_000
    with zipfile.ZipFile(packages["wheel"]) as wheel:
        names = wheel.namelist()
        (module,) = [name for name in names if name.endswith(".so")]
        dynamic = ELFFile(io.BytesIO(wheel.read(module))).get_section_by_name(".dynamic")
    needed = {tag.needed.partition(".so")[0] for tag in dynamic.iter_tags("DT_NEEDED")}
    assert {name for name in needed if not name.startswith("ld-linux")} <= SYSTEM_LIBRARIES
    assert {name.split("/")[0].split("-")[0] for name in names} == {"anyrast"}
    assert {"anyrast/py.typed", "anyrast/server/page/index.html"} <= set(names)


@pytest.mark.parametrize("route", ["wheel", "sdist", "git"])
def test_it_works_with_numpy_alone_and_then_with_pytorch(route, packages, tmp_path):
    python = tmp_path / "venv/bin/python"
    install = python, "-m", "pip", "install", "--quiet", "--no-compile"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(*install, f"git+{ROOT.as_uri()}" if route == "git" else packages[route], cwd=tmp_path)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    run(python, SMOKE, cwd=tmp_path)
    run(*install, f"torch=={importlib.metadata.version('torch').partition('+')[0]}", cwd=tmp_path)
    run(python, SMOKE, "--torch", cwd=tmp_path)
