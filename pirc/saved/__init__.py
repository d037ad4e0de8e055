"""Saved models: `model.json` and `model.pdiparams`, in and out."""

from __future__ import annotations


def find_saved_model(path: str) -> str | None:
    """The path of the JSON file, if `path` is a saved model."""
    return None
