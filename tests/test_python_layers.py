"""Each module of the package uses only those below it, and the stubs describe the compiled module as it is."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

import anyrast

PACKAGE = Path(anyrast.__file__).parent
# From the bottom up. Every other module is a client of these.
ENGINE = ["_core", "_arrays", "_options", "_threads", "_gpu_libraries", "backends", "_schema", "_routes", "_torch"]
ENGINE += ["_dispatch", "_operations", "ops", "__init__"]


def imported_names(file):
    """Those inside functions too, but not the types of what the package loads on use."""
    tree = ast.parse(file.read_text(encoding="utf-8"))
    if file == PACKAGE / "__init__.py":
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING:")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ("anyrast", *file.relative_to(PACKAGE).parts)[: -node.level] if node.level else ()
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    modules = {path.name.partition(".")[0] for path in PACKAGE.iterdir()}
    graph = defaultdict(set)
    for file in PACKAGE.rglob("*.py"):
        importer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for package, module, *_ in ([*name.split("."), ""] for name in imported_names(file)):
            if package == "anyrast" and module != importer:
                graph[importer].add(module if module in modules else "__init__")
    return graph


def test_the_engine_imports_only_downwards(imports):
    assert "_routes" in imports["_torch"]
    for place, module in enumerate(ENGINE):
        assert imports[module] <= set(ENGINE[:place]), module


def test_clients_form_no_cycle_and_leave_the_commands_on_top(imports):
    graphlib.TopologicalSorter(imports).prepare()
    assert {module for module in imports if "cli" in imports[module]} == {"__main__"}
    assert {module for module in imports if "server" in imports[module]} == {"cli"}


def test_the_stubs_are_current():
    pytest.importorskip("nanobind")
    from support.stubs import stubs

    for path, text in stubs().items():
        # The order of definitions is the linker's.
        assert sorted(path.read_text().splitlines()) == sorted(text.splitlines()), "run tests/support/stubs.py"
