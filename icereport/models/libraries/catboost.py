"""CatBoost's estimators, its model files, and the plain CatBoost object that those load as."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.errors import require
from icereport.models.declared import (
    Constraints,
    Declared,
    EnsembleSize,
    FileFormat,
    Objective,
    most_leaves,
    objective_named,
    parameter,
)
from icereport.models.estimators import Booster

_BINARY_SIGNATURE = b"CBM1"
_MULTI_LABEL_LOSSES = ("MultiLogloss", "MultiCrossEntropy")
_CLASS_LOSSES = (
    "Logloss",
    "CrossEntropy",
    "MultiClass",
    "MultiClassOneVsAll",
    *_MULTI_LABEL_LOSSES,
)
_LINKS = {"Poisson": "log", "Tweedie": "log", "Cox": "cox"}
_SHOWN_PARAMETERS = ("loss_function", "learning_rate", "depth", "l2_leaf_reg", "grow_policy")
# These need a validation set, write files, or are other names for what a refit sets.
_DROPPED_FOR_REFITS = (
    "n_estimators",
    "num_boost_round",
    "num_trees",
    "eta",
    "random_state",
    "verbose",
    "silent",
    "verbose_eval",
    "use_best_model",
    "early_stopping_rounds",
    "od_type",
    "od_wait",
    "od_pval",
    "save_snapshot",
)
# CatBoost refuses missing levels, so people fill them with one of these before a fit.
_STAND_INS = (
    "missing",
    "",
    "nan",
    "NaN",
    "NA",
    "N/A",
    "<NA>",
    "None",
    "null",
    "Missing",
    "MISSING",
)
# The key of a level in CatBoost's tables of counts is its hash multiplied twice by this.
_HASH_FACTOR = 0x4906BA494954CB65
_BOOLEANS = {"true": True, "false": False}


def _recognises(file: Path, start: bytes) -> bool:
    if not start.lstrip().startswith(b"{"):
        return start.startswith(_BINARY_SIGNATURE)
    content = file.read_bytes()
    return b'"oblivious_trees"' in content or b'"features_info"' in content


def _load(file: Path) -> Any:
    catboost = require("catboost", "A CatBoost model")
    with file.open("rb") as stream:
        is_binary = stream.read(len(_BINARY_SIGNATURE)) == _BINARY_SIGNATURE
    return catboost.CatBoost().load_model(str(file), format="cbm" if is_binary else "json")


class CatBoost(Booster):
    """A plain CatBoost object, or an estimator such as CatBoostRegressor."""

    file_format = FileFormat(_recognises, _load)

    @cached_property
    def _loss_with_options(self) -> str:
        return str(self.final.get_all_params().get("loss_function", ""))

    @property
    def _loss(self) -> str:
        return self._loss_with_options.partition(":")[0]

    @property
    def _is_plain(self) -> bool:
        """The plain class has no `predict_proba`, and its `predict` gives a margin by default."""
        return type(self.final).__name__ == "CatBoost"

    def hyperparameters(self) -> dict[str, Any]:
        found = self.final.get_all_params()
        shown = {name: found.get(name) for name in _SHOWN_PARAMETERS}
        return shown | {"trees": self.final.tree_count_}

    def fitted_columns(self) -> tuple[Any, int | None]:
        names = self.final.feature_names_
        if names == [str(position) for position in range(len(names))]:
            return None, len(names)  # it was fitted on an array
        return names, len(names)

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        found = dict.fromkeys(range(len(self.final.feature_names_)), NUMBER)
        found |= dict.fromkeys(self.final.get_text_feature_indices(), Requirement("text"))
        return found | _level_requirements(self.final, column_values)

    def _classes(self) -> Any:
        if not self._is_plain:
            return None
        if len(self.final.classes_):  # whatever its loss, which may be the user's own
            return self.final.classes_
        if self._loss in _CLASS_LOSSES:
            return range(2)
        return None

    def declared(self) -> Declared:
        multi_label = self._loss in _MULTI_LABEL_LOSSES
        if self._loss == "LogLinQuantile":  # it predicts the logarithm of a quantile
            return Declared("regressor", link="log", gives_margin=True)
        return Declared("regressor", self._classes(), multi_label, _LINKS.get(self._loss))

    def fitted_objective(self) -> Objective:
        options = dict(re.findall(r"(\w+)=([^;]+)", self._loss_with_options))
        quantiles = options.get("alpha", "0.5").split(",")
        return objective_named(self._loss, options.get("variance_power"), quantiles)

    def ask(self, method: str, native: Any) -> Any:
        if method == "predict" and self._is_plain and self.final is self.estimator:
            return self.final.predict(native, prediction_type=self._prediction_type())
        return super().ask(method, native)

    def _prediction_type(self) -> str:
        """The `prediction_type` with which the plain class gives its response."""
        if self._classes() is not None:
            return "Probability"
        if _LINKS.get(self._loss) == "log":
            return "Exponent"
        if self._loss == "RMSEWithUncertainty":
            return self._loss
        return "RawFormulaVal"

    def margin(self, native: Any) -> Any:
        return self.final.predict(self.through_steps(native), prediction_type="RawFormulaVal")

    def constraints(self) -> Constraints:
        """A fitted model numbers its constraints among its numeric columns only."""
        model = self.final
        others = {
            *model.get_cat_feature_indices(),
            *model.get_text_feature_indices(),
            *model.get_embedding_feature_indices(),
        }
        numeric = [at for at in range(len(model.feature_names_)) if at not in others]
        saved = model.get_all_params().get("monotone_constraints", {})
        return Constraints({numeric[int(rank)]: int(sign) for rank, sign in saved.items() if sign})

    def ensemble_size(self) -> EnsembleSize:
        own = self.final.get_params(deep=False)
        rounds = ["n_estimators", "num_boost_round", "num_trees", "iterations"]
        learning_rate = None  # unless it is given, CatBoost suits it to the number of rounds
        if "eta" in own or "learning_rate" in own:
            learning_rate = parameter(own, ["eta", "learning_rate"])
        return EnsembleSize(
            trees=parameter(own, rounds, 1000),
            learning_rate=learning_rate,
            bins=parameter(own, ["max_bin", "border_count"], 254),
            leaves=most_leaves(None, parameter(own, ["max_depth", "depth"], 6).value),
        )

    def unfitted_copy(self) -> Any:
        fitted = self.final
        parameters = {
            name: value
            for name, value in fitted.get_params().items()
            if name not in _DROPPED_FOR_REFITS
        }
        parameters["iterations"] = fitted.tree_count_
        # The automatic learning rate would change with the number of iterations.
        parameters["learning_rate"] = fitted.learning_rate_
        # These columns may have been named to `fit`, and not in a parameter.
        parameters["cat_features"] = tuple(fitted.get_cat_feature_indices()) or None
        parameters["text_features"] = tuple(fitted.get_text_feature_indices()) or None
        parameters = {name: value for name, value in parameters.items() if value is not None}
        if self._is_plain:
            return type(fitted)(parameters)
        return type(fitted)(**parameters)

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        # CatBoost refuses to be given one parameter under two of its names.
        own = self.final.get_params(deep=False)
        seed_name = "random_state" if "random_state" in own else "random_seed"
        parameters: dict[str, Any] = {seed_name: seed, "thread_count": 1}
        parameters["allow_writing_files"] = False
        if "verbose" not in own and "silent" not in own:
            parameters["logging_level"] = "Silent"
        return parameters


# The levels of its fit. CatBoost keeps only their hashes, so it can confirm a level but cannot list
# them. Each value in the table is hashed in every spelling that it may have had, and looked up.


def _level_requirements(model: Any, column_values: ColumnValues) -> dict[int, Requirement]:
    """The requirement of each of the model's categorical columns, by position."""
    in_table = {}
    texts = set(_STAND_INS)
    for position in model.get_cat_feature_indices():
        in_table[position] = [value for value in column_values(position) if value is not None]
        for spelling in _spellings(in_table[position]):
            texts.update(map(_hashed_text, spelling))
    if not in_table:
        return {}

    saved = _saved_with_hashes(model, sorted(texts))
    if saved is None:
        return dict.fromkeys(in_table, Requirement("level", refuses_missing=True))
    counted, split_on = _confirmed_texts(saved)
    return {
        position: _requirement(values, counted.get(position), split_on.get(position))
        for position, values in in_table.items()
    }


def _spellings(values: list[Any]) -> list[list[Any]]:
    """The ways in which a column may have been given to `fit`, each as its distinct values."""
    cells = [str(value) for value in values]
    readers = (str, _as_integer, str.strip, _as_boolean, _as_boolean_text)
    return [list(dict.fromkeys(map(reader, cells))) for reader in readers]


def _as_integer(text: str) -> Any:
    digits = text.strip().removesuffix(".0")
    if digits.removeprefix("-").isdecimal():
        return int(digits)
    return text.strip()


def _as_boolean(text: str) -> Any:
    return _BOOLEANS.get(text.strip().lower(), text)


def _as_boolean_text(text: str) -> str:
    return str(_as_boolean(text))


def _hashed_text(value: Any) -> str:
    """The text that CatBoost hashes for a value."""
    if isinstance(value, bool):
        return str(int(value))
    return str(value)


def _requirement(
    values: list[Any], counted: set[str] | None, split_on: set[str] | None
) -> Requirement:
    """One column's requirement, from its values in the table and what `_confirmed_texts` found."""
    confirmed = counted or split_on or set()
    if counted is None and split_on is None:
        stand_in: str | None = _STAND_INS[0]  # the model never reads this column, so any will do
    else:
        stand_in = _stand_in(values, confirmed)
    requirement = Requirement("level", refuses_missing=True, stand_in=stand_in)

    spelling = _best_spelling(values, confirmed)
    known = [value for value in spelling if _hashed_text(value) in confirmed]
    if counted is not None:
        levels = known
    elif known:
        levels = spelling  # a level that no tree tests may still have been in the fit
    else:
        return requirement
    if stand_in is not None:
        levels = list(dict.fromkeys([*map(_hashed_text, levels), stand_in]))
    return replace(requirement, levels=tuple(sorted(levels)))


def _stand_in(values: list[Any], confirmed: set[str]) -> str | None:
    """The level that stood for a missing value in the fit, if only one can have."""
    candidates = [text for text in _STAND_INS if text in confirmed]
    if len(candidates) > 1:
        cells = set(map(str, values))
        candidates = [text for text in candidates if text not in cells]
    return candidates[0] if len(candidates) == 1 else None


def _best_spelling(values: list[Any], confirmed: set[str]) -> list[Any]:
    """The spelling with most confirmed levels. CatBoost would take any other for new levels."""

    def confirmed_count(spelling: list[Any]) -> int:
        return sum(_hashed_text(value) in confirmed for value in spelling)

    spellings = _spellings(values)
    if all(isinstance(value, int) for value in values):
        spellings.insert(0, values)
    of_one_type = [spelling for spelling in spellings if len(set(map(type, spelling))) <= 1]
    return max(of_one_type, key=confirmed_count)


def _confirmed_texts(saved: dict[str, Any]) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    """
    Which of the hashed texts the model knows, by column position.

    The first result has the columns with a table of counts, which holds every level of the fit.
    The second has every column that the trees use, with only the levels that they test one by one.
    """
    info = saved["features_info"]
    hashes = {entry["value"]: _signed(entry["hash"]) for entry in info.get("cat_features_hash", ())}
    features = info["categorical_features"]
    split_on = {}
    for feature in features:
        if "values" in feature:
            tested = {text for text, number in hashes.items() if number in feature["values"]}
            split_on[feature["flat_feature_index"]] = tested

    counted = {}
    for identifier, table in saved.get("ctr_data", {}).items():
        elements = json.loads(identifier)["identifier"]  # a table may combine several columns
        positions = [
            features[element["cat_feature_index"]]["flat_feature_index"]
            for element in elements
            if "cat_feature_index" in element
        ]
        for position in positions:
            split_on.setdefault(position, set())
        if [element["combination_element"] for element in elements] == ["cat_feature_value"]:
            keys = set(map(int, table["hash_map"][:: table["hash_stride"]]))
            counted[positions[0]] = {
                text for text, number in hashes.items() if _HASH_FACTOR**2 * number % 2**64 in keys
            }
    return counted, split_on


def _signed(number: int) -> int:
    """An unsigned 32-bit number, read as a signed one."""
    return number - 2**32 if number >= 2**31 else number


def _saved_with_hashes(model: Any, texts: list[str]) -> dict[str, Any] | None:
    """The model's JSON form, with the hash of each text. A model with text features has none."""
    import catboost

    # CatBoost lists the hashes of the levels in a pool of rows that is saved with the model.
    categorical = model.get_cat_feature_indices()
    positions = range(len(model.feature_names_))
    rows = []
    for text in texts:
        rows.append([text if position in categorical else 0.0 for position in positions])
    pool = catboost.Pool(rows, cat_features=categorical, feature_names=model.feature_names_)
    with TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        try:
            model.save_model(str(file), format="json", pool=pool)
        except catboost.CatBoostError:
            return None
        return dict(json.loads(file.read_bytes()))
