"""
Measures how far a model is from keeping a rule. `review.rules` then sets that against the policy.

    examiner   asks the model: a proof if there is one, or else a sweep of every row at hand
    sweep      that sweep, in blocks of rows, keeping only each row's worst move
    ranges     the values that a feature is set to in it
    moves      the worst move along a curve, for each kind of rule
    breaches   who is in breach, and the worst of them, in words
    drawn      the same measurements from a report's own curves, which need no model
    ahead      what is cheap enough to measure in every audit, before any rule is known

Only `moves`, `breaches` and `drawn` work without the model.
"""
