"""
Tests whether the data bears out each interaction that the model draws. See docs/evidence.md.

The work runs through the modules in this order:

    responses, rows            the target, and the rows that can test it
    held_out or cross_fitting  curves for those rows, from a model that did not see them
    trial                      for each feature and pair: conditional, terms, score, verdicts

`testing` calls them in turn.
"""

from icereport.stats.evidence.testing import check_evidence_settings, with_evidence

__all__ = ["check_evidence_settings", "with_evidence"]
