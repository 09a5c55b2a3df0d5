"""FLAML's AutoML."""

from typing import Any

from icereport.models.estimators import Estimator


class Flaml(Estimator):
    """It is mostly told what to search in `fit`, and it keeps the learner that it chose."""

    def unfitted_copy(self) -> Any:
        automl = self.final
        if not hasattr(automl, "best_config"):
            return super().unfitted_copy()  # one of its learners, taken by itself
        # A search of one step fits its starting point.
        return type(automl)(
            task=automl._state.task.name,
            estimator_list=[automl.best_estimator],
            starting_points={automl.best_estimator: automl.best_config},
            max_iter=1,
            n_jobs=1,
            verbose=0,
            mlflow_logging=False,
        )

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        return {}  # `set_params` does not reach its settings
