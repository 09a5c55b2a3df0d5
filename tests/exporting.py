"""Exports scikit-learn models to ONNX."""

import os
import warnings

import pytest


def to_onnx(model, rows, **options):
    """skl2onnx lags behind scikit-learn. Where it cannot be imported a test skips, except in CI."""
    excused = ModuleNotFoundError if os.environ.get("CI") else ImportError
    pytest.importorskip("onnxruntime")
    with warnings.catch_warnings(action="ignore"):
        return pytest.importorskip("skl2onnx", exc_type=excused).to_onnx(model, rows, **options)
