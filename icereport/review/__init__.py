"""
Compares models, and holds an audit to rules.

    to compare   binding, comparing, then changes (from aligning, moves, outcomes and noise_level)
    to check     checks, which calls rules and baseline_rules; judging is what those share

Only `binding` and `comparing` call a model. The rest works on finished audits.
"""
