"""
Says what the data has that the model lacks. See docs/missed.md.

`search` finds the features and pairs, `regions` names where, and `measuring` says by how much.
"""
