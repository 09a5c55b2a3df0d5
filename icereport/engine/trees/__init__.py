"""
The tree sweep: every curve of a tree model, read off its trees for the price of a few predictions.

`readers` turn a library's model into the flat `form`. `pipelines` and `encoding` find what the trees see
of the rows and the grid_values, and `lanes` packs grid_values into bit masks. `walk`, or `crowd` for small trees, adds
leaves to a `tally` of the curves, and `check` holds some of their points against the model's own
predictions. `sweep` puts those together.
"""
