"""
Fitting the audited model again: what to refit, to what target, in which folds, and in parallel.

The target's family of distributions comes from its response type, in `models/response_types`.
"""

from icereport.stats.refitting.folds import assign_folds, out_of_fold_eta, refit_without_fold
from icereport.stats.refitting.learners import Refitter, learner_and_target
from icereport.stats.refitting.running import RefitRunner
from icereport.stats.refitting.target import CannotRefit, require_variety

__all__ = [
    "CannotRefit",
    "RefitRunner",
    "Refitter",
    "assign_folds",
    "learner_and_target",
    "out_of_fold_eta",
    "refit_without_fold",
    "require_variety",
]
