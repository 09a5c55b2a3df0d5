"""Hands rows to a model as a sparse matrix, when that is how the user gave them.

It matters beyond memory: XGBoost takes an entry that is not stored for missing, and not for zero.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class SparseForm:
    """How the user's matrix stores its values."""

    kind: Any  # SciPy's csr_matrix or csr_array
    # The positions of the columns that store zeros, and leave out missing values instead.
    zero_storing: tuple[int, ...] = ()

    def build(self, values: np.ndarray) -> Any:
        """The CSR form of dense (rows, columns) values."""
        is_stored = values != 0
        columns = list(self.zero_storing)
        is_stored[:, columns] = ~np.isnan(values[:, columns])
        row_starts = np.concatenate([[0], np.cumsum(is_stored.sum(axis=1))])
        # scikit-learn's trees take only 32-bit indices.
        indices = np.nonzero(is_stored)[1].astype(np.int32)
        parts = (values[is_stored], indices, row_starts.astype(np.int32))
        return self.kind(parts, shape=values.shape)
