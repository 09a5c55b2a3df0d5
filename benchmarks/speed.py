"""
Time icereport beside its peers, and print the table of docs/performance.md.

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
from speed_curves import against_scikit_learn, share_inside_predict
from speed_reports import against_effector, against_numba, demo, long_file, usual_page, wide_table
from speed_tools import Row

CASES: dict[str, Callable[[Path], Iterator[Row]]] = {
    "forest": partial(against_scikit_learn, "forest", 25),
    "histogram": partial(against_scikit_learn, "histogram", 50),
    "lightgbm": partial(against_scikit_learn, "lightgbm", 50),
    "xgboost": partial(against_scikit_learn, "xgboost", 50),
    "ridge": partial(against_scikit_learn, "ridge", 8),
    "general": share_inside_predict,
    "effector": against_effector,
    "long": long_file,
    "wide": wide_table,
    "page": usual_page,
    "demo": demo,
    "numba": against_numba,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep models and data here for the next run"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case named {', '.join(sorted(unknown))}")
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "pandas", "polars", "scikit-learn")
    )
    print(
        f"{joblib.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, {packages}\n"
    )
    print("| Work | icereport | Against | Result | Target | Met |\n|---|--:|--:|--:|--:|---|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for case in arguments.cases or [name for name in CASES if name != "numba"]:
            for *cells, met in CASES[case](folder):
                missed |= met is False
                print(
                    "|",
                    " | ".join([*cells, {True: "yes", False: "**no**", None: ""}[met]]),
                    "|",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
