"""
The tree sweep: every curve of a tree model, read off its trees for the price of a few predictions.

`readers` turn a library's model into the flat `form`. `encoding` finds what the trees see of the rows
and the plugs, `lanes` packs plugs into bit masks, `detours` and `tally` compute the curves, and `check`
holds some of their points against the model's own predictions. `sweep` puts those together.
"""
