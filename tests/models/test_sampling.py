import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import icereport
from icereport.data import frames, sampling
from icereport.data.files import delimited
from icereport.models.binding import bind

ROWS, POOL = 20_000, 1_000


@pytest.fixture
def rising(monkeypatch):
    monkeypatch.setattr(sampling, "POOL_ROWS", POOL)
    return pl.DataFrame(
        {"at": np.arange(ROWS), "half": ["first"] * (ROWS // 2) + ["second"] * (ROWS // 2)}
    )


@pytest.mark.parametrize("kind", ["lazy", "parquet", "parquet in windows", "csv", "ndjson"])
def test_every_source_gives_the_same_unbiased_pool(kind, rising, tmp_path, read, monkeypatch):
    kind, _, in_windows = kind.partition(" ")
    monkeypatch.setattr(sampling, "_STREAMING_READS_AHEAD", bool(in_windows))
    monkeypatch.setattr(sampling, "_WINDOW_CELLS", 9_000)
    settings, model = icereport.Settings(seed=4, rows=10), lambda rows: np.zeros(len(rows))
    given = rising.lazy()
    if kind != "lazy":
        getattr(rising, f"write_{kind}")(file := tmp_path / f"data.{kind}")
        given = read(file, settings=settings)
    table, in_memory = (bind(model, X, None, settings)[1] for X in (given, rising))
    assert table.frame.equals(in_memory.frame)
    assert (table.frame.height, table.total_rows) == (POOL, ROWS)
    np.testing.assert_array_equal(table.frame["at"], table.positions)
    assert np.histogram(table.positions, 4, (0, ROWS))[0] == pytest.approx(POOL / 4, abs=50)


def test_an_untidy_long_file_gives_the_same_pool(rising, tmp_path, read, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_FIELDS", 600)
    endings = [",plain\n", ',"two\nlines"\n', ',5" disk\r\n', ",then an empty row\n\n"]
    lines = [f"{row}{endings[row % 4]}" for row in range(ROWS)]
    file = tmp_path / "data.csv"
    file.write_text("at,note\n" + "".join(lines), newline="")
    settings = icereport.Settings(seed=4, rows=10)
    table = read(file, settings=settings).with_unusual_rows_apart()
    assert table.total_rows == ROWS
    np.testing.assert_array_equal(table.frame["at"], sampling.pool_positions((ROWS, 2), settings))
    notes = ["plain", "two\nlines", '5" disk', "then an empty row"]
    assert table.frame["note"].to_list() == [notes[row % 4] for row in table.positions]


@pytest.mark.parametrize(
    "kind", ["polars", "pandas", "lazy", "parquet in windows", "csv", "csv with commas", "ndjson"]
)
def test_the_rows_at_hand_hold_each_rare_level_and_extreme(kind, tmp_path, read, monkeypatch):
    monkeypatch.setattr(sampling, "POOL_ROWS", POOL)
    monkeypatch.setattr(sampling, "_STREAMING_READS_AHEAD", "windows" in kind)
    monkeypatch.setattr(sampling, "_WINDOW_CELLS", 30_000)
    rng = np.random.default_rng(0)
    whole = pl.DataFrame(
        {
            "amount": pl.Series(rng.normal(0, 5000, ROWS).round(2)).scatter(77, None),
            "town": pl.Series(rng.choice(["a", "b"], ROWS)).scatter([5, 9000], ["rare", "rarer"]),
            "code": pl.Series(rng.choice([1, 9], ROWS)).scatter(12_345, 4),
            "when": pl.Series(rng.permutation(ROWS).astype("datetime64[D]")),
        }
    )
    settings = icereport.Settings(rows=10)
    given = {
        "polars": whole,
        "pandas": pd.DataFrame(whole.to_dict(as_series=False)),
        "lazy": whole.lazy(),
    }.get(kind)
    if given is None:
        suffix = kind.split()[0]
        getattr(whole, f"write_{suffix}")(file := tmp_path / f"data.{suffix}")
        if "commas" in kind:
            file.write_text(file.read_text().replace(",", ";").replace(".", ","))
        given = read(file, settings=settings)
    table = bind(lambda rows: np.zeros(len(rows)), given, None, settings)[1]

    # Statistics still see a uniform sample, and nothing else.
    np.testing.assert_array_equal(table.positions, sampling.pool_positions((ROWS, 4), settings))
    ends = [end for one in whole["amount", "when"] for end in (one.arg_min(), one.arg_max())]
    at_hand = table.at_hand()
    assert {77, 5, 9000, 12_345, *ends} <= set(at_hand.positions)
    assert at_hand.frame.height < POOL + 15
    assert at_hand.frame["code"].to_list() == whole["code"][at_hand.positions].to_list()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_a_matrix_has_its_extremes_at_hand(container, monkeypatch):
    monkeypatch.setattr(sampling, "POOL_ROWS", POOL)
    monkeypatch.setattr(frames, "POOL_ROWS", POOL)
    X = np.column_stack([np.random.default_rng(0).normal(size=ROWS), np.arange(ROWS) == 321])
    model = Ridge().fit(X, X[:, 0])
    table = bind(model, container(X), X[:, 0], icereport.Settings(rows=10))[1]
    assert len(table.target) == POOL
    assert {321, X[:, 0].argmin(), X[:, 0].argmax()} <= set(table.at_hand().positions)


def test_arrays_of_targets_and_weights_follow_the_rows_of_a_lazy_frame(rising):
    settings = icereport.Settings(weights=np.arange(ROWS) + 1.0, rows=10)
    table = bind(lambda rows: rows["at"], rising.lazy(), -np.arange(ROWS), settings)[1]
    np.testing.assert_array_equal(table.target, -table.frame["at"])
    np.testing.assert_array_equal(table.weights, table.frame["at"] + 1)


def test_a_lazy_frames_unused_columns_are_never_computed(rising):
    lazy = rising.lazy().with_columns(broken=pl.col("half").cast(pl.Int64))
    model = Ridge().fit(rising.select("at"), rising["at"])
    assert list(icereport.ice(model, lazy, rows=10)) == ["at"]
    assert bind(model, lazy, None, icereport.Settings())[1].given_names == ("at", "half", "broken")
    with pytest.raises(icereport.DataError, match="could not be collected"):
        icereport.ice(lambda rows: rows["at"], lazy, rows=10)
