"""
What an audit found, as frozen dataclasses that hold no model.

These classes are the JSON format, so their field names are public. In the shapes of arrays, n is
the number of rows that have curves, and G the number of points on a feature's grid.
"""
