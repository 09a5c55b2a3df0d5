"""Every finding is read back from its text, and checked against the model's own predictions.

Nothing here is shared with the wording. Groups come from reading their rules against the table,
and curves from calling the model.
"""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.report.words.findings import findings

ROWS = 200
MODELS = 90
SWITCHED = 6  # more models, in which one level switches every effect off
NUMBER = r"−?[\d,]*\d(?:\.\d+)?(?:e[-+]\d+)?"
CHANCE = rf"(?:under |over )?{NUMBER}%"
SAMPLE = r"(?: in the sample drawn \([\d,]+ rows at (?:up to )?\d+ values\))?"
SUBJECT = r"the (prediction|probability|odds|centred log-odds|log-odds)(?: of \w+(?: = \w+)?)?"
MOVE = (
    rf"hardly changes?|doubles?|triples?|halves?|(?:rises? |falls? )?"
    rf"(?:from {CHANCE} to {CHANCE}|by {NUMBER}% \(× {NUMBER}\)|by {NUMBER}|{NUMBER}-fold)"
)
STRETCH = r"as (\w+) (?:goes|changes) from (\S+) to (\S+?)"
TURNS = rf"(?:(?:peaks?|dips?) at \w+ = {NUMBER}(?:(?:, | and ){NUMBER})*(?: and )?)+"
WHERE = r"(where .+?|elsewhere)"
EXTENT = rf"between {CHANCE} and {CHANCE}|(?:by a factor|over a range) of {NUMBER}"


class Case:
    """A random table, and a random model of it."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.X = pd.DataFrame(
            {
                "a": rng.uniform(-1, 1, ROWS),
                "b": rng.normal(0, 0.6, ROWS),
                "hour": rng.integers(0, 12, ROWS),
                "gappy": np.where(rng.random(ROWS) < 0.25, np.nan, rng.uniform(-1, 1, ROWS)),
                "kind": rng.choice(["u", "v", "w", "x"], ROWS),
            }
        )
        self.X["b"] += rng.choice([0, 1.5]) * self.X.a
        self.weights = rng.choice([1.0, rng.choice([1, 4])], ROWS)
        self.kind = ["number", "log", "binary", "classes"][seed % 4]
        self.unit = 10.0 ** rng.integers(-3, 5)
        self.sums = [self._random_sum(rng) for _ in range(1 + (self.kind == "classes"))]
        if seed >= MODELS:
            self.sums = [lambda t, on=one: on(t) * (t["kind"] != "u") for one in self.sums]
        if self.kind in ("binary", "classes"):
            self.classes_ = np.array(["k0", "k1", "k2"][: len(self.sums) + 1])

    def _random_sum(self, rng):
        terms = [[name] for name in self.X if rng.random() < 0.7]
        terms += [rng.choice(self.X.columns, 2, replace=False) for _ in range(rng.integers(0, 4))]
        terms = [[self._random_curve(rng, name) for name in term] for term in terms or [["a"]]]
        sizes = rng.normal(0, 1, len(terms))
        level = rng.normal(-1, 1.5)
        return lambda t: (
            level
            + sum(
                size * np.prod([curve(t) for curve in term], axis=0)
                for size, term in zip(sizes, terms, strict=True)
            )
        )

    @staticmethod
    def _random_curve(rng, name):
        if name == "kind":
            effects = rng.normal(0, 1, 4)
            return lambda t: np.select([t["kind"] == level for level in "uvwx"], effects)
        knots = rng.integers(2, 8)
        places = np.linspace(0, 11, knots) if name == "hour" else np.linspace(-1, 1, knots)
        heights = rng.normal(0, 0.8, knots)
        when_missing = rng.normal(0, 1.5)
        steps = rng.choice([0.5, 1e-9])

        def curve(t):
            values = np.interp(np.round(t[name] / steps) * steps, places, heights)
            return np.where(np.isnan(t[name]), when_missing, values)

        return curve

    def _respond(self, t):
        columns = {name: t[name].to_numpy() for name in self.X}
        sums = [one(columns) for one in self.sums]
        if self.kind == "number":
            return self.unit * sums[0]
        if self.kind == "log":
            return self.unit * np.exp(sums[0])
        odds = np.exp(np.column_stack([np.zeros(len(t)), *sums]))
        return odds / odds.sum(axis=1, keepdims=True)

    def report(self):
        model = self._respond
        if self.kind in ("binary", "classes"):
            members = {"classes_": self.classes_, "predict_proba": staticmethod(self._respond)}
            model = type("Classifier", (), members)()
        scale = "log" if self.kind == "log" else "auto"
        settings = {"weights": self.weights, "grid": 12, "pairs": 0, "jobs": 1}
        return icereport.explain(model, self.X, scale=scale, **settings)

    def curves(self, label, subject, name, points):
        """(rows, points) what the subject's average is taken of, with one feature at each point."""
        copies = self.X.iloc[np.repeat(np.arange(ROWS), len(points))]
        changed = copies.assign(**{name: np.tile(points, ROWS)})
        return self.values(label, subject, changed).reshape(ROWS, -1)

    def values(self, label, subject, table):
        response = self._respond(table)
        if self.kind == "number":
            return response
        if self.kind == "log":
            return np.log(response)
        column = list(self.classes_).index(label)
        if subject == "probability":
            return response[:, column]
        if self.kind == "binary":
            return np.log(response[:, column] / response[:, 1 - column])
        return np.log(response[:, column]) - np.log(response).mean(axis=1)


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def rounds_to(value, text):
    """Whether `text` is `value`, to the digits that it shows. Trailing zeros may be padding."""
    digits, _, exponent = text.replace(",", "").partition("e")
    if "." in digits:
        last_place = -len(digits.partition(".")[2])
    else:
        padding = len(digits) - len(digits.rstrip("0"))
        last_place = min(padding, max(len(digits.lstrip("−")) - 2, 0))
    return abs(value - number(text)) <= 0.501 * 10.0 ** (last_place + int(exponent or 0))


def is_chance(value, text):
    shown = text.removesuffix("%").split()[-1]
    if text.startswith("under"):
        return 100 * value < number(shown)
    if text.startswith("over"):
        return 100 * value > number(shown)
    return rounds_to(100 * value, shown)


def rows_where(rule, X):
    """The rows that meet a rule such as "kind is u or v and 0.1 < a ≤ 0.2 (or missing)"."""
    met = np.ones(len(X), dtype=bool)
    for part in rule.split(" and "):
        text = part.removesuffix(" (or missing)")
        low, name, verb, rest = re.fullmatch(
            r"(?:(\S+) < )?(\w+) (is not|is|=|≠|≤|>) (.+)", text
        ).groups()
        column = X[name]
        if rest == "missing":
            holds = column.isna() == (verb == "is")
        elif verb in "≤>":
            holds = column <= number(rest) if verb == "≤" else column > number(rest)
            if low is not None:
                holds &= column > number(low)
        else:
            holds = column.astype(str).isin(re.split(", | or ", rest)) == (verb in ("is", "="))
        if text != part:
            assert holds.sum() >= 5, f"{part} is really the missing rows"
            holds |= column.isna()
        met &= holds.to_numpy()
    return met


class Reader:
    """Reads the findings about one output, and counts the kinds of claim that it checked."""

    def __init__(self, case, report, checked):
        self.case = case
        self.report = report
        [self.label] = report.outputs
        self.checked = checked
        self.swept = {}
        self.everyone = np.ones(ROWS, dtype=bool)

    def values(self, subject, name):
        """(rows, G)"""
        if (subject, name) not in self.swept:
            points = self.report[name].grid
            self.swept[subject, name] = self.case.curves(self.label, subject, name, points)
        return self.swept[subject, name]

    def curve(self, subject, name, rows):
        weights = self.case.weights[rows]
        return np.average(self.values(subject, name)[rows], axis=0, weights=weights)

    def point(self, name, text):
        """The index of the grid point that a text quotes."""
        grid = self.report[name].grid
        if name == "kind":
            return list(grid).index(text)
        index = np.abs(grid - number(text)).argmin()
        assert rounds_to(grid[index], text)
        return index

    def shares(self, name):
        """(G) the weight of the rows that are nearest to each grid point."""
        grid, column = self.report[name].grid, self.case.X[name].dropna()
        if name == "kind":
            nearest = [list(grid).index(level) for level in column]
        else:
            nearest = np.abs(column.to_numpy()[:, None] - grid).argmin(axis=1)
        totals = np.bincount(nearest, self.case.weights[column.index], len(grid))
        return totals / totals.sum()

    def shapes(self, name):
        values = self.values("own scale", name)
        return values - (values @ self.shares(name))[:, None]

    def importance(self, name):
        return np.average(self.shapes(name) ** 2 @ self.shares(name), weights=self.case.weights)

    def spread(self, name):
        shapes = self.shapes(name)
        departures = shapes - np.average(shapes, axis=0, weights=self.case.weights)
        return np.average(departures**2 @ self.shares(name), weights=self.case.weights) ** 0.5

    def is_additive(self, name):
        return self.spread(name) <= 1e-7 * np.abs(self.values("own scale", name)).max()

    def read(self, finding):
        text = str(finding.statement)
        for pattern, check in {
            r"The effect of (\w+) depends (?:partly )?on (\w+)(?:: on average, (.+)|,.+)?\.": (
                self.interaction
            ),
            r"The effect of (\w+) differs between rows, but.+": self.interacts,
            r"(?:Missing values aside, )?(\w+) moves the prediction most: on average, (.+)\.": (
                self.strongest
            ),
            rf"A missing value matters: on average, {SUBJECT} ({MOVE}) when (\w+) is missing\.": (
                self.when_missing
            ),
            r"Interactions are slight: the largest, in (\w+), is (.+)% of the SD.+": self.slight,
            rf"No interactions found{SAMPLE}: .+": lambda: self.alike(", ".join(self.report)),
            rf"(.+) acts? alike on every row{SAMPLE}\.": self.alike,
            rf"Changing (.+) changes no prediction{SAMPLE}\.": self.unused,
            r"Read (\w+) with care: (\d+)% of.+": self.most_extrapolated,
            r"(\w+) has the (second|third) largest effect: on average, (.+)\.": self.next_strongest,
        }.items():
            if found := re.fullmatch(pattern, text):
                self.claim = finding.claim
                return check(*found.groups())
        raise AssertionError(f"no check reads: {text}")

    def interacts(self, name):
        assert not self.is_additive(name) or name == "gappy"

    def interaction(self, name, partner, clause):
        self.interacts(name)
        self.interacts(partner)
        if clause is None:
            return
        by_moves = rf"{STRETCH}, {SUBJECT} ({MOVE}) {WHERE}, (?:and|but) ({MOVE}) {WHERE}"
        if found := re.fullmatch(by_moves, clause):
            moved, start, end, subject, first, where, second, other = found.groups()
            assert moved == name
            if second.startswith(("by", "from")) or second[0].isdigit():
                second = f"{first.split()[0]} {second}"
            assert first != second
            span = [self.point(name, start), self.point(name, end)]
            curves = self.curves_of_groups(subject, name, where, other)
            largest = max(np.ptp(curve[span]) for curve in curves)
            for text, curve in zip((first, second), curves, strict=True):
                self.move(text, *curve[span], largest)
            for text, curve in zip((first, second), curves, strict=True):
                self.is_the_largest(text, [curve[span]], curve, curves)
            self.no_group_goes_against(subject, name, (where, other), curves, span)
        else:
            in_turn = rf"{WHERE}, {SUBJECT} (.+?); {WHERE}, (?:it|they) (.+?)(?:; the two part .+)?"
            where, subject, first, other, second = re.fullmatch(in_turn, clause).groups()
            assert first != second
            curves = self.curves_of_groups(subject, name, where, other)
            for text, curve in zip((first, second), curves, strict=True):
                self.course(text, name, curve, curves)
            self.checked["contrast of peaks" if "varying" in first else "two courses"] += 1
        self.is_drawn(curves)

    def is_the_largest(self, text, moves, curve, curves):
        """One of the moves that were named is at least 80% of the curve's largest."""
        if text.startswith("hardly"):
            assert np.ptp(curve) <= 0.04 * max(map(np.ptp, curves)) + 1e-9 * abs(curve[0])
            self.checked["level"] += 1
        else:
            assert max(map(np.ptp, moves)) >= 0.8 * np.ptp(curve)

    def course(self, text, name, curve, curves):
        """What is said of one curve alone: its peaks, or its moves one after another."""
        if text.startswith("hardly"):
            return self.is_the_largest(text, [], curve, curves)
        if found := re.fullmatch(rf"({TURNS}), varying ({EXTENT})", text):
            self.turns(found[1], name, curve)
            if chances := re.findall(CHANCE, found[2]):
                assert is_chance(curve.min(), chances[0]) and is_chance(curve.max(), chances[1])
            else:
                size = np.exp(np.ptp(curve)) if "factor" in found[2] else np.ptp(curve)
                assert rounds_to(size, found[2].split()[-1])
            return None

        first, *others = text.removesuffix(", among other ups and downs").split(", then ")
        move, moved, start, end = re.fullmatch(rf"({MOVE}) {STRETCH}", first).groups()
        assert moved == name
        stops = [self.point(name, start), self.point(name, end)]
        self.move(move, *curve[stops])
        for leg in others:
            if found := re.fullmatch(rf"(rises|falls) to ({CHANCE}) at (\S+)", leg):
                stops.append(self.point(name, found[3]))
                assert is_chance(curve[stops[-1]], found[2])
                assert (curve[stops[-1]] > curve[stops[-2]]) == (found[1] == "rises")
            else:
                move, end = re.fullmatch(rf"({MOVE}) from there to (\S+)", leg).groups()
                stops.append(self.point(name, end))
                self.move(move, *curve[stops[-2:]])
            self.checked["second move"] += 1
        return self.is_the_largest(
            text, [curve[list(two)] for two in pairwise(stops)], curve, curves
        )

    def groups(self, where, other):
        first = rows_where(where.removeprefix("where "), self.case.X)
        if other == "elsewhere":
            return first, ~first
        second = rows_where(other.removeprefix("where "), self.case.X)
        assert not (first & second).any()
        return first, second

    def curves_of_groups(self, subject, name, where, other):
        return [self.curve(subject, name, rows) for rows in self.groups(where, other)]

    def no_group_goes_against(self, subject, name, wheres, curves, span):
        """The report's own finer groups must not move the opposite way to the one they are in."""
        moves = [np.diff(curve[span])[0] for curve in curves]
        for rows, move in zip(self.groups(*wheres), moves, strict=True):
            for group in self.report[name].subgroups:
                inner = rows_where(group.rule, self.case.X)
                assert inner.sum() == group.count
                if not (inner & ~rows).any() and abs(move) > 0.1 * np.ptp(moves):
                    inner_move = np.diff(self.curve(subject, name, inner)[span])[0]
                    assert inner_move * np.sign(move) > -0.1 * np.ptp(moves)
                    self.checked["group"] += 1

    def is_drawn(self, curves):
        """The claim's lines are the curves that the sentence was checked against."""
        for line, curve in zip(self.claim.lines, curves, strict=True):
            if self.claim.unit == "ratio":
                curve = np.exp(curve - curve[(self.claim.span or [0])[0]])
            np.testing.assert_allclose(line.values, curve, rtol=1e-6, atol=1e-9 * np.ptp(curve))

    def move(self, text, before, after, largest=0):
        step = after - before
        words = text.split()
        if words[0] == "hardly":
            kind = "level"
            assert abs(step) <= 0.04 * largest + 1e-9 * abs(before)
        elif len(words) == 1:
            kind = "ratio"
            ratio = {"double": "2.0", "triple": "3.0", "halve": "0.50"}[text.removesuffix("s")]
            assert rounds_to(np.exp(step), ratio)
        elif found := re.search(rf"from ({CHANCE}) to ({CHANCE})", text):
            kind = "probability"
            assert is_chance(before, found[1]) and is_chance(after, found[2])
            assert found[1] != found[2]
        elif found := re.search(rf"by ({NUMBER})% \(× ({NUMBER})\)", text):
            kind = "ratio"
            assert rounds_to(np.exp(step), found[2])
            assert number(found[1]) == pytest.approx(100 * abs(number(found[2]) - 1))
        elif text.endswith("-fold"):
            kind = "ratio"
            assert rounds_to(np.exp(abs(step)), words[1].removesuffix("-fold"))
        else:
            kind = "number"
            assert rounds_to(abs(step), words[-1])
        if words[0].startswith(("rise", "fall")):
            assert (step > 0) == words[0].startswith("rise")
        self.checked[kind] += 1

    def turns(self, text, name, curve):
        for verb, places in re.findall(r"(peak|dip)s? at \w+ = (.+?)(?= and dip|$)", text):
            upright = curve if verb == "peak" else -curve
            points = [self.point(name, place) for place in re.findall(NUMBER, places)]
            assert upright[points].max() == pytest.approx(upright.max())
            for point in points:
                assert upright[point] >= max(upright[point - 1], upright[point + 1]) - 1e-9
                assert upright[point] > max(upright[0], upright[-1]) + 0.2 * np.ptp(curve)
            self.checked[verb] += 1

    def strongest(self, name, clause):
        assert self.importance(name) == pytest.approx(max(map(self.importance, self.report)))
        assert self.report.ranking.sort("importance")["feature"][-1] == name
        self.checked["superlative"] += 1
        self.average(name, clause)

    def next_strongest(self, name, place, clause):
        importances = sorted(map(self.importance, self.report), reverse=True)
        assert self.importance(name) == pytest.approx(importances[1 if place == "second" else 2])
        self.average(name, clause)

    def average(self, name, clause):
        subject, text = re.fullmatch(rf"{SUBJECT} (.+)", clause).groups()
        curve = self.curve(subject, name, self.everyone)
        self.course(text, name, curve, [curve])
        self.is_drawn([curve])

    def when_missing(self, subject, move, name):
        missing = self.case.curves(self.label, subject, name, [np.nan])[:, 0]
        given = self.curve(subject, name, self.everyone) @ self.shares(name)
        self.move(move, given, np.average(missing, weights=self.case.weights))
        self.checked["missing"] += 1

    def slight(self, name, share):
        assert self.spread(name) == pytest.approx(max(map(self.spread, self.report)))
        own = self.case.values(self.label, "own scale", self.case.X)
        sd = np.sqrt(np.cov(own, aweights=self.case.weights, ddof=0))
        assert is_chance(self.spread(name) / sd, f"{share}%")

    def alike(self, names):
        assert all(map(self.is_additive, re.split(", | and ", names)))
        self.checked["alike"] += 1

    def unused(self, names):
        for name in re.split(", | and ", names):
            assert np.ptp(self.values("own scale", name), axis=1).max() < 1e-9

    def extrapolated(self, name):
        marks = self.report[name].extrapolated @ self.shares(name)
        return np.average(marks, weights=self.case.weights)

    def most_extrapolated(self, name, share):
        assert self.extrapolated(name) == pytest.approx(max(map(self.extrapolated, self.report)))
        assert rounds_to(100 * self.extrapolated(name), share)


def test_every_finding_about_many_random_models_is_true():
    checked = Counter()
    for seed in range(MODELS + SWITCHED):
        case = Case(seed)
        whole = case.report()
        for report in map(whole.select, whole.outputs):
            reader = Reader(case, report, checked)
            for finding in findings(report.audit.outputs[0], report.audit):
                try:
                    reader.read(finding)
                except AssertionError as error:
                    error.add_note(f"seed {seed}: {finding}")
                    raise
    kinds = ["number", "ratio", "probability", "level", "peak", "dip", "contrast of peaks"]
    kinds += ["group", "superlative", "missing", "alike", "two courses", "second move"]
    assert all(checked[kind] >= 3 for kind in kinds), checked
