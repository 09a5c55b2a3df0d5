"""Columns that follow from others: declaring them, recomputing them, and finding likely ones."""
