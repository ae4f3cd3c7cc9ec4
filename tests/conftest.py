import gc
import os
import sys

# Test processes run side by side, so BLAS threads would only fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Or each command and server that a test starts would compile the package afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The garbage collector need not go through all the libraries again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def reference():
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference answers are not in ../shared/reference")
    return folder


@pytest.fixture
def small_chunks(monkeypatch):
    """Make every file stream, in many chunks."""
    monkeypatch.setattr("blr_core.data.source.STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr("blr_core.data.formats.delimited.CHUNK_BYTES", 1 << 15)


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """AppTest leaves the app as `__main__`, which any process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """Each AppTest would read every installed package's metadata to find custom components. The app has none."""
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)
