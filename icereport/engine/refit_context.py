"""Runs a refit on one thread, with its printing and its warnings held back."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from icereport.engine.thread_pools import one_blas_thread
from icereport.inputs.silence import ProcessWide, silence_warnings

_SILENCE_PRINTING = ProcessWide(lambda: redirect_stdout(io.StringIO()))


@contextmanager
def refit_context() -> Iterator[None]:
    """
    The surroundings in which a model is refitted.

    It gets one thread whatever `jobs` is, because the order of a sum, and so the fit, can depend
    on the number of threads.
    """
    with (
        silence_warnings,
        _SILENCE_PRINTING,
        one_blas_thread,
        _thread_pools().select(user_api="openmp").limit(limits=1),
        np.errstate(all="ignore"),
        # A refit must not depend on whether the caller has turned metadata routing on.
        sklearn.config_context(enable_metadata_routing=False),
    ):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
