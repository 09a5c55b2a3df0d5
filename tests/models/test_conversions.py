"""A file's columns reach the model as they did in its fit, or the report says that they may not."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import icereport
from icereport.data.files import read_table
from icereport.models.binding import bind
from icereport.models.libraries.registry import adapt
from icereport.models.predictor import Predictor
from icereport.settings.reading import Reading


def unchanged(rows):
    return rows


def encoded(encoder, hidden=False):
    """A pipeline. Behind a step of the user's own, it does not say which levels it knows."""
    steps = [make_column_transformer((encoder, ["kind"]), remainder="passthrough"), Ridge(1e-6)]
    if hidden:
        steps.insert(0, FunctionTransformer(unchanged))
    return make_pipeline(*steps)


@pytest.fixture
def file_of(tmp_path):
    """Writes a file whose `kind` takes these spellings, and gives its path and the response."""

    def write(spellings):
        codes = np.arange(60) % len(spellings)
        lines = [f"{row % 7},{spellings[code]}" for row, code in enumerate(codes)]
        (tmp_path / "data.csv").write_text("\n".join(["x,kind", *lines]))
        return tmp_path / "data.csv", (codes + 1.0) ** 2

    return write


def bound(model, file, target=None, settings=None, **reading):
    """The predictions for the file's rows, and the shaped table."""
    settings = icereport.Settings(**settings or {})
    targets = [target] if target else []
    table = read_table(str(file), [adapt(model)], targets, settings, Reading(**reading))
    adapter, table = bind(model, table, target, settings)
    return Predictor(adapter, table.layout).raw(table.frame)[:, 0], table


FITS = {
    "leading spaces": ([" a", " b", " c"], {}),
    "None read as missing": (["a", "None", "c"], {}),
    "None kept": (["a", "None", "c"], {"keep_default_na": False}),
    "NA kept": (["EU", "NA", "SA"], {"keep_default_na": False}),
    "codes as text": (["1", "2", "3"], {"dtype": {"kind": str}}),
    "codes as numbers": (["01", "02", "03"], {}),
    "booleans as text": (["true", "false"], {"dtype": {"kind": str}}),
    "dates as text": (["2024-01-05", "2024-02-05", "2024-03-05"], {}),
    "dates that could be either": (["01/02/2024", "03/04/2024"], {}),
    "a word among numbers": (["0", "1", "2", "3+"], {}),
}


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("fit", FITS)
def test_a_model_that_lists_no_levels_gets_what_it_was_fitted_on(fit, unknown, file_of):
    spellings, options = FITS[fit]
    file, y = file_of(spellings)
    X = pd.read_csv(file, **options)
    model = encoded(OneHotEncoder(handle_unknown=unknown), hidden=True).fit(X, y)
    predictions, table = bound(model, file)
    np.testing.assert_allclose(predictions, y, atol=1e-3)
    assert not any("--missing" in note for note in table.notes)


@pytest.mark.parametrize("encoder", ["TargetEncoder", "OneHotEncoder", "OrdinalEncoder"])
@pytest.mark.parametrize("fit", ["leading spaces", "None read as missing", "codes as text"])
def test_category_encoders(fit, encoder, file_of):
    spellings, options = FITS[fit]
    file, y = file_of(spellings)
    X = pd.read_csv(file, **options)
    step = getattr(pytest.importorskip("category_encoders"), encoder)(cols=["kind"])
    model = make_pipeline(step, Ridge()).fit(X, y)
    predictions, table = bound(model, file)
    is_as_in_python = np.allclose(predictions, model.predict(X))
    if (fit, encoder) == ("None read as missing", "OrdinalEncoder") and not is_as_in_python:
        assert any("None was kept as a level in 'kind'" in note for note in table.notes)
    else:
        assert is_as_in_python


@pytest.mark.parametrize("fit", ["leading spaces", "None read as missing"])
def test_prepare_gets_what_it_did_in_the_fit(fit, file_of):
    file, y = file_of(FITS[fit][0])

    def prepare(rows):
        return pd.get_dummies(rows.fillna({"kind": "unknown"}))

    model = Ridge(1e-6).fit(prepare(pd.read_csv(file)), y)
    predictions, _ = bound(model, file, settings={"prepare": prepare})
    np.testing.assert_allclose(predictions, y, atol=1e-3)


def test_spaces_are_still_removed_for_a_model_fitted_without_them(file_of):
    file, y = file_of(["a", "b", "c"])
    model = encoded(OneHotEncoder(handle_unknown="ignore"), hidden=True).fit(pd.read_csv(file), y)
    predictions, table = bound(model, file_of([" a", "b ", "c"])[0])
    np.testing.assert_allclose(predictions, y, atol=1e-3)
    assert table.notes == ("Spaces around the text were removed in 'kind'.",)


def test_none_is_noted_if_the_model_could_mean_either(file_of):
    def model(rows):
        return rows.kind.map({"a": 1, "None": 2, np.nan: 3}).fillna(0)

    file, _ = file_of(["a", "None"])
    predictions, table = bound(model, file)
    assert set(predictions) == {1, 2}
    assert "None was kept as a level in 'kind'" in table.notes[0]
    assert set(bound(model, file, missing=["None"])[0]) == {1, 3}


@pytest.mark.parametrize("hidden", [False, True])
def test_gaps_that_were_filled_before_the_fit(hidden, file_of):
    file, y = file_of(["a", "", "c"])
    X = pd.read_csv(file)
    model = encoded(OneHotEncoder(handle_unknown="ignore"), hidden).fit(X.fillna("None"), y)
    for table in (bound(model, file)[1], bind(model, X, None, icereport.Settings())[1]):
        [note] = table.notes
        assert "'kind'" in note
        assert "20 of 60 rows" in note
        assert "--missing-level" in note
    predictions, table = bound(model, file, missing_level="None")
    np.testing.assert_allclose(predictions, y, atol=1e-3)
    assert table.notes == ()


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("imputer", [None, SimpleImputer(strategy="most_frequent")])
def test_gaps_that_the_model_handles_are_not_noted(imputer, hidden, file_of):
    file, y = file_of(["a", "", "c"])
    encoder = make_pipeline(imputer, OneHotEncoder(handle_unknown="ignore"))
    model = encoded(encoder, hidden).fit(pd.read_csv(file), y)
    assert bound(model, file)[1].notes == ()


def test_a_doubt_is_told_if_the_model_then_fails(file_of):
    file, y = file_of(["1", "2", "3"])
    model = make_pipeline(FunctionTransformer(unchanged), Ridge()).fit(pd.read_csv(file), y)
    with pytest.raises(icereport.DataError, match=r"'\?' in row 4.*--missing"):
        bound(model, file_of(["1", "2", "?"])[0])


def test_the_advice_for_a_model_fitted_on_dummies_works(file_of, run, tmp_path):
    file, y = file_of(["a", "b", "c"])
    joblib.dump(Ridge(1e-6).fit(pd.get_dummies(pd.read_csv(file)), y), tmp_path / "model.joblib")
    command = ["build", tmp_path / "model.joblib", file, "-o", tmp_path / "out.json", "--jobs", 1]
    assert "--prepare pandas:get_dummies" in " ".join(run(*command).stderr.split())
    assert run(*command, "--prepare", "pandas:get_dummies").returncode == 0
    kind = icereport.load(tmp_path / "out.json")["kind"]
    assert dict(zip(kind.grid, kind.pdp.round(3), strict=True)) == {"a": 1, "b": 4, "c": 9}


def test_words_that_were_coded_before_the_fit(file_of):
    file, y = file_of(["No", "Yes"])
    X = pd.read_csv(file)
    coded = (X.kind == "Yes").astype(int)
    classifier = LogisticRegression().fit(X[["x"]], coded)
    assert list(bound(classifier, file, "kind")[1].target) == list(coded)
    with pytest.raises(icereport.DataError, match="--prepare") as refusal:
        bound(Ridge().fit(X.assign(kind=coded), y), file)
    assert "--missing" not in str(refusal.value)

    file, _ = file_of(["good", "bad"])
    derived = {"derived": {"is_bad": "CAST(kind = 'bad' AS INT)"}}
    table = bound(classifier, file, "is_bad", derived)[1]
    assert list(table.target) == list(coded)
    assert table.notes == ()


class Expanding:
    """It declares the columns that it makes, not those that it takes."""

    feature_names_in_ = np.array(["x", "kind[a]", "kind[b]"])

    def predict(self, rows):
        return rows["x"] * (rows["kind"] == "a") / 3


class ByPosition(Expanding):
    def predict(self, rows):
        return rows.iloc[:, 0]


def test_a_table_that_works_as_it_was_given_is_not_refused(file_of):
    X = pd.read_csv(file_of(["a", "b"])[0])
    kind = icereport.ice(Expanding(), X)["kind"]
    np.testing.assert_allclose(kind.ice, np.outer(X.x / 3, kind.grid == "a"))
    with pytest.raises(icereport.DataError, match="lacks"):
        icereport.ice(ByPosition(), X)


def test_a_function_gets_its_segments_and_any_other_column_that_it_needs():
    X = pd.DataFrame({"a": [1.0, 2, 3], "shop": [1, 1, 2], "years": [1.0, 2, 2]})

    def features(model, **settings):
        return bind(model, X, None, icereport.Settings(**settings))[1].frame.columns

    assert features(lambda rows: rows.a, segments="shop", exposure="years") == ["a", "shop"]
    assert features(lambda rows: rows.shop, groups="shop") == ["a", "shop", "years"]
    of_two = Ridge().fit(X[["a", "years"]].to_numpy(), X.a)
    assert features(of_two, segments="shop") == ["a", "years"]


def test_facts_about_rows_are_read_from_a_file(tmp_path):
    file = tmp_path / "data.csv"
    file.write_text("id,a,shop,years,base,area\n007,1,p,0.5,-1,N\n7,2,q,1,0,S\n8,4,p,2,1,N\n")
    settings = {
        "id_column": "id",
        "groups": "shop",
        "exposure": "years",
        "offset": "base",
        "segments": ["area"],
    }
    for X in (pd.DataFrame({"a": [0, 1]}), [[0], [1]]):
        table = bound(Ridge().fit(X, [0, 1]), file, settings=settings)[1]
        assert table.frame.columns == ["a"]
        assert list(table.ids) == ["007", "7", "8"]
        assert list(table.groups) == [0, 1, 0]
        assert list(table.exposure) == [0.5, 1, 2]
        assert list(table.offset) == [-1, 0, 1]
        assert table.segments["area"].to_list() == ["N", "S", "N"]
