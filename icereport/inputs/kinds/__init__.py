"""
The kinds of output that a model can have, with everything that differs between them.

An adapter declares what its raw predictions are. `kind_of` turns that into a `Kind`, and later
stages ask the kind. To add one, subclass `Kind` and return it from `kind_of`. If it has a scale of
its own, give that scale its words in `results/output.py`.
"""

from icereport.inputs.kinds.base import Kind
from icereport.inputs.kinds.classes import LabelsOnly, Margins, Probabilities, Questions, Scores
from icereport.inputs.kinds.numbers import Amounts, Numbers
from icereport.inputs.kinds.survival import LogRisks, RiskScores, Survival
from icereport.inputs.kinds.unmatched import BareScores, FoundLabels
from icereport.inputs.models.base import Model

__all__ = ["Kind", "kind_of"]


def kind_of(model: Model) -> Kind:
    """The kind of output that the model's adapter declares."""
    by_link: dict[str, Kind] = {
        "value": Numbers(shift=model.log_shift, quantiles=model.quantiles),
        "log": Amounts(quantiles=model.quantiles),
        "probability": Probabilities(),
        "margin": Margins(),
        "score": Scores(),
        "label": LabelsOnly(),
        "found_label": FoundLabels(),
        "bare_score": BareScores(),
        "log_risk": LogRisks(),
        "risk_score": RiskScores(),
        "survival": Survival(),
    }
    if model.multi_label:
        return Questions(each=by_link[model.link])
    return by_link[model.link]
