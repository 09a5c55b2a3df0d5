"""Files and frames become a polars table; a model becomes one batched function on a stated scale."""
