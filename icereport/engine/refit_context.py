"""Running a refit on one thread, with its printing and its warnings held back."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from functools import cache

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from icereport.inputs.silence import ProcessWide, silence_warnings

_PROCESS_WIDE = ProcessWide(lambda: redirect_stdout(io.StringIO()), lambda: one_blas_thread())


@contextmanager
def refit_context() -> Iterator[None]:
    """One thread whatever `jobs` is, since the order of a sum, and so a fit, can depend on the thread count."""
    with (
        silence_warnings,
        _PROCESS_WIDE,
        _pools().select(user_api="openmp").limit(limits=1),
        np.errstate(all="ignore"),
        sklearn.config_context(
            enable_metadata_routing=False
        ),  # workers need not share the caller's choice
    ):
        yield


def one_blas_thread() -> AbstractContextManager[object]:
    return _pools().select(user_api="blas").limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
