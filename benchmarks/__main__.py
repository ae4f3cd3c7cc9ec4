"""`python -m benchmarks [NAME...]` runs some or all. docs/benchmarks.md holds the figures."""

import sys
from importlib import import_module

NAMES = [
    "fit",
    "groups",
    "replay",
    "predict",
    "search",
    "files",
    "interfaces",
    "hosting",
    "families",
    "events",
    "coverage",
]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"Choose from {', '.join(NAMES)}.")
    module = import_module(f"benchmarks.{name}")
    print(f"\n## {name}\n\n{module.__doc__}")
    module.main()
