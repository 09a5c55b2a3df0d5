"""
Finds the levels that a CatBoost model was fitted on.

CatBoost keeps only hashes of its levels, so it can confirm a level but cannot list them. Each value
in the table is therefore hashed in every spelling that it may have had, and looked up in the model.
"""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icereport.data.levels import ColumnValues, Requirement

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


def level_requirements(model: Any, column_values: ColumnValues) -> dict[int, Requirement]:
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
