"""CatBoost keeps only hashes of its levels, so it can confirm a level but cannot list them."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icereport.inputs.requirements import ColumnValues, Requirement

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
_HASH_FACTOR = (
    0x4906BA494954CB65  # CatBoost keys its tables of levels by multiplying their hashes with this
)
_TRUTHS = {"true": True, "false": False}


def _as_whole(text: str) -> Any:
    digits = text.strip().removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() else text.strip()


# What a cell may have been when the model was fitted. CatBoost would take a wrong guess for a new level.
_READINGS: tuple[Callable[[str], Any], ...] = (
    str,
    _as_whole,
    str.strip,
    lambda text: _TRUTHS.get(text.strip().lower(), text),
    lambda text: text.strip().title() if text.strip().lower() in _TRUTHS else text,
)


def level_requirements(model: Any, column_values: ColumnValues) -> dict[int, Requirement]:
    """For each of its categorical columns."""
    seen = {
        at: [value for value in column_values(at) if value is not None]
        for at in model.get_cat_feature_indices()
    }
    if not seen:
        return {}
    texts = {
        _hashed_text(read(str(value)))
        for column in seen.values()
        for value in column
        for read in _READINGS
    }
    saved = _saved_with_hashes(model, sorted({*texts, *_STAND_INS}))
    if saved is None:
        return dict.fromkeys(seen, Requirement("level", refuses_missing=True))
    counted, split_on = _confirmed(saved)
    return {at: _need(column, counted.get(at), split_on.get(at)) for at, column in seen.items()}


def _need(seen: list[Any], counted: set[str] | None, split_on: set[str] | None) -> Requirement:
    """`counted` are all the levels it saw, of those asked about; `split_on` are only those that its trees test."""
    cells, confirmed = list(map(str, seen)), counted or split_on or set()
    spare = [text for text in _STAND_INS if text in confirmed]
    spare = spare if len(spare) < 2 else [text for text in spare if text not in cells]
    if counted is None and split_on is None:
        spare = list(_STAND_INS[:1])  # it never reads this column
    need = Requirement(
        "level", refuses_missing=True, stand_in=spare[0] if len(spare) == 1 else None
    )
    as_given = [seen] if all(isinstance(value, int) for value in seen) else []
    readings = [*as_given, *(list(dict.fromkeys(map(read, cells))) for read in _READINGS)]
    alike = [values for values in readings if len(set(map(type, values))) <= 1]
    values = max(
        alike, key=lambda values: sum(_hashed_text(value) in confirmed for value in values)
    )
    known = [value for value in values if _hashed_text(value) in confirmed]
    if not known and counted is None:
        return need
    levels = values if counted is None else known
    if need.stand_in is not None:
        levels = list(dict.fromkeys((*map(_hashed_text, levels), need.stand_in)))
    return replace(need, levels=tuple(sorted(levels)))


def _hashed_text(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _confirmed(saved: dict[str, Any]) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    info = saved["features_info"]
    hashes = {entry["value"]: _signed(entry["hash"]) for entry in info.get("cat_features_hash", ())}
    columns = [feature["flat_feature_index"] for feature in info["categorical_features"]]
    split_on = {
        at: {text for text, number in hashes.items() if number in feature["values"]}
        for at, feature in zip(columns, info["categorical_features"], strict=True)
        if "values" in feature
    }
    counted = {}
    for identifier, table in saved.get("ctr_data", {}).items():
        elements = json.loads(identifier)["identifier"]
        places = [
            columns[part["cat_feature_index"]] for part in elements if "cat_feature_index" in part
        ]
        split_on |= {at: set() for at in places if at not in split_on}
        if [part["combination_element"] for part in elements] == ["cat_feature_value"]:
            keys = set(map(int, table["hash_map"][:: table["hash_stride"]]))
            counted[places[0]] = {
                text for text, number in hashes.items() if _HASH_FACTOR**2 * number % 2**64 in keys
            }
    return counted, split_on


def _signed(number: int) -> int:
    return number - 2**32 if number >= 2**31 else number


def _saved_with_hashes(model: Any, texts: list[str]) -> dict[str, Any] | None:
    """Its JSON form, which lists the hash of each text in a pool. A model with text features has none."""
    import catboost

    places = model.get_cat_feature_indices()
    rows = [
        [text if at in places else 0.0 for at in range(len(model.feature_names_))] for text in texts
    ]
    pool = catboost.Pool(rows, cat_features=places, feature_names=model.feature_names_)
    with TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        try:
            model.save_model(str(file), format="json", pool=pool)
        except catboost.CatBoostError:
            return None
        return dict(json.loads(file.read_bytes()))
