"""
The types of response that a model can have, with everything that differs between them.

An adapter declares what its raw predictions are. `response_type_of` turns that into a
`ResponseType`, which later stages ask. To add one, subclass `ResponseType` and return it from
`response_type_of`. If it has a scale of its own, give that scale its words in `results/output.py`.
"""

from icereport.models.base import Model
from icereport.models.response_types.base import ResponseType
from icereport.models.response_types.classes import (
    DecisionScores,
    LabelsOnly,
    Margins,
    Probabilities,
    Questions,
)
from icereport.models.response_types.numbers import Amounts, Numbers
from icereport.models.response_types.ordinal import Ordinal
from icereport.models.response_types.survival import LogRisks, RiskScores, Survival
from icereport.models.response_types.unmatched import BareScores, FoundLabels

__all__ = ["ResponseType", "response_type_of"]


def response_type_of(model: Model) -> ResponseType:
    """The response type that the model's adapter declares."""
    output = model.output
    if output.ordinal_scale is not None:
        return Ordinal(middle=model.labels[1:-1], own_scale=output.ordinal_scale)
    quantiles = model.objective.quantiles
    by_link: dict[str, ResponseType] = {
        "value": Numbers(shift=output.log_shift, quantiles=quantiles, of_shares=output.of_shares),
        "log": Amounts(quantiles=quantiles),
        "probability": Probabilities(cut_off=output.cut_off),
        "margin": Margins(cut_off=output.cut_off),
        "score": DecisionScores(cut_off=output.cut_off),
        "label": LabelsOnly(),
        "found_label": FoundLabels(),
        "bare_score": BareScores(),
        "log_risk": LogRisks(),
        "risk_score": RiskScores(),
        "survival": Survival(),
    }
    if output.multi_label:
        return Questions(each=by_link[model.link])
    return by_link[model.link]
