"""XGBoost's Booster, its scikit-learn wrappers and its JSON and UBJSON files."""

import json
import re
from collections.abc import Collection, Iterable, Sized
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import require
from icereport.models.answers import ObservedRows, probabilities_of, row_count
from icereport.models.base import SINGLE_PRECISION, comes_from, own_class_name
from icereport.models.declared import (
    Constraints,
    Declared,
    EnsembleSize,
    FileFormat,
    Objective,
    listed_groups,
    listed_signs,
    most_leaves,
    objective_named,
    parameter,
)
from icereport.models.estimators import Booster, LostRecipe
from icereport.models.libraries import xgboost_trees
from icereport.models.trees import Ensemble, Unreadable
from icereport.results.learner import LearnerKind

_LINKS = {"exp": "log", "logistic": "logit"}
_TREE_MODELS = (
    "Booster",
    "XGBModel",
    "XGBRegressor",
    "XGBClassifier",
    "XGBRanker",
    "XGBRFRegressor",
    "XGBRFClassifier",
)


def _recognises(file: Path, start: bytes) -> bool:
    return start.lstrip().startswith(b"{") and b"learner" in file.read_bytes()


def _load(file: Path) -> Any:
    xgboost = require("xgboost", "An XGBoost model")
    content = bytearray(file.read_bytes())
    booster = xgboost.Booster(model_file=content)
    # A wrapper predicts with the trees up to its best iteration, and a Booster with all of
    # them. So a wrapper that stopped early must be loaded as a wrapper.
    wrappers = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor}
    kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if kind not in wrappers or booster.attr("best_iteration") is None:
        return booster
    model = wrappers[kind](enable_categorical="c" in (booster.feature_types or ()))
    model.load_model(content)
    return model


class XGBoost(Booster):
    """A Booster, or a wrapper such as XGBRegressor."""

    file_format = FileFormat(_recognises, _load)
    epsilon = SINGLE_PRECISION

    @property
    def _is_wrapper(self) -> bool:
        return hasattr(self.final, "fit")

    @property
    def _booster(self) -> Any:
        return self.final.get_booster() if self._is_wrapper else self.final

    @cached_property
    def _learner(self) -> dict[str, Any]:
        return dict(json.loads(self._booster.save_config())["learner"])

    @property
    def _objective(self) -> str:
        return str(self._learner["objective"]["name"])

    @property
    def name(self) -> str:
        return super().name if self._is_wrapper else "XGBoost Booster"

    def hyperparameters(self) -> dict[str, Any]:
        if self._is_wrapper:
            return super().hyperparameters()
        return {"objective": self._objective, "rounds": self._booster.num_boosted_rounds()}

    def take_whole(self, whole: Any) -> None:
        super().take_whole(whole)
        if self._is_wrapper or self._booster.attr("best_iteration") is None:
            return
        best = int(self._booster.attr("best_iteration")) + 1
        rounds = self._booster.num_boosted_rounds()
        if best != rounds:
            self.add_note(
                f"The Booster predicts with all {rounds} rounds, as do these curves; "
                f"its best was {best}."
            )

    def fitted_columns(self) -> tuple[Any, int | None]:
        return self._booster.feature_names, int(self._booster.num_features())

    @cached_property
    def _stored_levels(self) -> list[dict[str, Any]]:
        return _saved_levels(self._booster)

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        found = dict.fromkeys(range(self._booster.num_features()), NUMBER)
        for position, kind in enumerate(self._booster.feature_types or ()):
            if kind != "c":
                continue
            levels = None
            if self._stored_levels:
                levels = _decode_levels(self._stored_levels[position], column_values, position)
            if levels:
                found[position] = level_requirement(levels, as_category=True)
            else:
                found[position] = Requirement("level", as_category=True)
        return found

    @property
    def _output_count(self) -> int:
        sizes = self._learner["learner_model_param"]
        return max(1, int(sizes["num_class"]), int(sizes.get("num_target", 1)))

    def declared(self) -> Declared:
        classes = None
        if not self._is_wrapper and self._objective.startswith(("binary:logi", "multi:")):
            classes = range(max(2, self._output_count))
        link = None
        if self._objective == "survival:cox":
            link = "cox"
        elif self._objective in xgboost_trees.RESPONSES:
            link = _LINKS.get(xgboost_trees.RESPONSES[self._objective])
        return Declared("regressor", classes, self._objective.startswith("binary:"), link)

    def fitted_objective(self) -> Objective:
        settings = self._learner["objective"]
        power = settings.get("tweedie_regression_param", {}).get("tweedie_variance_power")
        kind = "expectile" if "expectile" in self._objective else "quantile"
        written = settings.get(f"{kind}_loss_param", {}).get(f"{kind}_alpha", "")
        # They were rounded to single precision, and are written as a list or a tuple.
        quantiles = [round(float(text), 7) for text in re.findall(r"[\d.Ee+-]+", written)]
        return objective_named(self._objective, power, quantiles or None)

    # Finding what it predicts

    def detect_output(self, native: Any) -> None:
        self.drops_intercept = False
        super().detect_output(native)

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        return has_offset

    def confirm_output(self, observed: ObservedRows) -> None:
        """
        An offset that the model was fitted with took the place of its intercept.

        It does not record that, and may have been fitted to a rate instead. The target tells which.
        """
        target = observed.numeric_target
        if target is None or self.output.is_classifier or len(self.labels) > 1:
            self.drops_intercept = observed.offset is not None and self.link != "probability"
            return
        errors = {}
        for dropped in (False, True):
            self.drops_intercept = dropped
            predicted = self.raw(observed.rows())[:, 0]
            if observed.offset is not None:
                predicted += observed.offset
            if self.link == "log":
                predicted = np.exp(predicted)
            if observed.exposure is not None:
                predicted *= observed.exposure
            errors[dropped] = np.nanmean((predicted - target) ** 2)
        self.drops_intercept = bool(errors[True] < errors[False])

    # Predicting

    def ask(self, method: str, native: Any) -> Any:
        if method != "predict":
            return super().ask(method, native)
        if self.final is not self.estimator and not self.drops_intercept:
            return self.estimator.predict(native)
        # With these objectives a Booster predicts a class or a margin, not probabilities.
        if not self._is_wrapper and self._objective in ("multi:softmax", "binary:logitraw"):
            return probabilities_of(self.margin(native))
        return self._predict(self.through_steps(native))

    def margin(self, native: Any) -> Any:
        return self._predict(self.through_steps(native), output_margin=True)

    def _predict(self, native: Any, **options: Any) -> Any:
        offsets = None
        if self.drops_intercept:
            offsets = np.zeros((row_count(native), self._output_count))
        if not self._is_wrapper:
            return self._booster.predict(self._matrix(native, offsets), **options)
        if offsets is not None:
            options["base_margin"] = offsets
        if self._can_skip_validation(native):
            # XGBoost takes longer to look a frame over than to predict it.
            return self.final.predict(native.to_numpy(), validate_features=False, **options)
        return self.final.predict(native, **options)

    def _can_skip_validation(self, native: Any) -> bool:
        return (
            comes_from(self.final, "xgboost", subclasses=False)
            and isinstance(native, pd.DataFrame)
            and set(native.dtypes) == {np.dtype(float)}
            and list(native) == self._booster.feature_names
        )

    def _matrix(self, native: Any, offsets: np.ndarray | None) -> Any:
        import xgboost

        if hasattr(native, "columns"):
            return xgboost.DMatrix(native, base_margin=offsets, enable_categorical=True)
        return xgboost.DMatrix(
            native,
            base_margin=offsets,
            feature_names=self._booster.feature_names,
            feature_types=self._booster.feature_types,
        )

    # Trees and refits

    def trees(self) -> Ensemble | None:
        if own_class_name(self.final, "xgboost") not in _TREE_MODELS:
            return None
        booster = self._booster
        if self._learner["gradient_booster"]["name"] == "gblinear":
            raise Unreadable("it boosts linear models, not trees")
        if self._objective == "binary:hinge":
            raise Unreadable("its objective has an unusual link")
        # A wrapper stops at the best iteration, and a Booster uses every tree.
        best = booster.attr("best_iteration")
        if self._is_wrapper and best is not None:
            booster = booster[: int(best) + 1]
        return xgboost_trees.read(booster, self._learner, getattr(self.final, "missing", None))

    def learner_kind(self) -> LearnerKind | None:
        return None if self._learner["gradient_booster"]["name"] == "gblinear" else "xgboost"

    def constraints(self) -> Constraints:
        """A column in no group acts alone. XGBoost's own files leave all of this out."""
        trees = self._learner["gradient_booster"]
        saved = trees.get("gbtree", trees).get("tree_train_param", {})  # DART holds a gbtree
        groups = listed_groups(saved.get("interaction_constraints", ""))
        if groups is not None:
            groups += [{position} for position in range(self._booster.num_features())]
        return Constraints(listed_signs(saved.get("monotone_constraints", "")), groups)

    def ensemble_size(self) -> EnsembleSize | None:
        own = self.final.get_params(deep=False)
        if own.get("booster") == "gblinear":
            return None
        bins = None
        if own.get("tree_method") != "exact":
            bins = parameter(own, ["max_bin"], 256)
        return EnsembleSize(
            trees=parameter(own, ["n_estimators"], 100),
            learning_rate=parameter(own, ["eta", "learning_rate"], 0.3),
            bins=bins,
            leaves=most_leaves(own.get("max_leaves"), parameter(own, ["max_depth"], 6).value),
        )

    def unfitted_copy(self) -> Any:
        # Loading a file names the wrapper's booster, and leaves it without a fit's metric.
        if self.final.booster is not None and not self._learner["metrics"]:
            raise LostRecipe(
                "The model was loaded from one of XGBoost's own files, which do not hold the "
                "settings that it was fitted with; a pickle does."
            )
        if any(hasattr(callback, "learning_rates") for callback in self.final.callbacks or ()):
            raise LostRecipe("The model's learning rate followed a schedule.")
        copy = clone(self.final).set_params(early_stopping_rounds=None, callbacks=None)
        if hasattr(self.final, "best_iteration"):
            return copy.set_params(n_estimators=self.final.best_iteration + 1)
        if self._booster.num_boosted_rounds() != self.final.get_num_boosting_rounds():
            # It went on from an earlier model, or a callback stopped it.
            return copy.set_params(n_estimators=self._booster.num_boosted_rounds())
        return copy


# The levels of its categorical columns, which it keeps from version 3.1


def _saved_levels(booster: Any) -> list[dict[str, Any]]:
    """Each column's entry in the saved model, for `_decode_levels`. Empty if it keeps no levels."""
    # `get_categories` would need pyarrow. Only this small part of the JSON is parsed.
    saved = booster.save_raw("json").decode("utf-8", "replace")
    start = saved.find('"cats":{"enc"')
    if start < 0:
        return []
    categories, _ = json.JSONDecoder().raw_decode(saved, start + len('"cats":'))
    return categories["enc"]


def _decode_levels(
    stored: dict[str, Any], column_values: ColumnValues, position: int
) -> list[Any] | None:
    """One column's levels in the order of their codes, or None if they cannot be recovered."""
    if "offsets" not in stored:  # the levels are numbers
        return list(stored["values"])
    # Text levels lie end to end, as signed bytes.
    content = bytes(value % 256 for value in stored["values"])
    offsets = stored["offsets"]
    if content.isascii():
        return [content[start:end].decode() for start, end in pairwise(offsets)]

    # XGBoost may count characters for bytes, which garbles other text. Such levels cannot be read,
    # but the table's own can be checked against what is left of them.
    in_table = [str(value) for value in column_values(position) if value is not None]
    for levels in (in_table, sorted(in_table)):
        encoded = [level.encode() for level in levels]
        lengths_match = offsets in (_offsets(levels), _offsets(encoded))
        if lengths_match and b"".join(encoded).startswith(content):
            return levels
    return None


def _offsets(items: Iterable[Sized]) -> list[int]:
    return list(accumulate(map(len, items), initial=0))
