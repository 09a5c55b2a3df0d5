"""Turns files and frames into a polars table, and a model into one batched function."""
