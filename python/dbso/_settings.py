"""Keyword arguments as the settings that the native module takes."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

_SECTIONS = {
    "": "seed recipe",
    "data.": "label normal unlabelled attack_type assume_normal ignore keep categories where "
    "rename split time key",
    "training.": "false_alarms window history",
    "search.": "population generations strategy overlap time_limit max_weights",
    "cluster.": "slots listen advertise credentials dashboard",
}
_NAMES = {name: section + name for section, names in _SECTIONS.items() for name in names.split()}
_LISTS = {"normal", "unlabelled", "ignore", "keep", "categories", "key"}
_PAIRS = {"where", "rename"}


def _texts(values: Any) -> list[str]:
    is_one = isinstance(values, str) or not np.iterable(values)
    return [str(value) for value in ([values] if is_one else values)]


def _range(values: Any) -> str:
    """A tuple gives the ends of a range, and a list all of its values."""
    return (".." if isinstance(values, tuple) else ",").join(_texts(values))


def _change(name: str, value: Any) -> tuple[str, Any]:
    if name in _PAIRS | {"vary"} and not isinstance(value, Mapping):
        raise TypeError(f"{name}= takes a dict, not {type(value).__name__}")
    if name == "vary":
        return "search.space", {gene: _range(values) for gene, values in value.items()}
    if name in _PAIRS:
        value = [f"{key}={text}" for key, values in value.items() for text in _texts(values)]
    return _NAMES[name], _texts(value) if name in _LISTS else value


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)


def changes(settings: Mapping[str, Any] | None = None, **arguments: Any) -> str:
    """`settings` by their dotted names, under those `arguments` that are not None."""
    named = [_change(name, value) for name, value in arguments.items() if value is not None]
    return json.dumps([*(settings or {}).items(), *named], default=_plain, allow_nan=False)
