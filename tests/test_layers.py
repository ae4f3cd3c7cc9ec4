import ast

import pytest

from tests.examples import ROOT

LAYERS = [
    "limits", "notices", "threads", "data", "design", "inference", "priors", "model", "answers",
    "checks", "batches", "comparison", "study", "lessons", "api", "narrative",
    "figures", "export", "dashboard", "cli", "__main__", "__init__",
]  # fmt: skip
SOURCES = sorted((ROOT / "blr_core").rglob("*.py"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(path):
    return path.relative_to(ROOT / "blr_core").parts[0].removesuffix(".py")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_only_up_the_list(path):
    names = [name.split(".") for name in imports(path)]
    used = {parts[1] for parts in names if parts[0] == "blr_core" and len(parts) > 1} - {"__version__"}
    assert used <= set(LAYERS[: LAYERS.index(layer(path)) + 1])
    assert layer(path) == "dashboard" or "streamlit" not in {parts[0] for parts in names}
    assert not any(parts[:2] == ["scipy", "stats"] or parts[0] == "pickle" for parts in names)
    if layer(path) == "inference":
        assert used <= {"inference", "notices", "threads"}


def test_nothing_is_evaluated_or_cached_across_visitors():
    for path in [*SOURCES, *(ROOT / "pages").glob("*.py")]:
        tree = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        assert not {node.id for node in tree if isinstance(node, ast.Name)} & {"eval", "exec"}
        assert not {node.attr for node in tree if isinstance(node, ast.Attribute)} & {
            "cache_data",
            "cache_resource",
            "eval",
        }
