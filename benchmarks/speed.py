"""
Time icereport beside its peers, and print the figures of docs/performance.md.

    python benchmarks/speed.py                  every case but numba
    python benchmarks/speed.py forest xgboost   some cases

The exit status is 1 if a target is missed.
"""

import argparse
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import joblib
from speed_audits import comparison, default_audit, documents, growth_with_features
from speed_curves import against_scikit_learn, against_woodelf, share_inside_predict
from speed_reports import (
    against_effector,
    against_numba,
    build_overhead,
    demo,
    long_file,
    site_memory,
    usual_page,
    wide_table,
)
from speed_tools import Row

CASES: dict[str, Callable[[Path], Iterator[Row]]] = {
    "boosting-audit": partial(default_audit, "boosting"),
    "forest-audit": partial(default_audit, "classifier"),
    "documents": documents,
    "compare": comparison,
    "growth": growth_with_features,
    "forest": partial(against_scikit_learn, "forest", 25),
    "histogram": partial(against_scikit_learn, "histogram", 50),
    "lightgbm": partial(against_scikit_learn, "lightgbm", 50),
    "xgboost": partial(against_scikit_learn, "xgboost", 50),
    "ridge": partial(against_scikit_learn, "ridge", 8),
    "woodelf": against_woodelf,
    "general": share_inside_predict,
    "effector": against_effector,
    "build": build_overhead,
    "long": long_file,
    "wide": wide_table,
    "page": usual_page,
    "demo": demo,
    "site": site_memory,
    "numba": against_numba,
}
MET_WORDS = {True: "yes", False: "**no**", None: ""}


def main() -> int:
    """Run the chosen cases, and return the exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep models and data here for the next run"
    )
    arguments = parser.parse_args()
    unknown = set(arguments.cases) - set(CASES)
    if unknown:
        parser.error(f"no case named {', '.join(sorted(unknown))}")
    cases = arguments.cases or [name for name in CASES if name != "numba"]

    print(_machine(), end="\n\n")
    print("| Work | icereport | Against | Result | Target | Met |")
    print("|---|--:|--:|--:|--:|---|")
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for case in cases:
            for *cells, met in CASES[case](folder):
                print("|", " | ".join([*cells, MET_WORDS[met]]), "|", flush=True)
                if met is False:
                    status = 1
    return status


def _machine() -> str:
    parts = [f"{joblib.cpu_count()} cores ({platform.machine()})"]
    parts.append(f"Python {platform.python_version()}")
    for name in ("numpy", "pandas", "polars", "scikit-learn"):
        parts.append(f"{name} {version(name)}")
    return ", ".join(parts)


if __name__ == "__main__":
    sys.exit(main())
