"""Grids, and the curves over them."""
