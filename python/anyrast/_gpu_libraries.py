"""Finds GPU runtimes and compilers in wheels and toolkits, without importing or loading anything.

The engine calls `locate` just before it starts a back end. Where nothing is found, it asks the system's loader.
"""

import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path

_PATTERNS = {
    "linux": {"nvrtc": "libnvrtc[.-]*so*", "amdhip64": "libamdhip64.so*", "hiprtc": "libhiprtc.so*"},
    "win32": {"nvrtc": "nvrtc64_*_0.dll", "amdhip64": "amdhip64*.dll", "hiprtc": "hiprtc[0-9]*.dll"},
}
_LIBRARY_FOLDERS = ("lib", "lib64", "bin", "bin/x64", "bin/x86_64")


def locate(backend: str) -> tuple[list[Path], list[Path]]:
    """The files to try, best first, for the driver and for the compiler of `backend`."""
    if sys.platform not in _PATTERNS:
        return [], []
    if backend == "cuda":
        wheels = [root for nvidia in _package_roots("nvidia") for root in _nvrtc_roots(nvidia)]
        return [], _files("nvrtc", _folders(wheels, ("CUDA_HOME", "CUDA_PATH")))
    if backend == "hip":
        folders = _folders(_package_roots("_rocm_sdk_core"), ("ROCM_PATH", "HIP_PATH"), Path("/opt/rocm"))
        # A second HIP runtime would know nothing of PyTorch's memory and streams, so there is no second choice.
        runtime = (_loaded("libamdhip64.so") or _files("amdhip64", folders))[:1]
        return runtime, _files("hiprtc", [path.parent for path in runtime] or folders)[:1]
    return [], []


def _package_roots(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [Path(root) for root in spec.submodule_search_locations or ()] if spec else []


def _nvrtc_roots(nvidia: Path) -> list[Path]:
    # Since CUDA 13 all of NVIDIA's wheels share one folder per major version.
    return [*sorted(nvidia.glob("cu[0-9]*"), reverse=True), nvidia / "cuda_nvrtc"]


def _folders(wheels: list[Path], toolkit_variables: Iterable[str], *usual_toolkits: Path) -> list[Path]:
    conda = [Path(sys.prefix), Path(sys.prefix, "Library")]
    toolkits = [Path(os.environ[name]) for name in toolkit_variables if os.environ.get(name)]
    roots = [*_package_roots("torch"), *wheels, *conda, *toolkits, *usual_toolkits]
    return [root.absolute() / folder for root in dict.fromkeys(roots) for folder in _LIBRARY_FOLDERS]


def _files(library: str, folders: Iterable[Path]) -> list[Path]:
    pattern = _PATTERNS[sys.platform][library]
    found = (path for folder in folders if os.access(folder, os.R_OK) for path in sorted(folder.glob(pattern)))
    return [path for path in found if "builtins" not in path.name and ".alt." not in path.name]


def _loaded(name: str) -> list[Path]:
    """On Linux, the files of this process's libraries whose names start with `name`."""
    maps = Path("/proc/self/maps")
    if not maps.exists():
        return []
    files = [Path(line.split(maxsplit=5)[-1]) for line in os.fsdecode(maps.read_bytes()).splitlines() if name in line]
    return [path for path in files if path.name.startswith(name)]
