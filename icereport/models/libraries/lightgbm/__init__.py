"""LightGBM's Booster, its scikit-learn wrappers and its text files."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import require
from icereport.models.ensemble_size import EnsembleSize, most_leaves, parameter
from icereport.models.libraries.library import Library, own_class_name
from icereport.models.libraries.lightgbm import trees
from icereport.models.libraries.lightgbm.levels import category_positions
from icereport.models.libraries.lightgbm.parameters import not_for_training, saved_parameters
from icereport.models.objective import Objective, objective_named
from icereport.models.trees import Ensemble, Unreadable

_TREE_MODELS = ("Booster", "LGBMModel", "LGBMRegressor", "LGBMClassifier", "LGBMRanker")
_CLASS_OBJECTIVES = ("binary", "multiclass", "multiclassova")
_LOG_OBJECTIVES = ("poisson", "gamma", "tweedie")
_SHOWN_PARAMETERS = (
    "objective",
    "boosting",
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_data_in_leaf",
)
# LightGBM takes each of these three parameters under several names.
_THREAD_ALIASES = ("num_threads", "num_thread", "nthread", "nthreads")
_EARLY_STOPPING_ALIASES = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_ROUND_ALIASES = (
    "num_iterations",
    "num_iteration",
    "n_iter",
    "num_tree",
    "num_trees",
    "num_round",
    "num_rounds",
    "nrounds",
    "num_boost_round",
    "max_iter",
)


class LightGBM(Library):
    """A Booster, or a wrapper such as LGBMRegressor."""

    is_booster = True
    replaces_spaces = True
    recodes_categories = True
    ignores_column_names = True

    @property
    def _is_wrapper(self) -> bool:
        return hasattr(self.estimator, "fit")

    @property
    def _booster(self) -> Any:
        return self.estimator.booster_ if self._is_wrapper else self.estimator

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return dict(self._booster.dump_model(num_iteration=1))

    @cached_property
    def _saved(self) -> dict[str, str]:
        return saved_parameters(self._booster)

    @property
    def _objective(self) -> str:
        return str(self._summary.get("objective", "custom")).split()[0]

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        return start.startswith((b"tree\n", b"tree\r\n"))

    @staticmethod
    def load(file: Path) -> Any:
        lightgbm = require("lightgbm", "A LightGBM model")
        # Read as text: LightGBM cannot load its own file once Git has given it Windows line ends.
        return lightgbm.Booster(model_str=file.read_text(encoding="utf-8"))

    def name(self) -> str:
        return super().name() if self._is_wrapper else "LightGBM Booster"

    def parameters(self) -> dict[str, Any]:
        if self._is_wrapper:
            return super().parameters()
        shown = {name: self._booster.params.get(name) for name in _SHOWN_PARAMETERS}
        return shown | {"trees": self._booster.num_trees()}

    def column_names(self) -> Any:
        return self._booster.feature_name()

    def column_count(self) -> int:
        return int(self._booster.num_feature())

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        infos = [self._summary["feature_infos"].get(name) for name in self.column_names()]
        found = {}
        for position, info in enumerate(infos):
            if info:
                found[position] = Requirement("level") if info["values"] else NUMBER

        level_lists = self._booster.pandas_categorical or []
        categorical = category_positions(level_lists, infos, column_values)
        for position, levels in zip(categorical, level_lists, strict=True):
            # LightGBM splits an ordered category by its codes, as it would a number.
            is_ordered = found.get(position) is NUMBER
            found[position] = level_requirement(levels, as_category=True, ordered=is_ordered)
        return found

    def classes(self) -> Any:
        if self._is_wrapper or self._objective not in _CLASS_OBJECTIVES:
            return None
        return range(max(2, self._summary["num_class"]))

    def has_log_link(self) -> bool:
        return self._objective in _LOG_OBJECTIVES

    def objective(self) -> Objective:
        power = self._saved.get("tweedie_variance_power")
        return objective_named(self._objective, power, self._saved.get("alpha"))

    def fitted_with(self) -> frozenset[str]:
        # LightGBM adds the target's average to its first tree, and marks that tree as unshrunk.
        # An `init_score` takes the place of the average, and leaves no other trace.
        starts_from_average = self._saved.get("boost_from_average") == "1"
        if self._objective not in ("regression", *_LOG_OBJECTIVES) or not starts_from_average:
            return frozenset()
        if self._saved.get("boosting") != "gbdt" or not self._summary["tree_info"]:
            return frozenset()
        first = self._summary["tree_info"][0]
        # An average of exactly zero is not added, and then the tree's root is zero too.
        root = first["tree_structure"].get("internal_value", 0)
        if first["shrinkage"] == 1 or abs(root) < 1e-12:
            return frozenset()
        return frozenset({"offset"})

    def margin(self, native: Any) -> Any:
        return self.estimator.predict(native, raw_score=True)

    def trees(self) -> Ensemble | None:
        if own_class_name(self.estimator, "lightgbm") not in _TREE_MODELS:
            return None
        if self._is_wrapper:
            # A wrapper hands all its parameters to `predict`. A Booster hands over none.
            unknown = not_for_training(self.estimator, self._saved)
            if unknown:
                raise Unreadable(f"its parameter {unknown[0]!r} may change how it predicts")
        return trees.read(self._booster)

    def ensemble_size(self) -> EnsembleSize:
        own = self.estimator.get_params(deep=False)
        learning_rate = None
        if parameter(own, ["boosting", "boosting_type"]).value not in ("rf", "random_forest"):
            learning_rate = parameter(own, ["learning_rate"], 0.1)
        return EnsembleSize(
            trees=parameter(own, [*_ROUND_ALIASES, "n_estimators"], 100),
            learning_rate=learning_rate,
            bins=parameter(own, ["max_bins", "max_bin"], 255),
            leaves=most_leaves(own.get("num_leaves"), own.get("max_depth")),
        )

    def for_refitting(self) -> Any:
        parameters = self.estimator.get_params()
        dropped = set(_EARLY_STOPPING_ALIASES)
        if self.estimator.best_iteration_:
            parameters["n_estimators"] = self.estimator.best_iteration_
            dropped.update(_ROUND_ALIASES)
        kept = {name: value for name, value in parameters.items() if name not in dropped}
        return type(self.estimator)(**kept)

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        own = self.estimator.get_params(deep=False)
        threads = {name: 1 for name in _THREAD_ALIASES if name in own}
        return {"random_state": seed, "n_jobs": 1, "verbosity": -1, **threads}
