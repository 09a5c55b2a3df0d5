"""What to do next: a few steps, each following from a measurement, with code to paste."""

import json
import keyword
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from icereport.report.blocks import Block, Detail, Point, Section, Step, Text, pointer, text
from icereport.report.words.sentence import Name, Sentence, joined, name_list, say
from icereport.report.words.verdicts import verdict_of
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.checks import overall
from icereport.results.learner import BOOSTERS, Learner
from icereport.results.missed import Miss, Side
from icereport.review.constraints import NextConstraints, next_constraints

_MOST_TERMS = 3
_MOST_NAMES_A_RULE = 10
_MOST_CODE_LINES = 12
_CODE_WIDTH = 76
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_SUGGESTED_RULES = ("increasing", "decreasing", "additive", "unused")
_SIZES = {"log": "Its relativity is", "logodds": "Its odds ratio is", "response": "It adds"}


def next_steps_section(audit: Audit) -> Section:
    """The steps, and for the first screen the first thing to do."""
    steps = next_steps(audit)
    said = _first_thing(audit, steps)
    # Markdown and the terminal are short enough to need no pointer.
    points: list[Block] = [Point("Next", said, detail=Detail.FULL, name="next")] if said else []
    return Section("next-steps", "Next steps", list(steps), points)


def _first_thing(audit: Audit, steps: list[Step]) -> Text:
    """What is wrong comes before keeping what holds, even if there is no code to paste for it."""
    if audit.unreliable or audit.alarms:
        return text("Find the cause of what is flagged above, and audit again.")
    first = text(steps[0].title, pointer("#next-steps", "See how")) if steps else []
    if steps and steps[0].name != "rules":
        return first
    searches = [result.missed for result in audit.outputs]
    features = [feature for result in audit.outputs for feature in result.features]
    verdicts = {verdict_of(feature, audit) for feature in features}
    if overall(audit.checks) == "failed":
        return text("Mend the model where a rule failed, or record an exception.")
    if any(search and search.misses for search in searches):
        return text("Refit so that the model can learn what it missed, and compare the two.")
    if "contradicted" in verdicts:
        return text("Try a simpler model, without the contradicted interactions, and compare.")
    if not audit.about.has_target:
        return text("Pass the target, `y` (--target), to test the model against the data.")
    was_searched = all(search and not search.untested_reason for search in searches)
    if was_searched and "untested" not in verdicts and overall(audit.checks) in (None, "passed"):
        return text("Nothing found here calls for a change to the model. ", first)
    return first


def next_steps(audit: Audit) -> list[Step]:
    """Changes to the model, then the call that prices them, then the rules to keep."""
    if audit.unreliable:
        return []
    changes = [*_constraint_step(audit), *_term_steps(audit)]
    if changes:
        changes.append(_comparison_step(audit))
    return [*changes, *_rules_step(audit)]


def _step(kind: str, title: str | Sentence, said: Sequence[Sentence], code: str) -> Step:
    return Step(text(title), text(joined(said)), code, detail=Detail.GIST, name=kind)


# A booster's constraints


def _constraint_step(audit: Audit) -> Iterator[Step]:
    found = next_constraints(audit)
    if audit.learner is None or found is None or not found.change_something:
        return
    said = [say("They {}.", _what_they_do(found))]
    if found.undirected:
        said.append(say("No constraint can give a direction to {}.", name_list(found.undirected)))
    if found.alone or found.parted:
        said.append(
            say(
                "A tree then has fewer features to work on, so today’s settings can make the model "
                "worse: use small trees (start from `max_depth=3`), allow many more rounds, and "
                "choose their number again by early stopping."
            )
        )
    else:
        said.append(say("Choose the rounds again by early stopping."))
    is_reordered = any(at != one.group_position for at, one in enumerate(audit.learner.columns))
    if is_reordered and "interaction_cst" in found.keywords:
        said.append(say("In `interaction_cst`, scikit-learn counts the categorical columns first."))

    lines = [
        line
        for name, value in found.keywords.items()
        for line in _wrapped(f"{name}={json.dumps(value, ensure_ascii=False)},")
    ]
    if len(lines) > _MOST_CODE_LINES:
        lines = ["**report.constraints,"]
    yield _step("constraints", "Refit the booster with constraints.", said, "\n".join(lines))


def _what_they_do(found: NextConstraints) -> Sentence:
    forbidden = []
    if found.alone:
        forbidden.append(say("every interaction of {}", name_list(found.alone)))
    if found.parted:
        pairs = name_list([" × ".join(pair) for pair in found.parted])
        forbidden.append(say("the pair {}" if len(found.parted) == 1 else "the pairs {}", pairs))
    grounds = {"data": "the data contradicts", "rules": "the rules forbid"}
    reasons = " or ".join(grounds[ground] for ground in found.grounds)
    clauses = []
    if forbidden:
        form = "forbid " + ", and ".join(["{}"] * len(forbidden)) + ", which {}"
        clauses.append(say(form, *forbidden, reasons))
    if found.directed:
        clauses.append(say("hold {} to the direction in the rules", name_list(found.directed)))
    return say(", and they ".join(["{}"] * len(clauses)), *clauses)


def _wrapped(code: str) -> list[str]:
    """Lines that break only between the items of a list, and so never inside a name."""
    guarded = _QUOTED.sub(lambda name: name[0].replace(" ", "\0"), code)
    lines = textwrap.wrap(
        guarded,
        _CODE_WIDTH,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


# A GLM's or a GAM's terms


def _term_steps(audit: Audit) -> Iterator[Step]:
    learner = audit.learner
    if learner is None or learner.kind in BOOSTERS:
        return
    # A segment that the model does not read may be left out on purpose, as sex or race would be.
    features = set(audit.about.feature_names)
    wanted: dict[str, tuple[OutputResult, Miss]] = {}
    for result in audit.outputs:
        for miss in result.missed.misses if result.missed else ():
            if not miss.of_prediction and features.issuperset(side.name for side in miss.sides):
                wanted.setdefault(miss.where, (result, miss))
    for result, miss in list(wanted.values())[:_MOST_TERMS]:
        said = [_size_of_term(result, miss, several_outputs=len(audit.outputs) > 1)]
        code = _term_code(learner, result, miss)
        if code and _knots(miss):
            said.append(say("That is as one step; the code also lets the slope change there."))
        title = say("Add a term for {}.", Name(miss.where))
        yield _step("term", title, said, code)


def _size_of_term(result: OutputResult, miss: Miss, several_outputs: bool) -> Sentence:
    link = result.missed.link if result.missed else "response"
    ends = (miss.effect, miss.effect_low, miss.effect_high)
    size, low, high = (number_text(one if link == "response" else math.exp(one)) for one in ends)
    output = say(" for {}", Name(result.output.title)) if several_outputs else say("")
    beside = ", beside the two features’ own effects" if miss.partner else ""
    return say(f"{_SIZES[link]} {size}{{}} (95% interval {low} to {high}){beside}.", output)


def _term_code(learner: Learner, result: OutputResult, miss: Miss) -> str:
    """A term of a formula, or a new column of a pandas frame. Empty if code cannot say it."""
    conditions = [_condition_code(learner, result, side) for side in miss.sides]
    if not all(conditions):
        return ""
    terms = {miss.where: f"1 * ({_joined_code(conditions, '&')})"}
    column = _column_code(learner, miss.feature)
    for knot in _knots(miss):
        beyond = f"{column} {'-' if knot >= 0 else '+'} {abs(knot):.15g}"
        terms[f"{miss.feature} beyond {knot:.15g}"] = f"({beyond}) * ({column} > {knot:.15g})"
    if learner.kind == "formula":
        return " ".join(f"+ I({term})" for term in terms.values())
    return "\n".join(f"X[{_quoted(name)}] = {term}" for name, term in terms.items())


def _knots(miss: Miss) -> list[float]:
    """For a miss along one number: its bounds, and between two, where a curve would turn."""
    side, *others = miss.sides
    if others:
        return []
    if side.low is not None and side.high is not None:
        return [side.low, (side.low + side.high) / 2, side.high]
    return [bound for bound in (side.low, side.high) if bound is not None]


def _column_code(learner: Learner, name: str) -> str:
    if learner.kind != "formula":
        return f"X[{_quoted(name)}]"
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"Q({_quoted(name)})"


def _condition_code(learner: Learner, result: OutputResult, side: Side) -> str:
    form = learner.value_forms.get(side.name)
    curves = result.with_curves.get(side.name)
    # A level that the curves lack is too rare to be drawn, or to be shared.
    if form is None or curves is None or not set(side.levels or ()) <= set(curves.axis.levels):
        return ""
    column = _column_code(learner, side.name)
    if side.levels is not None:
        written = [_quoted(level) if form == "text" else level for level in side.levels]
        either = [f"{column}.isin([{', '.join(written)}])"] if written else []
        if len(written) == 1:
            either = [f"{column} == {written[0]}"]
    else:
        bounds = [(">", side.low), ("<=", side.high)]
        both = [f"{column} {sign} {bound:.15g}" for sign, bound in bounds if bound is not None]
        either = [_joined_code(both, "&") or f"{column}.notna()"]
    if side.or_missing and curves.axis.missing_share:
        either.append(f"{column}.isna()")
    return _joined_code(either, "|")


def _joined_code(conditions: Sequence[str], operator: str) -> str:
    if len(conditions) == 1:
        return conditions[0]
    return f" {operator} ".join(f"({condition})" for condition in conditions)


def _quoted(words: str) -> str:
    """A string that Python and TOML both read."""
    return json.dumps(words, ensure_ascii=False)


# Pricing the change, and keeping what holds


def _comparison_step(audit: Audit) -> Step:
    about = audit.about
    columns = {name: about.settings.get(name) for name in ("exposure", "offset", "groups")}
    columns["weights"] = about.weights_column or ("an array" if about.weighted else None)
    arguments = ["model", "refitted", "X_test", "y_test", "held_out=True"]
    for name, column in columns.items():
        if column is not None:
            value = (
                f"{name}_test" if column == "an array" else json.dumps(column, ensure_ascii=False)
            )
            arguments.append(f"{name}={value}")
    said = say("No gain is measured yet. Use rows that neither model nor this report has seen.")
    code = "\n".join(_wrapped(f"icereport.compare({', '.join(arguments)})"))
    return _step("compare", "Price the change.", [said], code)


def _rules_step(audit: Audit) -> Iterator[Step]:
    left_out = {(check.rule, check.feature) for check in audit.checks}
    # What the model does along a feature that it gets wrong is nothing to hold on to.
    misses = [miss for result in audit.outputs if result.missed for miss in result.missed.misses]
    for miss in misses:
        rules = [rule for rule in _SUGGESTED_RULES if miss.partner or rule != "additive"]
        left_out.update(product(rules, (side.name for side in miss.sides)))
    names = [feature.name for feature in audit.outputs[0].features]

    def holds(rule: str, name: str) -> bool:
        return all(result.holds(rule, name) for result in audit.outputs)

    lines = []
    for rule in _SUGGESTED_RULES:
        # A feature that is unused keeps every other rule, so that one is enough.
        kept = [name for name in names if rule == "unused" or not holds("unused", name)]
        kept = [name for name in kept if holds(rule, name) and (rule, name) not in left_out]
        if kept:
            lines += _wrapped(f"{rule} = [{', '.join(map(_quoted, kept[:_MOST_NAMES_A_RULE]))}]")
    if not lines:
        return
    said = say(
        "These rules hold for every row at hand. Put those that you mean in pyproject.toml, and "
        "`icereport check` fails a later model that breaks one."
    )
    # A team that has rules already does not need the offer on top of every pull request.
    detail = Detail.MORE if audit.checks else Detail.GIST
    code = "\n".join(["[tool.icereport.check]", *lines])
    yield replace(_step("rules", "Keep what holds today.", [said], code), detail=detail)
