"""Shapelet estimators, poll models and forecast models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pollwatch.models.classifier import ShapeletClassifier
    from pollwatch.models.ensemble import WeightedShapeletEnsemble

__all__ = ["ShapeletClassifier", "WeightedShapeletEnsemble"]

_MODULES = {"ShapeletClassifier": "classifier", "WeightedShapeletEnsemble": "ensemble"}


def __getattr__(name: str) -> Any:
    # The estimators bring in sklearn and numba, which the other modules here must not pay for.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
