"""Judging audits: against a policy, and against one another."""
