"""Files that are not what they seem: other formats, stale rows, totals, and too many columns."""

import base64
import bz2
import gzip
import io
import json
import lzma
import os
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import icereport
from icereport.data import files

FRAME = pl.DataFrame({"a": [1.5, 2.5], "b": ["é", "y"]})


def written(writer, frame=FRAME, **options):
    buffer = io.BytesIO()
    getattr(frame, f"write_{writer}")(buffer, **options)
    return buffer.getvalue()


NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
CONTENTS = {
    "stream.arrow": written("ipc_stream"),
    "file.arrows": written("ipc"),
    "data.arrow.gz": gzip.compress(written("ipc")),
    "data.parquet.gzip": written("parquet", compression="gzip"),
    "data.parquet.gz": gzip.compress(written("parquet")),
    "mark.jsonl": b"\xef\xbb\xbf" + written("ndjson"),
    "mark.jsonl.gz": gzip.compress(b"\xef\xbb\xbf" + written("ndjson")),
    "lines.json": written("ndjson"),
    "array.json": written("json"),
    "indented.json": json.dumps(FRAME.to_dicts(), indent=2).encode("utf-8-sig"),
    "lines.jsonl.xz": lzma.compress(written("ndjson")),
    "pages.parquet.gz": written("parquet", compression="gzip"),
    "stream.arrow.bz2": bz2.compress(written("ipc_stream")),
    "data.csv.bz2": bz2.compress(written("csv")),
    "data.CSV.XZ": lzma.compress(written("csv")),
}


@pytest.mark.parametrize("name", CONTENTS)
def test_a_file_is_read_for_what_it_holds(name, tmp_path, read):
    (tmp_path / name).write_bytes(CONTENTS[name])
    assert read(tmp_path / name).frame.rows() == FRAME.rows()


@pytest.mark.parametrize("name", CONTENTS)
def test_a_file_that_was_cut_short_is_refused(name, tmp_path, read):
    (tmp_path / name).write_bytes(CONTENTS[name][: len(CONTENTS[name]) * 2 // 3])
    with pytest.raises(icereport.DataError):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["part-00000", "data.csv"])
def test_a_file_without_the_suffix_of_its_kind_is_told_so(name, tmp_path, read):
    (tmp_path / name).write_bytes(written("parquet"))
    with pytest.raises(icereport.DataError, match="give it the suffix of its kind"):
        read(tmp_path / name)


@pytest.mark.parametrize("path", ["a=4/b=5/part", "a=4/b=5/part/**/*.parquet"])
@pytest.mark.parametrize("inner", ["", "k=7"])
def test_keys_above_a_folder_are_not_columns(path, inner, tmp_path, read):
    (folder := tmp_path / "a=4/b=5/part" / inner).mkdir(parents=True)
    pl.DataFrame({"a": [1, 2]}).write_parquet(folder / "0.parquet")
    expected = {"a": [1, 2]} | ({"k": [7, 7]} if inner else {})
    assert read(tmp_path / path).frame.to_dict(as_series=False) == expected


def test_keys_inside_a_folder_are_columns_with_types(tmp_path, read, monkeypatch):
    names = ["day=2024-01-02/city=New%20York/n=10", "day=2024-03-04/city=a%2Cb/n=" + NO_VALUE]
    for number, name in enumerate(names):
        (folder := tmp_path / "parts" / name).mkdir(parents=True)
        pl.DataFrame({"x": [number]}).write_parquet(folder / "0.parquet")
    monkeypatch.chdir(tmp_path)
    expected = [(0, date(2024, 1, 2), "New York", 10), (1, date(2024, 3, 4), "a,b", None)]
    for path in ("parts", "./parts/*/*/*/0.parquet", "**/*.parquet"):
        assert read(path).frame.rows() == expected


@pytest.mark.parametrize("writer", ["parquet", "ipc"])
def test_times_at_an_offset_that_has_no_named_zone(writer, tmp_path, read):
    times = [datetime(2024, 1, 3, 17, 45, tzinfo=UTC), datetime(2024, 1, 3, 20, 0, tzinfo=UTC)]
    frame = pl.DataFrame({"a": [1, 2], "at": pl.Series(times).dt.convert_time_zone("Israel")})
    # polars cannot write such a zone, as Arrow's own libraries do, so one as long is replaced.
    content = written(writer, frame).replace(b"Israel", b"+05:30")
    if writer == "parquet":
        schema = pl.read_parquet_metadata(io.BytesIO(content))["ARROW:schema"].encode()
        changed = base64.b64encode(base64.b64decode(schema).replace(b"Israel", b"+05:30"))
        content = content.replace(schema, changed)
    (file := tmp_path / f"data.{writer}").write_bytes(content)

    model = Ridge().fit(pd.DataFrame({"a": [0, 1]}), [0, 1])
    assert read(file, model).frame.rows() == [(1,), (2,)]
    assert list(icereport.ice(lambda rows: rows["at"].dt.hour, read(file))["at"].pdp) == [23, 1]
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("path", ["", "year=2024", "**/*.parquet"])
def test_a_table_whose_files_hold_deleted_rows_is_refused(log, path, tmp_path, read):
    for name in ("year=2024/old.parquet", "year=2024/new.parquet", log):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(written("parquet"))
    with pytest.raises(icereport.DataError, match="deleted rows; write its current rows"):
        read(tmp_path / path)


@pytest.mark.parametrize(
    ("counts", "label", "is_refused"),
    [
        ([1] * 10 + [10], "k", False),
        ([1, 2, 3, 6], "k", False),
        ([2**power for power in (0, *range(14))], "k", False),
        ([1] * 10 + [10], "Total", True),
        ([3, 4, 7], " GRAND TOTAL:", True),
        ([1, 2, 4, 2.33], "Average", True),
        ([*range(1, 12), 66], "", True),
        ([3, 4, 9], "Total", False),  # a firm of that name
    ],
)
def test_a_last_row_of_totals(counts, label, is_refused, tmp_path, read):
    labels = [*"abcdefghijklmno"[: len(counts) - 1], label]
    pd.DataFrame({"name": labels, "n": counts}).to_csv(file := tmp_path / "data.csv", index=False)
    model = Ridge().fit(pd.DataFrame({"n": [0, 1]}), [0, 1])  # it does not read the label
    if is_refused:
        with pytest.raises(icereport.DataError, match=f"Row {len(counts) + 1} .*--keep-last-row"):
            read(file, model)
    assert read(file, model, keep_last_row=is_refused).frame["n"].to_list() == counts


def test_too_wide_a_file_is_refused_before_its_columns_are_typed(tmp_path, read, monkeypatch):
    class Typed(Exception):
        pass

    def typed_table(*arguments):
        raise Typed

    monkeypatch.setattr(files, "typed_table", typed_table)
    values = np.random.default_rng(0).integers(0, 3, (30, 5_100))
    pd.DataFrame(values).add_prefix("c").to_csv(file := tmp_path / "data.csv", index=False)
    with pytest.raises(icereport.LimitError, match="5,100 features is past the limit"):
        read(file)
    with pytest.raises(Typed):
        read(file, settings=icereport.Settings(features="c1"))
    pd.DataFrame(values // 2).add_prefix("c").to_csv(file, index=False)
    with pytest.raises(Typed):  # these may be the dummies of a few features
        read(file)
