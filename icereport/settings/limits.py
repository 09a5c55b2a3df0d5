"""The stated limits. Work that would pass one is refused before it starts."""

MOST_FEATURES = 5_000
MOST_GRID_POINTS = 5_000
MOST_CURVE_POINTS = 150_000_000  # rows x grid points x outputs, over all features: 1.2 GB of curves
MOST_SAVED_BYTES = 2 * 2**30
POOL_ROWS = 100_000  # grids and distributions come from a seeded sample of at most this many rows
MOST_PROFILES = 50

# Of the files that a report can be saved as.
SUFFIXES = (".html", ".json", ".md", ".pdf", ".png", ".svg")
