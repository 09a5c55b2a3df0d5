"""Writes Markdown summaries that fit in a pull request comment."""
