"""Lays out the parts of a report that need no script: the ranking, the scatter and the matrix."""
