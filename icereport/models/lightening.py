"""
Makes a heavy learner lighter to refit: fewer trees and, for boosting, larger steps.

How light depends only on the learner's parameters and the size of the work, never on a clock, so
the same inputs give the same refits.
"""

from copy import deepcopy
from typing import Any, NamedTuple

from icereport.models.declared import EnsembleSize
from icereport.models.libraries.registry import library_of
from icereport.models.pipelines import is_frozen, parts

# Work is counted in cells of the table, each read by one tree. This much takes a few seconds.
_WORK_BUDGET = 120_000_000
_CELLS_OF_OVERHEAD = 20_000  # what a tree costs however small the table is
_FEWEST_ROUNDS = 30  # of boosting, which needs them to reach the fit
_FEWEST_TREES = 20  # of a forest, where they only average noise away
_LEAST_SAVING = 1.5  # a learner is left as it is unless it has this many times the trees allowed

# Small trees are cheap, and it takes more of them to fit an interaction.
_USUAL_LEAVES = 32
_MOST_SMALL_TREE_BONUS = 4

_LARGEST_LEARNING_RATE = 0.25  # beyond this, boosting overshoots and its curves become noisy
_FEWEST_BINS = 63  # more than a curve has grid points by default
_ROWS_A_BIN = 16


class Lightened(NamedTuple):
    """An unfitted estimator, and how it differs from the one that it was made from."""

    template: Any
    changes: str | None  # such as "40 trees in place of 500"; None if nothing was changed


def lighten(template: Any, rows: int, columns: int, refits: int) -> Lightened:
    """
    A copy of the unfitted `template` that is light enough to fit `refits` times to such a table.

    Every ensemble in it is lightened, however deep in pipelines and wrappers. Other learners, and
    ensembles that are light already, are left as they are.
    """
    work_of_a_tree = refits * (rows * columns + _CELLS_OF_OVERHEAD)
    usual_trees = _WORK_BUDGET // work_of_a_tree
    lighter = deepcopy(template)
    ensembles = _ensembles_in(lighter)
    phrases = []
    for ensemble, size in ensembles:
        trees = _trees_allowed(size, usual_trees)
        if size.trees.value < _LEAST_SAVING * trees:
            continue
        parameters, phrase = _lighter_parameters(size, trees, rows)
        ensemble.set_params(**parameters)
        if len(ensembles) > 1:
            phrase += f" in its {type(ensemble).__name__}"
        phrases.append(phrase)
    if not phrases:
        return Lightened(template, None)
    return Lightened(lighter, "; ".join(phrases))


def bins_values(template: Any) -> bool:
    """Whether it is made of boosters that bin their values, which makes many rows cheap to fit."""
    ensembles = _ensembles_in(template)
    if not ensembles:
        return False
    # scikit-learn's histogram boosting bins them too, though fewer bins would not lighten it.
    return all(size.bins is not None or hasattr(part, "max_bins") for part, size in ensembles)


def tree_count(template: Any) -> int:
    """The trees, or rounds of boosting, in all of its ensembles."""
    return sum(size.trees.value for _, size in _ensembles_in(template))


def _ensembles_in(template: Any) -> list[tuple[Any, EnsembleSize]]:
    """The ensembles whose size a refit takes from their own parameters."""
    every_part = parts(template)
    left_alone = []
    for part in every_part:
        # A frozen estimator is the user's own and is never fitted. A search sets sizes itself.
        if is_frozen(part) or hasattr(part, "param_grid") or hasattr(part, "param_distributions"):
            left_alone += [part, *parts(part.estimator)]
    ensembles = []
    for part in every_part:
        if any(part is other for other in left_alone):
            continue
        size = library_of(part).ensemble_size()
        if size is not None:
            ensembles.append((part, size))
    return ensembles


def _trees_allowed(size: EnsembleSize, usual_trees: int) -> int:
    """A round number, since the page states it."""
    if size.learning_rate is None:
        return 10 * round(max(usual_trees, _FEWEST_TREES) / 10)
    bonus = 1.0
    if size.leaves is not None:
        bonus = min(max(_USUAL_LEAVES / size.leaves, 1), _MOST_SMALL_TREE_BONUS)
    return 10 * round(max(usual_trees, _FEWEST_ROUNDS) * bonus / 10)


def _lighter_parameters(size: EnsembleSize, trees: int, rows: int) -> tuple[dict[str, Any], str]:
    """The parameters that cut an ensemble down to `trees`, and the same in words."""
    parameters: dict[str, Any] = {size.trees.name: trees}
    phrases = [f"{trees:,} trees in place of {size.trees.value:,}"]
    if size.learning_rate is not None:
        name, old_rate = size.learning_rate
        # Fewer steps go as far if each is larger in proportion.
        rate = min(old_rate * size.trees.value / trees, _LARGEST_LEARNING_RATE)
        rate = float(f"{rate:.2g}")
        if rate > old_rate:
            parameters[name] = rate
            phrases.append(f"a learning rate of {rate:g} in place of {old_rate:.2g}")
    if size.bins is not None:
        # On few rows, most of a booster's time goes on searching bins that are nearly empty.
        bins = max(_FEWEST_BINS, rows // _ROWS_A_BIN)
        if size.bins.value >= _LEAST_SAVING * bins:
            parameters[size.bins.name] = bins
            phrases.append(f"{bins:,} bins a feature in place of {size.bins.value:,}")
    *first, last = phrases
    if not first:
        return parameters, last
    return parameters, f"{', '.join(first)} and {last}"
