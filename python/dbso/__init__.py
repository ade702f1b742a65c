"""Finds and trains small intrusion detectors that keep working on noisy input."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._messages import Error
from ._native import VERSION as __version__

if TYPE_CHECKING:
    from ._detector import Detector
    from ._model import Evaluation, Model, load
    from ._search import Search, search

__all__ = ["Detector", "Error", "Evaluation", "Model", "Search", "__version__", "load", "search"]

# They are imported on first use, so that the `dbso` command does not wait for scikit-learn.
_MODULES = {
    "Detector": "._detector",
    "Evaluation": "._model",
    "Model": "._model",
    "load": "._model",
    "Search": "._search",
    "search": "._search",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dbso' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
