"""Finds the thread pools of the compiled libraries in the process, and limits BLAS's."""

import sys
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from icereport.inputs.silence import ProcessWide


def thread_pools() -> ThreadpoolController:
    """The pools of BLAS and OpenMP. Beside an import in another thread, the search can deadlock."""
    return _search(len(sys.modules))


@lru_cache(maxsize=1)
def _search(modules_imported: int) -> ThreadpoolController:
    """Searching the process for libraries is slow, so it is repeated only after new imports."""
    return ThreadpoolController()


# Our matrices are small, so BLAS's threads gain nothing. When a core is busy, they wait for each
# other and take several times as long. The order of their sums also depends on their number.
one_blas_thread = ProcessWide(lambda: thread_pools().select(user_api="blas").limit(limits=1))
