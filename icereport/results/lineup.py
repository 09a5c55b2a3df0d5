"""A lineup: the real plot, hidden among plots made as if the feature did not interact."""

from dataclasses import dataclass

import numpy as np

from icereport.results.axis import Axis, Column


@dataclass(frozen=True, eq=False)
class Lineup:
    """One feature's K panels, each with the ICE curves of the same n rows on G grid points."""

    axis: Axis
    panels: np.ndarray  # (K, n, G) on the output's scale
    answer: int  # the real panel, from 0
    p_value: float  # the real panel's rank by spread, over K
    plot: str = "cice"  # what the page draws: "ice", "cice" or "dice"
    named_in_advance: bool = False  # False if the feature was picked for ranking high
    learner: str = ""  # what was refitted
    stand_in_reason: str | None = None  # why that was not the audited model's own learner
    fitted_rows: int = 0
    null_draws: str = "flip"  # "flip" or "permute" for residuals; "labels" for a classifier
    colour: Column | None = None  # values of the colouring feature in the n rows
    noise: float = 0.0  # differences up to this size are rounding
    null_scale: str = "response"  # where the null is additive: "response", "log" or "logodds"
    lightened: str | None = None  # how the refits were made lighter: "40 trees in place of 500"
    events: int | None = None  # those in the fitted rows, if more rows were taken to hold enough
    groups: int | None = None  # those in the fitted rows, if rows were not taken as independent
    pooled: bool = False  # each curve is the mean of five or more, as in a private report

    def __post_init__(self) -> None:
        shape = self.panels.shape
        if len(shape) != 3 or shape[2] != len(self.axis.grid) or not 0 <= self.answer < shape[0]:
            raise ValueError(
                f"the lineup of {self.axis.name!r} does not match its grid or its answer"
            )

    def __repr__(self) -> str:
        return f"<Lineup of {self.axis.name!r}: {len(self.panels)} panels>"
