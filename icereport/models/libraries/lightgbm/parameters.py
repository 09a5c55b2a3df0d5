"""Reads the parameters that a LightGBM model was trained with, and finds any others."""

import inspect
import re
from typing import Any


def saved_parameters(booster: Any) -> dict[str, str]:
    """Every training parameter, under its main name. LightGBM saves none that is for predicting."""
    text = booster.model_to_string(num_iteration=1).partition("\nparameters:")[2]
    return dict(re.findall(r"^\[(\w+): (.*)\]$", text, flags=re.MULTILINE))


def not_for_training(wrapper: Any, saved: dict[str, str]) -> list[str]:
    """The names of a wrapper's extra parameters that are not known to act only during a fit."""
    import lightgbm

    known = {*inspect.signature(lightgbm.LGBMModel).parameters, *saved}
    others = wrapper.get_params(deep=False).keys() - known
    if others:
        others -= lightgbm.basic._ConfigAliases.get(*saved)
    return sorted(others)
