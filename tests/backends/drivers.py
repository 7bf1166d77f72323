"""Builds the test drivers in driver/, with the programs that they know."""

import re

from anyrast import _core
from backends import binaries, toolchains

SOURCES = toolchains.HERE / "driver"
TARGETS = {"cuda": 86, "hip": "gfx1100"}
CHECKS = ["-fsanitize=alignment,bounds,shift-exponent", "-fno-sanitize-recover"]


def build(vendor, folder):
    """Returns the driver's library."""
    library = folder / "driver.so"
    flags = ["-fPIC", "-shared", f"-DANYRAST_{vendor.upper()}"]
    sources = [SOURCES / f"{name}.cpp" for name in (vendor, "cards", "threads")]
    toolchains.compile_cpp(*flags, *toolchains.header_flags(vendor), *sources, "-ldl", "-o", library)
    flags += [*CHECKS, "-ffp-contract=off", "-include", SOURCES / "built_ins.h"]
    for number, (program, binary) in enumerate(toolchains.compile_all(vendor, TARGETS[vendor], folder).items()):
        kernels = binaries.kernels_of(vendor, binary).items()
        entries = "".join(f"{name} {kernel.argument_sizes[0]}\n" for name, kernel in kernels)
        (folder / f"{number}.entries").write_text(entries)
        source = folder / f"{number}.cpp"
        source.write_text(_without_ptx(_core.program_text("prelude/cuda.h", program)))
        toolchains.compile_cpp(*flags, source, library, "-o", source.with_suffix(".so"))
    return library


def _without_ptx(text):
    """Each `red.global.add` instruction becomes a call with the same operands."""

    def call(instruction):
        target, *terms = re.sub(r'"[lf]"', "", instruction[1]).split(",")
        return f"red_global_add({target}, {{{','.join(terms)}}});"

    return re.sub(r'asm volatile\("red\.global\.add[^"]*"\s*::([^;]*)\);', call, text)
