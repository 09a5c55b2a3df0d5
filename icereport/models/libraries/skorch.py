"""skorch's networks, alone or at the end of a pipeline."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from icereport.data.layout import Container
from icereport.models.base import SINGLE_PRECISION
from icereport.models.declared import Declared, Objective, objective_named
from icereport.models.estimators import Estimator
from icereport.models.libraries.pytorch import as_tensor, evaluation_mode
from icereport.models.network import ROWS_AT_ONCE

_SHOWN_PARAMETERS = ("module", "criterion", "optimizer", "lr", "max_epochs", "batch_size")


class Skorch(Estimator):
    """A NeuralNet. Left to itself it takes only its module's dtype, and changes its mode."""

    epsilon = SINGLE_PRECISION

    def hyperparameters(self) -> dict[str, Any]:
        shown = {name: getattr(self.final, name) for name in _SHOWN_PARAMETERS}
        return shown | {"module": type(self.final.module_).__name__}

    def is_unfitted(self) -> bool:
        return not getattr(self.final, "initialized_", True)

    def declared(self) -> Declared:
        """A regressor's `predict` gives what its loss takes, which may be a margin."""
        declared = super().declared()
        criterion = self.final.criterion_
        loss = self.fitted_objective().loss
        if loss == "poisson":
            return replace(
                declared, link="log", gives_margin=getattr(criterion, "log_input", False)
            )
        if loss == "logistic":
            return replace(
                declared, link="logit", gives_margin="Logits" in type(criterion).__name__
            )
        return declared

    def fitted_objective(self) -> Objective:
        return objective_named(self.final.criterion_)

    def containers(self, given: Container) -> list[Container]:
        if self.steps or self.inputs.columns is not None:
            return super().containers(given)
        return ["numpy", "pandas"]  # it takes a frame's columns for separate inputs

    def ask(self, method: str, native: Any) -> Any:
        net = self.final
        native = self.through_steps(native)
        if isinstance(native, np.ndarray):
            native = as_tensor(native, net.module_)
            net = self._with_large_batches
        with evaluation_mode(net.module_), evaluation_mode(net.criterion_):
            return getattr(net, method)(native)

    def margin(self, native: Any) -> Any:
        return self.ask("forward", native).numpy()

    @cached_property
    def _with_large_batches(self) -> Any:
        """A copy that slices a tensor, where its loader would gather the rows one at a time."""
        import skorch
        import torch

        net = self.final
        has_usual_loader = net.iterator_valid is torch.utils.data.DataLoader
        has_usual_rows = net.dataset is skorch.dataset.Dataset
        if not (has_usual_loader and has_usual_rows) or net.get_params_for("iterator_valid"):
            return net
        net = copy(net)
        net.iterator_valid = _slices
        return net

    def holds_recipe(self) -> bool:
        return False  # a network takes long to fit, and no parameter seeds it

    def unfitted_copy(self) -> Any:
        raise TypeError("no parameter seeds the network inside it")


def _slices(dataset: Any, **_: Any) -> Iterator[tuple[Any, None]]:
    for batch in dataset.X.split(ROWS_AT_ONCE):
        yield batch, None
