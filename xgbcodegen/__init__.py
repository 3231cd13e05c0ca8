"""Turn an XGBoost model into exact, readable, dependency-free code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xgbcodegen.errors import DataError, Error, ModelError, OptionError, ToolchainError

if TYPE_CHECKING:
    from xgbcodegen.api.compiling import compile
    from xgbcodegen.api.generating import generate, is_current, render
    from xgbcodegen.api.loading import load
    from xgbcodegen.api.reviewing import diff, explain, inspect, report
    from xgbcodegen.api.verifying import verify
    from xgbcodegen.model import Model

__version__ = "0.1.0"

__all__ = [
    "DataError",
    "Error",
    "Model",
    "ModelError",
    "OptionError",
    "ToolchainError",
    "compile",
    "diff",
    "explain",
    "generate",
    "inspect",
    "is_current",
    "load",
    "render",
    "report",
    "verify",
]

# Imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "Model": "model",
    "compile": "api.compiling",
    "diff": "api.reviewing",
    "explain": "api.reviewing",
    "generate": "api.generating",
    "inspect": "api.reviewing",
    "is_current": "api.generating",
    "load": "api.loading",
    "render": "api.generating",
    "report": "api.reviewing",
    "verify": "api.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
