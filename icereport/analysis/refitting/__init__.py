"""
Fitting the audited model again: what to refit, to what target, in which folds, and in parallel.

The target's family of distributions comes from its kind of output, in `inputs/kinds`.
"""

from icereport.analysis.refitting.folds import assign_folds, out_of_fold_eta, refit_without_fold
from icereport.analysis.refitting.learners import Learner, learner_and_target
from icereport.analysis.refitting.running import RefitRunner
from icereport.analysis.refitting.target import CannotRefit, require_variety, usable_rows

__all__ = [
    "CannotRefit",
    "Learner",
    "RefitRunner",
    "assign_folds",
    "learner_and_target",
    "out_of_fold_eta",
    "refit_without_fold",
    "require_variety",
    "usable_rows",
]
