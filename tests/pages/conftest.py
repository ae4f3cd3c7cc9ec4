import sys

import pytest


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """AppTest leaves the app as `__main__`, which any process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
