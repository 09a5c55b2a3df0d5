"""Finds what an audit could not look at. Nothing may pass, or be called unchanged, over that."""

from icereport.results.audit import Audit

# How the reasons begin when a feature was skipped for the model's fault, and not for its values.
_BROKE_THE_MODEL = ("changing it broke the model", "some of its values give predictions")


def unjudged_features(audit: Audit) -> list[str]:
    """The features along which the model could not predict, at some points or at all."""
    broken = [name for name, reason in audit.skipped.items() if reason.startswith(_BROKE_THE_MODEL)]
    return [*broken, *audit.gaps]
