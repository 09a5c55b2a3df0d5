"""One run of the benchmark of the evidence: draw a sample, fit a model, and test it."""

import warnings
import zlib

import numpy as np
from evidence_cases import Case, PlainBooster, Sample

import icereport
from icereport.curves.bound import bind_model
from icereport.settings import Settings
from icereport.stats.dependence import with_found_groups
from icereport.stats.evidence.testing import judge_claims


def run(name: str, case: Case, seed: int, basis: str) -> list[dict]:
    """Every test of one report, on "held out" rows or with "refits"."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    if case.continues:
        both = case.draw(rng, 2 * case.rows)
        seen = Sample(both.X[: case.rows], both.y[: case.rows])
        unseen = Sample(both.X[case.rows :], both.y[case.rows :])
    else:
        seen = case.draw(rng, case.rows)
        unseen = case.draw(rng, case.rows)
    weights = {key: value for key, value in seen.settings.items() if key == "sample_weight"}
    with warnings.catch_warnings(action="ignore"):
        model = case.learner().fit(seen.X.drop(columns=list(seen.unread)), seen.y, **weights)
    if basis == "held out":
        return _tests(model, case, unseen, held_out=True, seed=seed)
    return _tests(model, case, seen, seed=seed)


def _tests(model, case: Case, sample: Sample, **settings) -> list[dict]:
    settings |= {"jobs": 1, "progress": False, "lineups": 0}
    settings["weights"] = sample.settings.get("sample_weight")
    settings["groups"] = sample.settings.get("groups")
    if isinstance(learner := case.learner(), PlainBooster):
        settings["fit"] = learner.fit
    if sample.X.shape[1] > 5:
        # Which pairs the model chooses is part of what is on trial, so this is a whole audit.
        (result,) = icereport.explain(model, sample.X, sample.y, rows=50, **settings).audit.outputs
        found = [((feature.name,), feature.evidence) for feature in result.features]
        found += [(pair.names, pair.evidence) for pair in result.pairs]
    else:
        # For models this small, predicting is quicker than reading their trees.
        bound = bind_model(model, sample.X, sample.y, Settings(tree_sweep=False, **settings))
        bound = with_found_groups(bound)
        claimed = [*((name,) for name in bound.catalogue.features), *case.pairs]
        claims = [(column, names) for column in bound.outputs.values() for names in claimed]
        judged = judge_claims(bound, claims).evidence
        found = [(names, evidence) for (_, names), evidence in judged.items()]
    return [
        {"names": sorted(names), "verdict": one.verdict, "p": one.p_value, "share": one.borne_out}
        for names, one in found
    ]
