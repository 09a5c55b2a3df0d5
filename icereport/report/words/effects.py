"""Says what a feature does on average over all rows."""

from dataclasses import replace

import numpy as np

from icereport.report.words.amounts import Terms, stretch
from icereport.report.words.claims import Claim, Line
from icereport.report.words.sentence import Name, Sentence, say
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.shape import Turns, parting_span


def average_effect(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim]:
    """The average curve as a clause: "the prediction rises by 3 as age goes from 20 to 65"."""
    terms, curves = _terms_and_curves(feature, output)
    axis = feature.axis
    curve = curves.pdp
    line = _average_line(feature, curve)
    if np.ptp(curve) <= curves.noise:
        said = say("{} {}", terms.subject, terms.move(0, 0))
        return said, replace(terms.claim(axis, [line]), noise=curves.noise)

    turns = Turns((), (), 0) if axis.nominal else Turns.of(curve)
    if turns.too_many or turns.named:
        shape = f"{terms.verb('move')} up and down"
        if turns.named:
            shape = turns.phrase(axis, terms.verb)
        said = say("{} {}, varying {}", terms.subject, shape, terms.extent(curve))
        return said, terms.claim(axis, [replace(line, marks=turns.named)])

    start, end = parting_span(curve, ~line.extrapolated)
    move = terms.move(curve[start], curve[end])
    said = say("{} {} {}", terms.subject, move, stretch(axis, start, end))
    return said, terms.claim(axis, [replace(line, marks=(start, end))], (start, end))


def missing_effect(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim]:
    """The average step from the feature's values to "missing", as a clause."""
    terms, curves = _terms_and_curves(feature, output)
    given = float(curves.pdp @ feature.axis.shares)
    missing = float(curves.average[-1])
    move = terms.move(given, missing, curves.noise)
    said = say("{} {} when {} is missing", terms.subject, move, Name(feature.name))
    line = replace(_average_line(feature, curves.pdp), missing=missing, present=given)
    return said, terms.claim(feature.axis, [line])


def missing_matters_most(feature: FeatureResult) -> bool:
    """Whether the average step to "missing" is larger than any along the average curve."""
    if feature.missing is None:
        return False
    step = abs(feature.average[-1] - feature.pdp @ feature.axis.shares)
    return bool(step > max(np.ptp(feature.pdp), feature.rounding_move))


def _terms_and_curves(feature: FeatureResult, output: Output) -> tuple[Terms, Curves]:
    terms = Terms.on_response_scale(output, feature)
    if terms is not None and feature.other_scale is not None:
        return terms, feature.other_scale
    return Terms.on_own_scale(output, [feature.average]), feature


def _average_line(feature: FeatureResult, curve: np.ndarray) -> Line:
    return Line("all rows", curve, feature.row_shares @ feature.extrapolated >= 0.5)
