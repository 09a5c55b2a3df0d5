"""
One adapter for each modelling library.

To add a library, write its module here and list it in `registry.LIBRARIES`. Subclass `Estimator` if
its models have `predict` as scikit-learn's do, and otherwise `Model`; `pygam` and `keras` are short
examples. No module imports its library at the top: that is left until a model of it is met.
"""
