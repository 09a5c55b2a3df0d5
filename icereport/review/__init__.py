"""Judges finished audits, against a policy or against each other. Nothing here calls a model."""
