import ast
import doctest
import importlib
import re
import shutil
import subprocess
import sys

import networkx as nx
import pytest

import irdot
from irdot.dialects.registry import DIALECTS, get_dialect
from tests.builders import ROOT, SAMPLES

SOURCE = ROOT / "src/irdot"
LAYERS = [
    "support",
    "dialects",
    "graph",
    "formats",
    "runtimes",
    "analysis",
    "compare",
    "verification",
    "trace",
    "report",
    "draw",
    "api",
    "cli",
]


def iter_imports(tree):
    """Yield the names that `tree` imports at run time, including inside functions."""
    if isinstance(tree, ast.If) and ast.unparse(tree.test) == "TYPE_CHECKING":
        return
    if isinstance(tree, ast.ImportFrom):
        yield tree.module
        yield from (f"{tree.module}.{alias.name}" for alias in tree.names)
    for child in ast.iter_child_nodes(tree):
        yield from iter_imports(child)


MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text("utf-8"))
    )
    for path in SOURCE.rglob("*.py")
}
IMPORTS = nx.DiGraph(
    [(name, other) for name in MODULES for other in iter_imports(MODULES[name]) if other in MODULES]
)
IMPORTS.remove_node("irdot.lazy_reporting")  # the only module that may import higher layers


def get_layer_index(module):
    package = [*module.split("."), ""][1]
    return LAYERS.index(package) if package in LAYERS else None


def test_modules_import_only_lower_layers():
    layered = [edge for edge in IMPORTS.edges if None not in map(get_layer_index, edge)]
    assert [(a, b) for a, b in layered if get_layer_index(a) < get_layer_index(b)] == []


def test_import_graph_is_acyclic():
    assert list(nx.simple_cycles(IMPORTS)) == []


def test_only_entry_points_import_the_loader():
    importers = IMPORTS.predecessors("irdot.formats.load")
    assert {name.split(".")[1] for name in importers} <= {"api", "cli", "testing", "pytest_plugin"}


def iter_format_independent_ast_nodes():
    for name, tree in MODULES.items():
        # The top-level module only lists the public names.
        if name not in ("irdot", "irdot.graph") and not name.startswith(
            ("irdot.formats", "irdot.runtimes", "irdot.dialects")
        ):
            yield from ((name, node) for node in ast.walk(tree))


def find_string_literals(tree):
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def test_only_formats_and_dialects_name_ops_and_op_sets():
    names = {op for dialect in DIALECTS for op in get_dialect(dialect).ops if op[0].isupper()}
    names |= {*DIALECTS, "ir", "networkx"}
    names.remove("openvino")  # also a package name, which `trace --compile` searches for
    violations = [
        (module, node.value)
        for module, node in iter_format_independent_ast_nodes()
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in names
    ]
    assert violations == []


def test_only_formats_and_dialects_switch_on_a_format_or_an_op():
    subject = re.compile(r"\.(format|dialect|op|canonical_name|version)\b(?!\()")
    violations = []
    for module, node in iter_format_independent_ast_nodes():
        is_comparison = isinstance(node, ast.Compare)
        is_comparison |= isinstance(node, ast.Call) and ast.unparse(node.func).endswith("swith")
        if is_comparison and subject.search(ast.unparse(node)) and find_string_literals(node):
            violations.append((module, ast.unparse(node)))
        if isinstance(node, ast.Match) and subject.search(ast.unparse(node.subject)):
            violations.append((module, ast.unparse(node.subject)))
    assert violations == []


@pytest.mark.parametrize("name", [name for name in MODULES if ">>>" in ast.dump(MODULES[name])])
def test_docstring_examples_pass(name, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS).failed == 0


def test_every_public_name_exists():
    exported_names = [name for names in irdot._EXPORTS_BY_MODULE.values() for name in names]
    assert sorted(irdot.__all__) == sorted([*exported_names, "testing"])
    assert all(getattr(irdot, name) for name in irdot.__all__)


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("import irdot", set()),
        ("import pytest; before = set(sys.modules); import irdot.pytest_plugin", set()),
        (f"import irdot; irdot.render({str(SAMPLES / 'cnn.xml')!r}).svg", {"defusedxml"}),
    ],
)
def test_third_party_packages_are_imported_lazily(code, allowed):
    program = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {
        "irdot",
        *allowed,
    }
