"""Runs refits, in workers if that pays, so that a failure costs only the result it belongs to."""

from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pickle import PicklingError
from typing import Any

from joblib.externals.loky.process_executor import TerminatedWorkerError

from icereport.curves.bound import BoundModel
from icereport.curves.workers import Style, run_tasks
from icereport.errors import ModelError, one_line
from icereport.models.refits import refit_context
from icereport.process import one_blas_thread
from icereport.settings import Settings
from icereport.stats.refitting.target import CannotRefit

# Starting processes takes two or three seconds. Threads start at once, but wait for each other
# whenever a fit runs Python.
_SECONDS_WORTH_PROCESSES = {"serial": 5.0, "threads": 12.0}

Work = Callable[[], Any]
Task = tuple[str, Work]  # the name of what the work is for, such as a feature, and the work


@dataclass
class RefitRunner:
    """Runs batches of named tasks. Once a task has failed, later ones of that name are skipped."""

    settings: Settings
    rows_setting: str  # the setting that the user can lower to make refits smaller
    style: Style = "serial"
    failures: dict[str, str] = field(default_factory=dict)  # by name, each reason as a sentence

    @classmethod
    def of(cls, bound: BoundModel, rows_setting: str) -> "RefitRunner":
        """A runner for the model's refits. The libraries of trees are known to fit in threads."""
        if bound.settings.fit is None and bound.sweeper.reads_trees:
            return cls(bound.settings, rows_setting, style="threads")
        return cls(bound.settings, rows_setting)

    def expect(self, seconds: float) -> None:
        """Say how long the remaining work would take on one core. Long work goes to workers."""
        if seconds > _SECONDS_WORTH_PROCESSES.get(self.style, 0):
            self.style = "processes"

    def run(self, tasks: Sequence[Task]) -> dict[str, list[Any]]:
        """The results, in order, for each name that has had no failure."""
        tasks = [(name, work) for name, work in tasks if name not in self.failures]
        answers = self._answers([work for _, work in tasks])
        results: dict[str, list[Any]] = {}
        for (name, _), answer in zip(tasks, answers, strict=True):
            if isinstance(answer, CannotRefit):
                self.failures.setdefault(name, str(answer))
            results.setdefault(name, []).append(answer)
        return {name: found for name, found in results.items() if name not in self.failures}

    def _answers(self, works: list[Work]) -> list[Any]:
        if not works:
            return []
        try:
            # Set here too: threadpoolctl lets only the first thread that limits OpenBLAS do so.
            with one_blas_thread:
                return run_tasks(_attempt, None, works, self.settings, style=self.style)
        except TerminatedWorkerError:
            failure = CannotRefit(
                "A worker died while refitting; "
                f"lower `jobs` or `{self.rows_setting}` to save memory."
            )
            return [failure] * len(works)
        except (PicklingError, BrokenProcessPool):
            # The learner cannot be sent to a worker, but it can run here.
            self.settings = replace(self.settings, jobs=1)
            return self._answers(works)


def _attempt(_: None, work: Work) -> Any:
    """The work's result, or a `CannotRefit` in its place, so that other tasks go on."""
    try:
        with refit_context():
            return work()
    except Exception as error:
        cause: BaseException = error
        if isinstance(error, ModelError) and error.__cause__:
            cause = error.__cause__  # the library's own words
        return CannotRefit(f"Refitting the model failed ({one_line(cause)}).")
