"""
The lineup: a visual test of "this feature does not interact".

`plan` gathers the rows and all else that a worker needs, `null` draws responses from a model
without the interaction, and `making` refits a panel to each and hides the real one among them.
"""
