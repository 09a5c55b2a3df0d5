"""
Compares models, and holds an audit to rules.

    to compare   binding and comparing; differences, from moves, outcomes, affected and periods;
                 then changes, which names those that noise_level finds notable
    to check     checks, which calls rules and baseline_rules; judging is what those share

Only `binding` and `comparing` call a model. The rest works on finished audits.
"""
