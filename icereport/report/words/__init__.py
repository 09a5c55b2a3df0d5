"""Puts results into sentences, which the page, Markdown and the terminal share."""
