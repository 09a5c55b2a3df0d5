"""Publishes saved reports as a static site."""
