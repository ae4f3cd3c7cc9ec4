import ast
import graphlib

import pytest

from tests.examples import ROOT

LAYERS = [
    "limits",
    "notices",
    "threads",
    "rounding",
    "data",
    "design",
    "inference",
    "priors",
    "families",
    "model",
    "answers",
    "checks",
    "batches",
    "comparison",
    "study",
    "lessons",
    "narrative",
    "figures",
    "export",
    "api",
    "dashboard",
    "cli",
    "__main__",
    "__init__",
]
PACKAGE = ROOT / "blr_core"
SOURCES = sorted(PACKAGE.rglob("*.py"))
PAGES = sorted((ROOT / "pages").glob("*.py"))
# What only one Student-t posterior from one set of moments has.
CONJUGATE = {"scale", "centre", "dof", "moments", "context", "_context", "prior_rows", "factor", "inverse", "whiten"}


def nodes(path):
    return ast.walk(ast.parse(path.read_text("utf-8")))


def imports(path):
    """Those inside functions too."""
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def module(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_only_up_the_list(path):
    names = [name.split(".") for name in imports(path)]
    used = {parts[1] for parts in names if parts[0] == "blr_core" and len(parts) > 1} - {"__version__"}
    assert used <= set(LAYERS[: LAYERS.index(layer(path)) + 1])
    assert layer(path) == "dashboard" or "streamlit" not in {parts[0] for parts in names}
    assert not any(parts[:2] == ["scipy", "stats"] or parts[0] == "pickle" for parts in names)
    if layer(path) == "inference":
        assert used <= {"inference", "notices", "threads"}


def test_no_modules_import_each_other_in_a_circle():
    """The package's own `__init__` imports nothing until a name is asked for."""
    modules = {module(path): path for path in SOURCES if path != PACKAGE / "__init__.py"}
    graph = {
        name: {each if each in modules else each.rpartition(".")[0] for each in imports(path)} & modules.keys()
        for name, path in modules.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)
    assert "blr_core.model.state" in graph["blr_core.model.model"]


def conjugate_reads(tree):
    """Outside any function or class that goes through the gate, `model.conjugate(...)`."""
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    if isinstance(tree, ast.FunctionDef | ast.ClassDef) and any(node.attr == "conjugate" for node in attributes):
        return []
    found = [each for child in ast.iter_child_nodes(tree) for each in conjugate_reads(child)]
    if isinstance(tree, ast.Attribute) and tree.attr in CONJUGATE:
        owner = ast.unparse(tree.value).rpartition(".")[2].lower()
        if owner not in ("scoring", "scoring()", "st", "link", "of_rows", "drawn", "bend", "fault"):
            found.append(ast.unparse(tree))
    return found


def test_only_the_gate_leads_to_what_the_plain_model_alone_has():
    above = [path for path in SOURCES if LAYERS.index(layer(path)) > LAYERS.index("model")]
    reads = {module(path): conjugate_reads(ast.parse(path.read_text("utf-8"))) for path in above + PAGES}
    assert not {name: found for name, found in reads.items() if found}
    assert conjugate_reads(ast.parse("def f(model): return model.weights.scale")) == ["model.weights.scale"]


def test_no_folder_grows_into_a_grab_bag():
    for folder in {path.parent for path in SOURCES}:
        assert len(list(folder.glob("[!_]*.py"))) <= 12, folder


def test_nothing_is_evaluated_or_cached_across_visitors():
    for path in SOURCES + PAGES:
        assert not {node.id for node in nodes(path) if isinstance(node, ast.Name)} & {"eval", "exec"}
        used = {node.attr for node in nodes(path) if isinstance(node, ast.Attribute)}
        assert not used & {"cache_data", "cache_resource", "eval"}
