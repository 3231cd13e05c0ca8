"""`load`."""

from dataclasses import fields
from typing import Any

from xgbcodegen.model import Model
from xgbcodegen.readers import read


def load(source: Any, **options: Any) -> Model:
    """Read a model."""
    ensemble = read(source, **options)
    if isinstance(ensemble, Model):
        return ensemble
    return Model(**{field.name: getattr(ensemble, field.name) for field in fields(ensemble)})
