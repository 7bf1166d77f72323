"""The engine builds without any vendor's header, so what it declares is compared with those headers here."""

import pytest

from backends import toolchains


def check(name, *flags):
    source = toolchains.HERE / "declarations" / f"{name}.cpp"
    includes = ["-I", toolchains.ROOT / "include", "-I", toolchains.ROOT / "src"]
    toolchains.compile_cpp("-fsyntax-only", "-fno-access-control", *includes, *flags, source)


@pytest.mark.parametrize("api", ["cuda", "hip", "opencl"])
def test_names_types_and_constants_match_the_header(api):
    check(api, *toolchains.header_flags(api))


def test_huge_launches_fold_within_each_vendors_limits():
    check("grids")
