"""Words a move in a prediction in everyday terms: "from 12% to 21%", "by 52%" or "by 3.5"."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.report.words.claims import Claim, Line, Unit
from icereport.report.words.sentence import Name, Sentence, say
from icereport.results.axis import Axis, number_text, rough_text
from icereport.results.feature import FeatureResult
from icereport.results.output import Output

_MOST_DIGITS = 6
_LARGEST_LOG_RATIO = np.log(1e6)  # a larger ratio is no easier to read than its logarithm
_SMALL_RATIO = 0.1
_SLIGHT_CHANGE = 0.1  # of a probability, or of its distance from 1
_SIMPLE_RATIOS = {"2": "double", "3": "triple", "0.5": "halve"}


@dataclass(frozen=True)
class Terms:
    """The terms in which to describe curves on one scale."""

    output: Output
    scale: str
    unit: Unit

    @classmethod
    def on_own_scale(cls, output: Output, curves: list[np.ndarray]) -> "Terms":
        """For some (G) curves on the report's scale. A move in a logarithm is told as a ratio."""
        if output.is_class and output.scale == "response":
            return cls(output, "response", "probability")
        is_logarithm = output.scale in ("logodds", "log") and not output.shift
        if is_logarithm and max(np.ptp(curve) for curve in curves) < _LARGEST_LOG_RATIO:
            return cls(output, output.scale, "ratio")
        return cls(output, output.scale, "number")

    @classmethod
    def on_response_scale(cls, output: Output, feature: FeatureResult) -> "Terms | None":
        """For a feature's curves on its other scale, if those are easier to read than its own."""
        if feature.other_scale is None or feature.other_scale.scale != "response":
            return None
        if output.is_class:
            return cls(output, "response", "probability")
        if output.shift:  # the ratios of 1 + y mean little
            return cls(output, "response", "number")
        return None

    @property
    def subject(self) -> str:
        """What moves: "the prediction", "the probability of churn" or "the odds of churn"."""
        if self._is_odds:
            return f"the {self._measure}"
        if self.unit == "ratio":
            return replace(self.output, scale="response").subject_phrase()
        return replace(self.output, scale=self.scale).subject_phrase()

    @property
    def pronoun(self) -> str:
        """What stands for the subject the second time."""
        return "they" if self._is_odds else "it"

    def verb(self, plain_form: str) -> str:
        """A regular verb, made to agree with the subject."""
        return plain_form if self._is_odds else f"{plain_form}s"

    def move(self, before: float, after: float, flat_within: float = 0.0) -> str:
        """A move between two values on the scale, as a phrase that follows the subject."""
        step = after - before
        if self.unit == "probability":
            # From 0.1% to 1% is no small move, however far another curve moves.
            flat_within = min(flat_within, _SLIGHT_CHANGE * min(before, 1 - before))
        if abs(step) <= flat_within:
            return f"hardly {self.verb('change')}"
        direction = self.verb("rise" if step > 0 else "fall")
        if self.unit == "probability":
            return "{} from {} to {}".format(direction, *probability_texts(before, after))
        if self.unit == "number":
            return f"{direction} by {rough_text(abs(step))}"
        ratio = ratio_text(float(np.exp(step)))
        if ratio in _SIMPLE_RATIOS:
            return self.verb(_SIMPLE_RATIOS[ratio])
        if float(np.exp(step)) > 2:
            return f"{direction} {ratio}-fold"
        if float(np.exp(step)) < _SMALL_RATIO:
            return f"{direction} {ratio_text(float(np.exp(-step)))}-fold"
        change = number_text(100 * abs(float(ratio) - 1))
        return f"{direction} by {change}% (× {ratio})"

    def next_move(self, before: float, after: float, place: str) -> str:
        """A move that starts where the last one ended, and ends at the value `place`."""
        if self.unit == "probability":
            direction = self.verb("rise" if after > before else "fall")
            return f"{direction} to {probability_texts(before, after)[1]} at {place}"
        return f"{self.move(before, after)} from there to {place}"

    def extent(self, curve: np.ndarray) -> str:
        """How far a (G) curve ranges, as a phrase that follows "varies"."""
        if self.unit == "probability":
            return "between {} and {}".format(*probability_texts(curve.min(), curve.max()))
        if self.unit == "ratio":
            return f"by a factor of {ratio_text(float(np.exp(np.ptp(curve))))}"
        return f"over a range of {rough_text(float(np.ptp(curve)))}"

    def claim(self, axis: Axis, lines: list[Line], span: tuple[int, int] | None = None) -> Claim:
        """The claim for some lines, whose values are given on the scale."""
        quantity = self._measure
        if self.unit == "ratio":
            start = 0 if span is None else span[0]
            lines = [_as_ratios(line, start) for line in lines]
            quantity += f", relative to {axis.name} = {axis.spoken(axis.positions[start])}"
        return Claim(axis, self.output, self.scale, self.unit, quantity, tuple(lines), span)

    @property
    def _is_odds(self) -> bool:
        return self.unit == "ratio" and self.scale == "logodds"

    @property
    def _measure(self) -> str:
        if self._is_odds:
            return self.output.quantity("logodds").removeprefix("log-")
        if self.unit == "ratio":
            return self.output.quantity("response")
        return self.output.quantity(self.scale)


def unit(output: Output, scale: str | None = None) -> str:
    """What a distance between curves is measured in: "log-odds", or "predicted price"."""
    return output.quantity(scale, unnamed=output.is_class)


def stretch(axis: Axis, start: int, end: int, name: str | None = None) -> Sentence:
    """The way between two grid indices: "as age goes from 20 to 65". `name` may be a pronoun."""
    labels = [axis.spoken(axis.positions[index]) for index in (start, end)]
    if labels[0] == labels[1]:
        labels = [axis.labels[start], axis.labels[end]]
    verb = "changes" if axis.nominal else "goes"
    return say("as {} {} from {} to {}", name or Name(axis.name), verb, *labels)


def probability_texts(first: float, second: float) -> tuple[str, str]:
    """Two probabilities as percentages, with enough digits to show the step between them."""
    step = 100 * abs(second - first)
    # The step gets two digits when its first is small, so that 12.4% to 13.6% is not "12% to 14%".
    decimals = int(np.clip(np.ceil(np.log10(3 / max(step, 1e-9))), 0, _MOST_DIGITS))
    return _percentage(first, decimals), _percentage(second, decimals)


def ratio_text(ratio: float) -> str:
    """A ratio to two digits, or to more if it is near 1: "0.48", "2.1", "1.35", "1.004"."""
    if not 0.9 < ratio < 1.95:
        return rough_text(ratio)
    decimals = int(np.clip(np.ceil(-np.log10(max(abs(ratio - 1), 1e-12))), 2, 12))
    return f"{ratio:.{decimals}f}".rstrip("0").rstrip(".")


def _percentage(probability: float, decimals: int) -> str:
    """A small chance keeps two digits, and only a certainty reads 0% or 100%."""
    value = 100 * probability
    smallest = 10.0 ** -max(decimals, 1)
    if 0 < value < smallest:
        return f"under {smallest:.{max(decimals, 1)}f}%"
    if 0 < 100 - value < smallest:
        return f"over {100 - smallest:.{max(decimals, 1)}f}%"
    if 0 < value < 9.95 or 99 < value < 100:
        decimals = max(decimals, 1)
    return f"{value:.{decimals}f}%"


def _as_ratios(line: Line, start: int) -> Line:
    base = line.values[start]
    if line.missing is not None and line.present is not None:
        missing, present = np.exp([line.missing - base, line.present - base]).tolist()
        line = replace(line, missing=missing, present=present)
    return replace(line, values=np.exp(line.values - base))
