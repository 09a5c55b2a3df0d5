"""Files as people save them give the clean file's table, or a message that names the cause."""

import csv
import gzip
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import icereport
from icereport.data.files import read_table
from icereport.models.binding import bind
from icereport.models.libraries.registry import adapt
from icereport.models.predictor import Predictor
from icereport.settings.reading import Reading

CLEAN = """\
loan amount,age,region,opened,owner,y
1200.5,31,NA,2024-01-03,True,1
-80.25,45,00501,2024-02-25,False,0
,52,North East,2024-03-04,True,1
1234.0,28,None,2024-11-30,False,0
"""
X = pd.DataFrame(
    {
        "loan amount": [1200.5, -80.25, np.nan, 1234.0],
        "age": [31, 45, 52, 28],
        "region": ["NA", "00501", "North East", "None"],
        "opened": pd.to_datetime(["2024-01-03", "2024-02-25", "2024-03-04", "2024-11-30"]),
        "owner": [True, False, True, False],
    }
)
LINES = CLEAN.splitlines()


def month(rows):
    return rows.iloc[:, 0].dt.month.to_frame()


def month_of_text(rows):
    return rows.iloc[:, 0].str[3:5].astype(int).to_frame()


@pytest.fixture(scope="module")
def model():
    steps = (
        (OneHotEncoder(handle_unknown="ignore"), ["region"]),
        (FunctionTransformer(month), ["opened"]),
    )
    return make_pipeline(
        make_column_transformer(*steps, remainder="passthrough"), SimpleImputer(), Ridge()
    ).fit(X, [1, 0, 5, 2])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (file := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return file

    return save


@pytest.fixture
def assert_as_clean(read, model, saved):
    def check(file, **reading):
        settings = icereport.Settings()
        clean = bind(model, read(saved(CLEAN, "clean.csv"), model, ["y"]), "y", settings)[1]
        adapter, table = bind(model, read(file, model, ["y"], **reading), "y", settings)
        assert_frame_equal(table.frame, clean.frame)
        assert list(table.target) == [1, 0, 1, 0]
        np.testing.assert_allclose(
            Predictor(adapter, table.layout).raw(table.frame)[:, 0], model.predict(X)
        )

    return check


def with_dates(spelling):
    text = CLEAN
    for day in X.opened:
        text = text.replace(f"{day:%Y-%m-%d}", day.strftime(spelling))
    return text


def with_columns(header, cell):
    return "\n".join(
        [
            header.format(LINES[0]),
            *(cell.format(line, row) for row, line in enumerate(LINES[1:], 1)),
        ]
    )


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace("1200,5", "1.200,5"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("1234.0", '"1,234"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": 'Loans by age, "final"\nage\n\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n".join([LINES[0], "", *LINES[1:3], ",,,,,", *LINES[3:], "", ""]),
    "index": with_columns(",{}", "{1},{0}"),
    "row names": with_columns("{}", "{1},{0}"),
    "trailing separators": with_columns("{}", "{0},"),
    "header spelling": CLEAN.replace(LINES[0], " Loan  Amount,AGE ,Region,opened,OWNER, Y"),
    "padding": CLEAN.replace(",", " , "),
    "words for missing": CLEAN.replace("\n,52", "\nN/A,52"),
    "unused columns of any kind": with_columns(
        "{},note,note,when", '{0},"a\nb",5" disk,03/04/2024'
    ),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%y"),
    "month names": with_dates("%d %b %Y"),
    "midnight": with_dates("%Y-%m-%dT00:00:00"),
    "quoted throughout": "\ufeff"
    + "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "mixed line endings": CLEAN.replace("1\n", "1\r").replace("0\n", "0\r\n"),
    "accounting": CLEAN.replace("-80.25", "($80.25)").replace("1200.5", '"$1,200.50"'),
    "trailing minus": CLEAN.replace("-80.25", "80.25-"),
    "full-width digits": CLEAN.replace("1200.5", "\uff11\uff12\uff10\uff10\uff0e\uff15"),
    "a spreadsheet's error": CLEAN.replace("\n,52", "\n#DIV/0!,52"),
    "capital booleans": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_text_file_reads_as_the_clean_one(form, saved, assert_as_clean):
    assert_as_clean(saved(FORMS[form]))


@pytest.mark.parametrize("form", ["clean", "empty rows"])
def test_gzip(form, saved, assert_as_clean):
    assert_as_clean(saved(gzip.compress(FORMS[form].encode()), "data.csv.gz"))


@pytest.mark.parametrize(
    ("content", "message", "reading"),
    [
        (
            CLEAN.replace("\n,", "\nunknown,"),
            "'loan amount' has 'unknown' in row 4.*--missing",
            {"missing": ["unknown"]},
        ),
        (
            with_columns("{},Age ", "{0},1"),
            r"'age' \(column 2\) and 'Age ' \(column 7\).*--column",
            {"column": ["age=#2"]},
        ),
        (
            CLEAN.replace("age", "years"),
            "no column 'age'.*'years'.*--column",
            {"column": ["age=years"]},
        ),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (with_columns("{},note", "{0},é").encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (
            with_columns("{},note", "{0},x")[:-2],
            "Row 5 has 6 fields.*--short-rows",
            {"short_rows": True},
        ),
        (CLEAN.replace(",", "~"), "--separator", {"separator": "~"}),
    ],
)
def test_an_ambiguity_is_named_and_its_flag_resolves_it(
    content, message, reading, saved, read, model, assert_as_clean
):
    with pytest.raises(icereport.DataError, match=message):
        read(saved(content), model, ["y"])
    assert_as_clean(saved(content), **reading)


@pytest.mark.parametrize(
    ("content", "message", "reading", "values"),
    [
        (
            "x\n03/04/2024\n05/06/2024",
            "'x' has '03/04/2024' in row 2.*--date-format",
            {"date_format": "%d/%m/%Y"},
            [date(2024, 4, 3), date(2024, 6, 5)],
        ),
        (
            "x\n2024-01-05\n2024-01-06\nsoon",
            "'soon' in row 4",
            {"missing": ["soon"]},
            [date(2024, 1, 5), date(2024, 1, 6), None],
        ),
        ("x;z\n1.234;a\n5;b", "'1.234' in row 2.*--decimal", {"decimal": "comma"}, [1234, 5]),
        ("x\tz\n1,234\ta\n5\tb", "'1,234' in row 2.*--decimal", {"decimal": "comma"}, [1.234, 5]),
        (
            "x\n1\n2\n3+",
            r"'3\+' in row 4.*--column-type",
            {"column_type": ["x=text"]},
            ["1", "2", "3+"],
        ),
    ],
)
def test_a_doubtful_column_without_a_model_to_ask(content, message, reading, values, saved, read):
    with pytest.raises(icereport.DataError, match=message):
        read(saved(content))
    assert read(saved(content), **reading).frame["x"].to_list() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has 3 fields"),
        ('a,b\n1,2\n3,"4\n5,6\n', "Row 3 has a stray or unclosed quotation mark"),
        ('a,b\n"x\ny",2\n\n3\n', "Row 4 has 1 fields"),
        ("a,a\n1,2\n", "--column"),
    ],
)
def test_a_broken_file_is_refused(content, message, saved, read):
    with pytest.raises(icereport.DataError, match=message):
        read(saved(content))


@pytest.mark.parametrize("seed", range(12))
def test_any_text_in_a_cell_is_read_as_it_was_written(seed, tmp_path, read):
    rng = np.random.default_rng(seed)
    pieces = ["a", "é", " ", ",", ";", "\t", '"', "\n", "\r\n", "#", "\\"]
    cells = ["x^" + "".join(rng.choice(pieces, rng.integers(4))) for _ in range(60)]
    rows = list(zip(cells[:30], cells[30:], strict=True))
    separator = ",;\t"[seed % 3]
    with (tmp_path / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("a", "b"), *rows])
    table = read(tmp_path / "data.csv", separator=separator, column_type=["a=text", "b=text"])
    assert table.frame.rows() == rows


def test_changes_to_a_file_are_noted(saved, read):
    table = read(saved("kind,zip,n\nNA,00501,1\n\n None ,10001,2\n"))
    _, table = bind(lambda rows: rows.n, table, None, icereport.Settings())
    assert table.frame.rows() == [(None, "00501", 1), ("None", "10001", 2)]
    assert [note.split()[0] for note in table.notes] == ["Empty", "Words", "Spaces"]


def test_a_file_without_a_header_loses_no_row(saved, read):
    assert read(saved("1.5,2\n3,4\n")).frame.rows() == [(1.5, 2), (3, 4)]
    named = Ridge().fit(pd.DataFrame({"a": [0, 1], "b": [1, 3]}), [0, 1])
    with pytest.raises(icereport.DataError, match="--header-row 0"):
        read(saved("1.5,2\n3,4\n"), named)
    table = read(saved("1.5,2\n3,4\n"), named, header_row=0)
    assert list(icereport.ice(named, table)) == ["a", "b"]


def test_spreadsheet_day_numbers_are_dates_when_declared(saved, read):
    assert read(saved("x\n45294\n"), column_type=["x=date"]).frame.item() == date(2024, 1, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_dates("45%j"), "'opened=date'"),
        (CLEAN.replace("1234.0", "inf"), "infinite values in 'loan amount'"),
        (CLEAN.replace("1234.0", "about 1234"), "row 5, .* mend it or delete its row\\.$"),
        (CLEAN.replace("1234.0", "$5").replace("1200.5", "£5"), "not a number"),
    ],
)
def test_a_refusal_names_the_likely_cause(content, message, saved, assert_as_clean):
    with pytest.raises(icereport.IceReportError, match=message):
        assert_as_clean(saved(content))


@pytest.mark.parametrize("offset", ["+09:00", "+05:30", "Z"])
def test_times_keep_the_clock_they_were_written_on(offset, saved, read):
    table = read(saved(f"at\n2024-01-03T23:15:00{offset}\n2024-01-04T01:00:00{offset}\n"))
    assert list(icereport.ice(lambda rows: rows["at"].dt.hour, table)["at"].pdp) == [23, 1]


def test_changing_offsets_need_their_zone(saved, read):
    file = saved("at\n2024-01-03 10:00:00+01:00\n2024-07-03 11:00:00+02:00\n")
    with pytest.raises(icereport.DataError, match=r"row 3.*--time-zone"):
        read(file)
    table = read(file, time_zone="Europe/Paris")
    assert list(icereport.ice(lambda rows: rows["at"].dt.hour, table)["at"].pdp) == [10, 11]


def test_a_model_fitted_on_what_read_csv_gave(saved, read):
    file = saved(
        ",opened,code\n0,25/01/2024,2024-01-01\n1,26/03/2024,2024-02-01\n2,27/07/2024,2024-01-01\n"
    )
    raw = pd.read_csv(file)
    steps = (FunctionTransformer(month_of_text), ["opened"]), (OneHotEncoder(), ["code"])
    model = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), Ridge()).fit(
        raw, [1, 2, 6]
    )
    curves = icereport.ice(model, read(file, model))
    assert [found.axis.kind for found in curves.values()] == ["integer", "date", "nominal"]
    np.testing.assert_allclose(np.diag(curves["opened"].ice), model.predict(raw))


def test_the_target_is_read_as_the_models_classes(saved, read):
    model = LogisticRegression().fit(pd.DataFrame({"a": [0, 1]}), ["01", "None"])
    table = bind(
        model,
        read(saved("a,Class\n0,01\n1,None\n"), model, ["class"]),
        "class",
        icereport.Settings(),
    )[1]
    assert list(table.target) == ["01", "None"]


def test_a_model_without_names_gets_all_but_the_index_and_the_target(saved, read):
    model = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, 10])
    file = saved(",id,a,y,b\n0,p,1,9,2\n1,q,3,9,5\n")
    with pytest.raises(icereport.DataError, match="--drop"):
        bind(model, read(file, model, ["y"]), "y", icereport.Settings())
    _, table = bind(model, read(file, model, ["y"], drop=["id"]), "y", icereport.Settings())
    assert table.frame.columns == ["a", "b"]


def test_one_table_serves_two_models(saved):
    old = Ridge().fit(pd.DataFrame({"loan_amount": [0, 1], "a": [1, 3]}), [0, 1])
    new = Ridge().fit(pd.DataFrame({"b": [0, 1], "loan amount": [1, 3]}), [0, 1])
    file, settings = saved("a,b,id,loan amount\n1,2,x,3\n4,5,y,6\n"), icereport.Settings()
    table = read_table(str(file), [adapt(old), adapt(new)], [], settings, Reading())
    assert table.frame.columns == ["a", "b", "loan_amount"]
    assert bind(old, table, None, settings)[1].frame.rows() == [(3, 1), (6, 4)]
    assert bind(new, table, None, settings)[1].frame.rows() == [(2, 3), (5, 6)]


@pytest.fixture
def frame():
    return pl.DataFrame(X.to_dict("list"), nan_to_null=True).with_columns(
        pl.col("opened").cast(pl.Date),
        pl.col("loan amount").fill_nan(None),
        y=pl.Series([1, 0, 1, 0]),
    )


@pytest.mark.parametrize(
    ("writer", "suffix"),
    [("parquet", "parquet"), ("ipc", "arrow"), ("ipc_stream", "arrows"), ("ndjson", "jsonl")],
)
def test_other_formats(writer, suffix, frame, tmp_path, assert_as_clean):
    getattr(frame, f"write_{writer}")(tmp_path / "written")
    assert_as_clean((tmp_path / "written").rename(tmp_path / f"data [1].{suffix}"))


def test_a_parquet_folder_or_glob(frame, tmp_path, assert_as_clean):
    (folder := tmp_path / "parts").mkdir()
    frame[:2].write_parquet(folder / "a.parquet")
    frame[2:].write_parquet(folder / "b.parquet")
    (folder / "_SUCCESS").touch()
    assert_as_clean(folder)
    assert_as_clean(folder / "*.parquet")


def test_a_partitioned_folder_gives_its_column(frame, tmp_path, read):
    frame.write_parquet(tmp_path / "parts", partition_by="y")
    assert sorted(read(tmp_path / "parts").frame.select("age", "y").rows()) == [
        (28, 0),
        (31, 1),
        (45, 0),
        (52, 1),
    ]


def test_a_bad_json_line_is_named(saved, read):
    with pytest.raises(icereport.DataError, match="Line 2 "):
        read(saved('{"a": 1}\n{"a": NaN}\n', "data.jsonl"))


def workbook(file, **sheets):
    pytest.importorskip("fastexcel")
    with pytest.importorskip("xlsxwriter").Workbook(
        file, {"default_date_format": "dd/mm/yyyy"}
    ) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file


def test_a_workbook_with_a_cover_sheet_and_a_title(frame, tmp_path, assert_as_clean):
    rows = [[], ["Loans"], [], frame.columns, *frame[:2].rows(), [], *frame[2:].rows()]
    assert_as_clean(
        workbook(tmp_path / "data.xlsx", Cover=[["About", "these loans"]], Blank=[], Loans=rows)
    )


def test_a_workbook_keeps_every_digit_and_names_its_doubts(tmp_path, read):
    file = workbook(
        tmp_path / "data.xlsx",
        A=[["x"], [1.234567890123e-10], [1 / 3]],
        B=[[], ["x"], [1], [2], ["tbc"]],
    )
    with pytest.raises(icereport.DataError, match=r"'A', 'B'.*--sheet"):
        read(file)
    assert read(file, sheet="A").frame["x"].to_list() == [1.234567890123e-10, 1 / 3]
    with pytest.raises(icereport.DataError, match="'tbc' in row 5"):
        read(file, sheet="B")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("data.parquet", "could not be read"),
        ("data.csv.gz", "could not be read"),
        ("data.pdf", "give a CSV"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(name, message, saved, read):
    with pytest.raises(icereport.DataError, match=message):
        read(saved(CLEAN, name))


def test_an_absent_file(tmp_path, read):
    with pytest.raises(icereport.DataError, match="There is no file"):
        read(tmp_path / "nothing.csv")
