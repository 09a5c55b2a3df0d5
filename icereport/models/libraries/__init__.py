"""
What icereport knows about each modelling library.

Each library has one module or folder here, which defines a subclass of `library.Library`, and one
line in `registry`. None imports its library at the top: that is left until a model of it is met.
`pipelines`, `trees` and `refitting` work on whole models, whose parts may be of several libraries.
"""
