"""Running the refits of several lineups at once, so that a failure costs only its own."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from functools import partial
from pickle import PicklingError
from typing import Any

from joblib.externals.loky.process_executor import TerminatedWorkerError

from icereport.analysis.lineup.null import null_responses
from icereport.analysis.lineup.panels import Panel, refit_panel
from icereport.analysis.lineup.plan import Plan
from icereport.analysis.lineup.request import NoLineup
from icereport.analysis.lineup.rows import FOLDS
from icereport.engine.parallel import Style, run_tasks
from icereport.engine.refit_context import one_blas_thread, refit_context
from icereport.errors import ModelError, one_line
from icereport.settings import Settings

_SECONDS_WORTH_WORKERS = 5.0  # starting them takes about half of this

Task = tuple[str, Callable[[], Any]]  # a feature, and work for its lineup


def refit_panels(
    plans: dict[str, Plan], settings: Settings
) -> tuple[dict[str, list[Panel]], dict[str, str]]:
    """Each feature's panels, the real one first, and the reasons of those that have none."""
    runner, draws = _Runner(settings), settings.lineup_panels - 1
    # One refit comes first, to show whether the rest take long enough to be worth starting workers for.
    started = time.perf_counter()
    first = runner.run(
        [(name, partial(refit_panel, plan, plan.y)) for name, plan in plans.items()][:1],
        "First refit",
    )
    if (time.perf_counter() - started) * len(plans) * (draws + FOLDS) > _SECONDS_WORTH_WORKERS:
        runner.style = "processes"
    nulls = runner.run(
        [(name, partial(null_responses, plan, draws)) for name, plan in plans.items()],
        "Null models",
    )
    responses = {
        name: drawn if name in first else [plans[name].y, *drawn]
        for name, (drawn,) in nulls.items()
    }
    tasks = [
        (name, partial(refit_panel, plans[name], y)) for name in responses for y in responses[name]
    ]
    rest = runner.run(tasks, "Lineups")
    return {name: [*first.get(name, []), *panels] for name, panels in rest.items()}, runner.reasons


@dataclass
class _Runner:
    settings: Settings
    style: Style = "serial"
    reasons: dict[str, str] = field(default_factory=dict)

    def run(self, tasks: Sequence[Task], label: str) -> dict[str, list[Any]]:
        """Results in order, for each feature that has had no failure."""
        tasks = [(name, work) for name, work in tasks if name not in self.reasons]
        results: dict[str, list[Any]] = {}
        for (name, _), answer in zip(
            tasks, self._answers([work for _, work in tasks], label), strict=True
        ):
            if isinstance(answer, NoLineup):
                self.reasons.setdefault(name, str(answer))
            results.setdefault(name, []).append(answer)
        return {name: answers for name, answers in results.items() if name not in self.reasons}

    def _answers(self, works: list[Callable[[], Any]], label: str) -> list[Any]:
        try:
            # Set here too: threadpoolctl lets only the first thread that limits OpenBLAS do so.
            with one_blas_thread():
                return (
                    run_tasks(_attempt, None, works, self.settings, style=self.style, label=label)
                    if works
                    else []
                )
        except TerminatedWorkerError:
            return [
                NoLineup(
                    "A worker died while refitting; lower `jobs` or `lineup_rows` to save memory."
                )
            ] * len(works)
        except (
            PicklingError,
            BrokenProcessPool,
        ):  # the learner cannot travel to a worker, but it can run here
            self.settings = replace(self.settings, jobs=1)
            return self._answers(works, label)


def _attempt(_: None, work: Callable[[], Any]) -> Any:
    try:
        with refit_context():
            return work()
    except Exception as error:
        cause = error.__cause__ if isinstance(error, ModelError) and error.__cause__ else error
        return NoLineup(f"Refitting the model failed ({one_line(cause)}).")
