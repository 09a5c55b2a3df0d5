"""XGBoost's wrappers and its Booster."""

import json
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from icereport.inputs.models.library import Library, probabilities_of
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement, level_requirement

_LOG_LINKS = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")


class XGBoost(Library):
    is_booster = True
    is_single_precision = True

    @property
    def booster(self) -> Any:
        return self.estimator.get_booster() if hasattr(self.estimator, "fit") else self.estimator

    @cached_property
    def _learner(self) -> dict[str, Any]:
        return dict(json.loads(self.booster.save_config())["learner"])

    @property
    def _objective(self) -> str:
        return str(self._learner["objective"]["name"])

    def names(self) -> Any:
        return self.booster.feature_names

    def count(self) -> int:
        return int(self.booster.num_features())

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        needs = dict.fromkeys(range(self.count()), NUMBER)
        if places := [
            at for at, kind in enumerate(self.booster.feature_types or ()) if kind == "c"
        ]:
            for at in places:
                levels = (
                    _levels(self._stored_levels[at], column_values, at)
                    if self._stored_levels
                    else None
                )
                needs[at] = (
                    level_requirement(levels, as_category=True)
                    if levels
                    else Requirement("level", as_category=True)
                )
        return needs

    @cached_property
    def _stored_levels(self) -> list[dict[str, Any]]:
        """Kept since XGBoost 3.1. `get_categories` would need pyarrow, so they are read from the saved form."""
        saved = self.booster.save_raw("json").decode("utf-8", "replace")
        start = saved.find('"cats":{"enc"')
        return (
            []
            if start < 0
            else json.JSONDecoder().raw_decode(saved, start + len('"cats":'))[0]["enc"]
        )

    def classes(self) -> Any:
        if self.estimator is not self.booster or not self._objective.startswith(
            ("binary:logi", "multi:")
        ):
            return None
        sizes = self._learner["learner_model_param"]
        return range(max(2, int(sizes["num_class"]), int(sizes.get("num_target", 1))))

    def is_multi_label(self) -> bool:
        return self._objective.startswith("binary:")

    def has_log_link(self) -> bool:
        return self._objective in _LOG_LINKS

    def predict(self, native: Any) -> Any:
        if self.estimator is not self.booster:
            return self._wrapped(native)
        if self._objective in (
            "multi:softmax",
            "binary:logitraw",
        ):  # these answer with a class or a margin
            return probabilities_of(self.margin(native))
        return self.booster.predict(_matrix(native, self.booster))

    def margin(self, native: Any) -> Any:
        if self.estimator is self.booster:
            return self.booster.predict(_matrix(native, self.booster), output_margin=True)
        return self._wrapped(native, output_margin=True)

    def _wrapped(self, native: Any, **options: bool) -> Any:
        """XGBoost takes longer to look a frame over than to predict it. The columns are already in its order."""
        is_plain = type(self.estimator).__module__.startswith("xgboost.") and isinstance(
            native, pd.DataFrame
        )
        if (
            is_plain
            and set(native.dtypes) == {np.dtype(float)}
            and list(native) == self.booster.feature_names
        ):
            return self.estimator.predict(native.to_numpy(), validate_features=False, **options)
        return self.estimator.predict(native, **options)

    def parameters(self) -> dict[str, Any]:
        if self.estimator is not self.booster:
            return super().parameters()
        return {"objective": self._objective, "rounds": self.booster.num_boosted_rounds()}

    def name(self) -> str:
        return "XGBoost Booster" if self.estimator is self.booster else super().name()

    def notes(self) -> list[str]:
        best = self.booster.attr("best_iteration") if self.estimator is self.booster else None
        if best is None or int(best) + 1 == (rounds := self.booster.num_boosted_rounds()):
            return []
        return [
            f"The Booster predicts with all {rounds} rounds, as do these curves; its best was {int(best) + 1}."
        ]


def _matrix(native: Any, booster: Any) -> Any:
    import xgboost

    if hasattr(native, "columns"):
        return xgboost.DMatrix(native, enable_categorical=True)
    return xgboost.DMatrix(
        native, feature_names=booster.feature_names, feature_types=booster.feature_types
    )


def _levels(stored: dict[str, Any], column_values: ColumnValues, position: int) -> list[Any] | None:
    if "offsets" not in stored:
        return list(stored["values"])
    content, offsets = bytes(value % 256 for value in stored["values"]), stored["offsets"]
    if content.isascii():
        return [content[start:end].decode() for start, end in pairwise(offsets)]
    # XGBoost may count characters for bytes, which garbles such levels; they can only be recognised.
    seen = [str(value) for value in column_values(position) if value is not None]
    for levels in (seen, sorted(seen)):
        lengths = [
            list(accumulate(map(len, texts), initial=0))
            for texts in (levels, map(str.encode, levels))
        ]
        if offsets in lengths and "".join(levels).encode().startswith(content):
            return levels
    return None
