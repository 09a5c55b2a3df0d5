"""Measures the size and the CPU time of both forms of the document, for 20 features."""

import time

from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor

import icereport


def main() -> None:
    X, y = make_friedman1(5_000, n_features=20, noise=1, random_state=0)
    model = HistGradientBoostingRegressor(random_state=0).fit(X, y)
    report = icereport.explain(model, X, y, profiles=[0], jobs=1)
    for suffix in (".html", ".pdf"):
        start = time.process_time()
        size = len(report.to_bytes(suffix, static=True))
        print(f"{suffix}: {size / 1e6:.1f} MB, {time.process_time() - start:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
