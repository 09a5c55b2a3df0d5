"""
Proves that a tree model or a linear model keeps a rule for every input, or finds a breach.

    prover = Prover(bound)
    proof = prover.prove("increasing", ["income"], output)
    proof.status    # "proved", "refuted" or "undecided"
    proof.witness   # if refuted: the rows that show it, and what the model predicts for them
    proof.reason    # if undecided: why

The two answers rest on different things. A proof reads the model: it lets each column that the
trees or coefficients see take any value at all, which covers more inputs than a table could hold.
A witness is looked for by any means, and counts only once the model's own `predict` confirms it.
Whatever has neither is undecided.

    prover      the order in which the others are tried, for each rule
    opened      the model's steps and its trees or coefficients, checked against its predictions
    declared    the rules that follow from the constraints in its parameters
    margins     which sums of margins decide a prediction on the report's scale
    values      the values of one feature that the model can tell apart
    splits      the trees' paths and the size of their steps
    witnesses   the search for rows that break a rule
"""

from icereport.review.proofs.prover import Proof, Prover

__all__ = ["Proof", "Prover"]
