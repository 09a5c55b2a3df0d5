"""
Print the tables of docs/lineup.md. It uses one core.

    python benchmarks/lineup.py                  every table
    python benchmarks/lineup.py lightened rare   some of them
"""

import argparse
import json
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lineup_cases import Case
from lineup_trials import Recipe, bound_model_of, in_sample_null, is_discovery

from icereport.stats.lineup.null import fit_null
from icereport.stats.lineup.plan import lineup_learner

LEARNERS = ("forest", "boosting", "network")
WITHOUT_INTERACTION = (
    Case("deep forest"),
    Case("deep forest", "two classes"),
    Case("forest", data="correlated"),
    Case("forest", data="uneven noise"),
    Case("forest", "two classes", "others interact"),
    Case("boosting", residuals="permute"),
    Case("boosting", data="little noise"),
    Case("boosting", data="others step"),
    Case("boosting", data="treatment"),
    Case("boosting", "count"),
    Case("boosting", "two classes", "correlated"),
    Case("network", data="uneven noise"),
    Case("network", data="others interact"),
    Case("network", "two classes"),
    Case("network", "three classes"),
)
SIZES = (0.3, 0.6, 1.2)  # of the interaction a x b
# Each is run with its interaction and without.
LIGHTENED = (
    Case("heavy boosting", interaction=0.6, rows=1000, idle_features=16),
    Case("heavy forest", "two classes", interaction=2.4, rows=1000, idle_features=16),
    Case("heavy forest", interaction=1.2, rows=1000),
)
RARE_EVENTS = (
    Case("boosting", "rare count", interaction=1.2, rows=20_000),
    Case("forest", "rare class", interaction=1.2, rows=20_000),
)
# Nothing says which rows belong together.
DEPENDENT_ROWS = (
    Case("boosting", data="customers", interaction=1.2, rows=1000),
    Case("boosting", data="series", interaction=1.2, rows=1000),
    Case("boosting", "two classes", "series", interaction=2.4, rows=1000),
)


class Tables:
    """Prints the tables. Each run's outcome is added to the file `keep`, and never run again."""

    def __init__(self, runs: int, fewer: int, keep: Path | None) -> None:
        self.runs = runs
        self.fewer = fewer
        self.keep = keep
        self.outcomes: dict[str, bool] = {}
        if keep is not None and keep.exists():
            self.outcomes = dict(map(json.loads, keep.read_text().splitlines()))

    def level(self) -> None:
        """Data in which the tested feature does not interact."""
        _header("learner", "response", "data", "false discoveries", "in-sample recipe")
        for case in WITHOUT_INTERACTION:
            data = case.data
            if case.residuals == "permute":
                data += ", permuted"
            rates = [self._rate(case, self.runs), self._rate(case, self.fewer, in_sample_null)]
            _row([case.learner, case.response, data, *rates])

    def power(self) -> None:
        """Data in which it does."""
        _header("interaction", "rows", *LEARNERS)
        cases = {
            f"`{size} a b`": Case("boosting", data="nothing else", interaction=size, rows=400)
            for size in SIZES
        }
        cases["hidden"] = Case("boosting", data="hidden interaction", rows=1000)
        for title, case in cases.items():
            rates = [self._rate(replace(case, learner=name), self.fewer) for name in LEARNERS]
            _row([title, f"{case.rows:,}", *rates])

    def lightened(self) -> None:
        """Learners that are too heavy to refit as they are."""
        self._level_and_power(LIGHTENED)

    def rare(self) -> None:
        """Targets whose rows are chosen by their events."""
        self._level_and_power(RARE_EVENTS)

    def dependent(self) -> None:
        """Rows that share customers, or follow each other in time."""
        _header("data", "response", "false discoveries", "interaction", "found")
        for case in DEPENDENT_ROWS:
            false = self._rate(replace(case, interaction=0.0), self.runs)
            found = self._rate(case, self.fewer)
            _row([case.data, case.response, false, f"`{case.interaction} a b`", found])

    def _level_and_power(self, cases: Iterable[Case]) -> None:
        _header("learner", "response", "refits", "false discoveries", "interaction", "found")
        for case in cases:
            bound = bound_model_of(case, seed=0)
            learner, candidates = lineup_learner(bound)
            refits = f"{candidates.count:,} x {bound.table.frame.width}"
            if learner.lightened:
                refits += f"; {learner.lightened}"
            false = self._rate(replace(case, interaction=0.0), self.runs // 2)
            found = self._rate(case, self.fewer)
            _row([case.learner, case.response, refits, false, f"`{case.interaction} a b`", found])

    def _rate(self, case: Case, runs: int, recipe: Recipe = fit_null) -> str:
        """How often the real panel is the widest, as a table's cell."""
        found = sum(self._outcome(case, seed, recipe) for seed in range(runs))
        return f"{found / runs:.1%} ({found}/{runs})"

    def _outcome(self, case: Case, seed: int, recipe: Recipe) -> bool:
        key = f"{case} {recipe.__name__} {seed}"
        if key not in self.outcomes:
            self.outcomes[key] = is_discovery(bound_model_of(case, seed), recipe)
            if self.keep is not None:
                with self.keep.open("a") as file:
                    print(json.dumps([key, self.outcomes[key]]), file=file)
        return self.outcomes[key]


def main() -> None:
    """Print the chosen tables."""
    names = ["level", "power", "lightened", "rare", "dependent"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(names))
    parser.add_argument(
        "--runs", type=int, default=200, help="runs for false discoveries; large cases get half"
    )
    parser.add_argument("--fewer", type=int, default=25, help="runs for every other cell")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="lets a stopped run carry on")
    arguments = parser.parse_args()
    for name in set(arguments.tables) - set(names):
        parser.error(f"no table named {name}")
    tables = Tables(arguments.runs, arguments.fewer, arguments.keep)
    for name in arguments.tables or names:
        getattr(tables, name)()
    print(f"\n{time.process_time() / 60:.1f} minutes of processor time")


def _header(*names: str) -> None:
    print()
    _row(names)
    print("|---" * len(names) + "|")


def _row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
