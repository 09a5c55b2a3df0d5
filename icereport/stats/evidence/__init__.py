"""
Whether the data bears out the model's interactions. `testing` calls the other modules in turn:

    cells                   the values at which each feature is tested
    drawing, cross_fitting  curves for the tested rows, from a model that did not see them
    contrasts               the target that each output's curves predict
    terms                   each interaction, cleared of all that is additive
    score_test              its test, and its verdict

`held_out` checks the statement that the model has not seen the rows.
"""
