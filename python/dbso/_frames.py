"""Frames and arrays to Arrow tables, and back to the kind that came in."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ._messages import Error


def _is_from(library: str, value: Any, *kinds: str) -> bool:
    """It does not import the library, which may be missing."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, it) for it in kinds))


def is_frame(rows: Any) -> bool:
    return _is_from("pandas", rows, "DataFrame") or hasattr(rows, "__arrow_c_stream__")


def column(values: Any) -> Any:
    """An Arrow array. Values of mixed types are taken as a file would spell them."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        blank = _is_from("pandas", values, "Series") and values.isna()
        texts = [None if value is None else str(value) for value in values]
        return pa.array(texts, pa.string(), mask=None if blank is False else blank.to_numpy())


def table(rows: Any, names: Sequence[str] | None = None) -> pa.Table:
    """The columns of a plain array get these `names`, or else x0, x1 and so on."""
    if _is_from("pandas", rows, "DataFrame"):
        # The index is left out: as a feature, it would give away the order of the rows.
        columns = [column(values) for _, values in rows.items()]
        return pa.table(columns, names=[str(name) for name in rows.columns])
    if _is_from("polars", rows, "LazyFrame"):
        rows = rows.collect()
    if is_frame(rows):
        return pa.table(rows)
    array = np.asarray(rows)
    if array.dtype.names:
        return pa.table({name: column(array[name]) for name in array.dtype.names})
    if array.ndim != 2:
        raise Error(f"expected a frame, a path or a 2D array, but got {array.ndim} dimensions")
    if names is None:
        names = [f"x{index}" for index in range(array.shape[1])]
    if len(names) != array.shape[1]:
        raise Error(f"the array has {array.shape[1]} columns, but these are needed: {list(names)}")
    return pa.table([column(values) for values in array.T], names=list(names))


def existing(path: str | os.PathLike[str]) -> str:
    """Raises Python's own FileNotFoundError if there is no such file."""
    os.stat(path)
    return os.fspath(path)


def source(rows: Any) -> Any:
    """What the native module reads: a path as it is, and all else as a table."""
    return existing(rows) if isinstance(rows, str | os.PathLike) else table(rows)


def like(original: Any, result: pa.Table) -> Any:
    """`result` as the same kind of frame. Arrays and paths have no kind, and get Arrow's."""
    if _is_from("pandas", original, "DataFrame"):
        return result.to_pandas()
    if _is_from("polars", original, "DataFrame", "LazyFrame"):
        return sys.modules["polars"].from_arrow(result)
    return result


def aligned(original: Any, result: pa.Table) -> Any:
    """The same for a `result` with a line for each row, which then keeps pandas' index."""
    frame = like(original, result)
    if _is_from("pandas", original, "DataFrame"):
        frame.index = original.index
    return frame
