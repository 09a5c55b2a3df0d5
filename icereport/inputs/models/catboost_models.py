"""CatBoost's wrappers, and the plain CatBoost object that its files load as."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icereport.inputs.models.library import Library
from icereport.inputs.needs import NUMBER, Evidence, Need

_CLASS_LOSSES = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "MultiLogloss", "MultiCrossEntropy")
_SHOWN_PARAMETERS = ("loss_function", "learning_rate", "depth", "l2_leaf_reg", "grow_policy")
_STAND_INS = ("", "nan", "NaN", "NA", "N/A", "<NA>", "None", "null", "missing", "Missing", "MISSING")
_HASH_FACTOR = 0x4906BA494954CB65  # CatBoost keys its tables of levels by multiplying their hashes with this


class CatBoost(Library):
    is_booster = True

    @cached_property
    def _loss(self) -> str:
        return str(self.estimator.get_all_params().get("loss_function", "")).partition(":")[0]

    @property
    def _is_plain(self) -> bool:
        return type(self.estimator).__name__ == "CatBoost"

    def names(self) -> Any:
        names = self.estimator.feature_names_
        return None if names == [str(at) for at in range(len(names))] else names

    def count(self) -> int:
        return len(self.estimator.feature_names_)

    def needs(self, evidence: Evidence) -> dict[int, Need]:
        needs = dict.fromkeys(range(self.count()), NUMBER)
        needs |= dict.fromkeys(self.estimator.get_text_feature_indices(), Need("text"))
        seen = {at: _spellings(evidence(at)) for at in self.estimator.get_cat_feature_indices()}
        known = self._known({at: list(dict.fromkeys((*texts, *_STAND_INS))) for at, texts in seen.items()})
        anywhere = {level for levels in known.values() for level in levels}
        for at, texts in seen.items():
            spare = [text for text in _STAND_INS if text in known.get(at, anywhere)]
            spare = spare if len(spare) < 2 else [text for text in spare if text not in texts]
            need = Need("level", refuses_missing=True, stand_in=spare[0] if len(spare) == 1 else None)
            needs[at] = replace(need, levels=tuple(known[at])) if known.get(at) else need
        return needs

    def _known(self, seen: dict[int, list[str]]) -> dict[int, list[Any]]:
        """CatBoost keeps only hashes of levels, so it can confirm a level but cannot list them."""
        if not seen:
            return {}
        saved = self._saved_with_hashes(seen)
        hashes = {entry["value"]: entry["hash"] for entry in saved["features_info"].get("cat_features_hash", ())}
        columns = [entry["flat_feature_index"] for entry in saved["features_info"].get("categorical_features", ())]
        known = {}
        for identifier, table in saved.get("ctr_data", {}).items():
            [first, *others] = json.loads(identifier)["identifier"]
            if not others and first["combination_element"] == "cat_feature_value":
                at, keys = columns[first["cat_feature_index"]], set(table["hash_map"][:: table["hash_stride"]])
                known[at] = _as_given([text for text in seen[at] if text in hashes and _key(hashes[text]) in keys])
        return known

    def _saved_with_hashes(self, seen: dict[int, list[str]]) -> dict[str, Any]:
        import catboost

        texts = sorted({text for spellings in seen.values() for text in spellings})
        rows = [[text if at in seen else 0.0 for at in range(self.count())] for text in texts]
        pool = catboost.Pool(rows, cat_features=list(seen), feature_names=self.estimator.feature_names_)
        with TemporaryDirectory() as folder:
            file = Path(folder, "model.json")
            try:
                self.estimator.save_model(str(file), format="json", pool=pool)
            except catboost.CatBoostError:
                return {"features_info": {}}  # a model with text features has no JSON form
            return dict(json.loads(file.read_bytes()))

    def classes(self) -> Any:
        if not self._is_plain or self._loss not in _CLASS_LOSSES:
            return None
        return self.estimator.classes_ if len(self.estimator.classes_) else range(2)

    def has_log_link(self) -> bool:
        return self._loss in ("Poisson", "Tweedie")

    def predict(self, native: Any) -> Any:
        if self.classes() is not None:
            return self.estimator.predict(native, prediction_type="Probability")
        if self._is_plain and self.has_log_link():
            return self.estimator.predict(native, prediction_type="Exponent")
        return self.estimator.predict(native)

    def margin(self, native: Any) -> Any:
        return self.estimator.predict(native, prediction_type="RawFormulaVal")

    def parameters(self) -> dict[str, Any]:
        found = self.estimator.get_all_params()
        return {name: found.get(name) for name in _SHOWN_PARAMETERS} | {"trees": self.estimator.tree_count_}


def _spellings(values: Any) -> list[str]:
    """As CatBoost would hash each value, and as it would have if the value had been tidier."""
    texts = [str(value) for value in values if value is not None]
    tidy = [text.strip().removesuffix(".0") for text in texts]
    numbers = [str(int(text)) for text in tidy if text.isdecimal()]
    truths = [text.title() for text in tidy if text.lower() in ("true", "false")]
    return list(dict.fromkeys((*texts, *tidy, *numbers, *truths)))


def _as_given(texts: list[str]) -> list[Any]:
    """CatBoost hashes an integer as its text, so either may be handed to it."""
    are_integers = all(text.removeprefix("-").isdecimal() and str(int(text)) == text for text in texts)
    return sorted(map(int, texts)) if are_integers else list(texts)


def _key(level_hash: int) -> str:
    signed = level_hash - 2**32 if level_hash >= 2**31 else level_hash
    return str(_HASH_FACTOR * _HASH_FACTOR * signed % 2**64)
