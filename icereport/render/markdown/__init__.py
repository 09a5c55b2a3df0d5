"""Summaries for a pull request comment."""
