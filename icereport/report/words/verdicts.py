"""Words what the data says: of each interaction, of how it was tested, and of the model's fit."""

from icereport.report.words.claims import Standing
from icereport.report.words.sentence import Name, Sentence, counted, joined, name_list, percent, say
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text, rough_text
from icereport.results.evidence import Dependence, Evidence, Testing
from icereport.results.feature import FeatureResult
from icereport.results.pairs import Pair

VERDICT_WORDS: dict[Standing, str] = {
    "confirmed": "Confirmed",
    "contradicted": "Contradicted",
    "undecided": "Undecided",
    "untested": "Not tested",
}
VERDICT_MEANINGS: dict[Standing, str] = {
    "confirmed": "The data shows this interaction too.",
    "contradicted": "Most of what the model draws here is not in the data.",
    "undecided": "The rows at hand cannot tell whether it is real.",
    "untested": "This describes the model only.",
}

# For a confirmed feature, by the verdict on its pair with its partner.
_PARTNER_DOUBTS: dict[str | None, str] = {
    "undecided": "The data cannot tell whether {} is what it depends on.",
    "contradicted": "But the data contradicts the part that {} plays in it.",
    None: "Whether {} is what it depends on was not tested.",
}
_SMALLEST_P = 0.001
_OVERDRAWN = 0.5  # a confirmed interaction of which at most this share is borne out


def verdict_of(tested: FeatureResult | Pair, audit: Audit | None) -> Standing | None:
    """The verdict on an interaction. None if there is none, or the report predates verdicts."""
    if tested.evidence is not None:
        return tested.evidence.verdict
    if audit is None or audit.testing is None:
        return None
    if isinstance(tested, Pair):
        interacts = tested.strength > 0 or tested.row_strength > 0
    else:
        interacts = tested.scores.interacts
    return "untested" if interacts else None


def support(feature: FeatureResult, result: OutputResult, audit: Audit | None) -> Sentence | None:
    """What the data says of a feature's interaction."""
    verdict = verdict_of(feature, audit)
    evidence = feature.evidence
    if verdict is None:
        return None
    if evidence is None:
        return say("Not tested: this describes the model only.")

    by_refits = audit is not None and audit.testing is not None and audit.testing.basis == "refits"
    if verdict == "confirmed":
        said = [_confirmed(evidence, by_refits)]
    elif verdict == "contradicted":
        drawer = "this kind of model" if by_refits else "the model"
        template = "Contradicted: most of what {} draws for {} is not in the data."
        said = [say(template, drawer, Name(feature.name))]
    else:
        reason = evidence.undecided_reason or "More rows might tell."
        said = [say("Undecided: it may be real, or noise. {}", reason)]
    return joined(said + _pair_differs(feature, result))


def was_tested(audit: Audit) -> bool:
    """Whether any of the audit's interactions has a verdict."""
    return any(
        feature.evidence is not None for result in audit.outputs for feature in result.features
    )


def testing_note(audit: Audit) -> str:
    """How the interactions were tested, or what to pass so that they can be. It may be empty."""
    testing = audit.testing
    features = [feature for result in audit.outputs for feature in result.features]
    if testing is None or not any(feature.scores.interacts for feature in features):
        return ""
    rows = _tested_rows(audit, testing)
    if testing.basis == "held_out":
        return f"Interactions were tested on {rows} that the model was not fitted on."
    if testing.basis is None:
        return testing.untested_reason or ""
    lighter = ""
    if testing.lightened:
        lighter = f" To save time, the refits had {testing.lightened}."
    if testing.groups_were_seen:
        return (
            f"Interactions were tested on {rows}, by {testing.refits} refits. The rows are held "
            "out, but the model seems to have seen others of their groups, as after a random "
            f"split, so they cannot test the model itself.{lighter}"
        )
    return (
        f"Interactions were tested on {rows}. The model was fitted again {testing.refits} times, "
        "and each row judged a refit that had not seen it. So a verdict is about this kind of "
        f"model on this data, not about the one fitted model.{lighter}"
    )


def _tested_rows(audit: Audit, testing: Testing) -> str:
    """A long table is sampled first, and the rest of it is used for what is still in doubt."""
    tests = [feature.evidence for result in audit.outputs for feature in result.features]
    tests += [pair.evidence for result in audit.outputs for pair in result.pairs]
    fewest = min((test.rows for test in tests if test and test.rows), default=testing.rows)
    if fewest < testing.rows:
        return f"{fewest:,} rows, and where those left doubt on {counted(testing.rows, 'row')}"
    if testing.rows < testing.usable_rows:
        return f"{testing.rows:,} of the {testing.usable_rows:,} rows"
    return counted(testing.rows, "row")


def dependence_note(audit: Audit) -> Sentence | None:
    """One line on the rows that were found not to be independent, and what was done about it."""
    if not audit.dependence:
        return None
    alike = say(" and ".join(["{}"] * len(audit.dependence)), *map(_alike, audit.dependence))
    counts = [
        counted(found.groups, "block" if found.kind == "order" else "group")
        for found in audit.dependence
    ]
    template = "{} are not independent, so tests and intervals count them as {}."
    return say(template, say("Rows {}", alike), " across ".join(counts))


def _alike(found: Dependence) -> Sentence:
    unread = "a column that the model does not read"
    if found.kind == "copies":
        return say("that are copies of each other")
    if found.kind == "shared" and found.features:
        return say("that have the same {}", name_list(found.features))
    if found.kind == "shared":
        return say("that have the same value in {}", unread)
    if found.features:
        return say("that are close in {}", name_list(found.features))
    return say("that are close in {}", unread if found.in_unread_column else "the table’s order")


def fit_note(result: OutputResult, audit: Audit, opening: str = "") -> str:
    """`opening`, the measures of fit and whether rows were held out; or why there are none."""
    basis = audit.fit_basis
    if not result.fit:
        return "" if basis is None else basis.unmeasured_reason or ""
    measures = ", ".join(f"{name} {number_text(value)}" for name, value in result.fit.items())
    rows = counted(audit.about.computed_rows if basis is None else basis.rows, "row")
    if basis is not None and basis.held_out:
        return f"{opening}{measures}, on {rows} held out from fitting."
    return f"{opening}{measures}, on {rows} not known to be held out, so perhaps optimistic."


def evidence_facts(evidence: Evidence | None) -> list[tuple[str, str]]:
    """The figures of a feature's or a pair's test, each as a label and its text."""
    if evidence is None:
        return []
    listed = [("Verdict", VERDICT_WORDS[evidence.verdict])]
    if evidence.borne_out is not None:
        listed.append(("p-value", f"{p_text(evidence.p_value)}, before correcting for many tests"))
        # Undecided means that this share is too uncertain to be of use.
        if evidence.verdict != "undecided":
            listed.append(("Borne out by the data", _borne_out_text(evidence.borne_out)))
    if evidence.gain is not None:
        gain = gain_text(evidence.gain)
        if evidence.gain_low is not None and evidence.gain_high is not None:
            gain += f" ({gain_text(evidence.gain_low)} to {gain_text(evidence.gain_high)})"
        listed.append(("Loss saved on unseen rows", gain))
    return listed


def p_text(p_value: float) -> str:
    """A p-value, with no more digits than mean anything."""
    if p_value < _SMALLEST_P:
        return f"under {_SMALLEST_P}"
    return rough_text(p_value)


def _borne_out_text(share: float) -> str:
    """The estimate can lie far below 0 or above 1, where its size tells a reader nothing more."""
    if share < 0.05:
        return "none of it"
    return "all of it" if share > 0.95 else f"about {percent(share)} of its size"


def gain_text(gain: float) -> str:
    """A share of the loss, which is often small, to two digits but no finer than 0.01%."""
    size = 100 * gain
    return f"{rough_text(round(size, 2) if abs(size) < 1 else size)}%"


def _confirmed(evidence: Evidence, by_refits: bool) -> Sentence:
    opening = "Confirmed: held-out rows show it too"
    if by_refits:
        opening = "Confirmed: refits of the model find it in rows that they did not see"
    if evidence.borne_out is not None and evidence.borne_out <= _OVERDRAWN:
        size = percent(max(evidence.borne_out, 0))
        return say("{}, but at about {} of the size drawn.", opening, size)
    return say("{}.", opening)


def _pair_differs(feature: FeatureResult, result: OutputResult) -> list[Sentence]:
    """A feature's test says that it interacts, but not with what. Only its pair's test does."""
    if feature.partner is None or feature.evidence is None:
        return []
    names = {feature.name, feature.partner}
    pair = next((pair for pair in result.pairs if set(pair.names) == names), None)
    verdict = None
    if pair is not None and pair.evidence is not None:
        verdict = pair.evidence.verdict
    partner = Name(feature.partner)
    if feature.evidence.verdict == "confirmed" and verdict != "confirmed":
        return [say(_PARTNER_DOUBTS[verdict], partner)]
    if feature.evidence.verdict != "confirmed" and verdict == "confirmed":
        return [say("Tested alone, its pair with {} is confirmed.", partner)]
    return []
