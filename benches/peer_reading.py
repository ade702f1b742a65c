"""Prints the seconds that polars takes to read a file, at its fastest: peer_reading.py FILE"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl


def reader(path: Path) -> Callable[[], pl.DataFrame]:
    if path.suffix == ".parquet":
        return partial(pl.read_parquet, path)
    if path.suffix == ".jsonl":
        return partial(pl.read_ndjson, path)
    # polars is given the columns' types, which dbso must find by itself.
    schema = pl.read_csv(path, infer_schema_length=200_000).schema
    return partial(pl.read_csv, path, schema=schema)


if __name__ == "__main__":
    print(min(timeit.repeat(reader(Path(sys.argv[1])), number=1, repeat=9)))
