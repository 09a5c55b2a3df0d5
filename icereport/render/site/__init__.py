"""Saved reports as a static site."""
