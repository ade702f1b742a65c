"""The search, run by the same coordinator as on the command line."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

import pyarrow.csv
from tqdm.auto import tqdm

from . import _frames, _native
from ._messages import Error
from ._model import Model, load
from ._settings import changes


@dataclass(frozen=True, repr=False, eq=False)
class Search:
    """What a search found. It prints as the command's summary."""

    model: Model
    trials: Any
    """The run's trials.csv, as the same kind of frame as the training rows."""
    summary: dict[str, Any]
    """The run's summary.json."""
    _text: str = field(default="")

    def __repr__(self) -> str:
        return self._text


@contextmanager
def _temporary_run() -> Iterator[Path]:
    """It stays only if its model would otherwise be lost, as when the test rows prove unusable."""
    folder = Path(mkdtemp(prefix="dbso-"))
    is_kept = False
    try:
        yield folder
    except Error as error:
        is_kept = (folder / "model.safetensors").exists()
        if is_kept:
            raise Error(f"{error} if you add out={str(folder)!r}") from None
        raise
    finally:
        if not is_kept:
            rmtree(folder)


def search(
    train: Any,
    *,
    test: Any = None,
    out: str | PathLike[str] | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    false_alarms: float | None = None,
    window: int | None = None,
    history: int | None = None,
    split: str | None = None,
    label: str | None = None,
    normal: Any = None,
    unlabelled: Any = None,
    attack_type: str | None = None,
    assume_normal: bool | None = None,
    ignore: Any = None,
    keep: Any = None,
    categories: Any = None,
    time: str | None = None,
    key: Any = None,
    where: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    population: int | None = None,
    generations: int | None = None,
    strategy: str | None = None,
    overlap: int | None = None,
    vary: Mapping[str, Any] | None = None,
    time_limit: float | str | None = None,
    max_weights: int | None = None,
    slots: int | None = None,
    listen: str | None = None,
    advertise: str | None = None,
    credentials: str | PathLike[str] | None = None,
    dashboard: str | None = None,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: bool = True,
) -> Search:
    """Finds and trains a detector. Each argument is the option of `dbso search` of that name.

    `train` and `test` are frames with their label column, or paths. With `out`, the run folder is
    kept, the same call resumes it, and workers can join through its join.toml. `slots=0` leaves all
    trials to them. `settings` takes any setting by its dotted name.
    """
    # Nothing but the arguments is defined yet.
    own = {"train", "test", "out", "slots", "force", "progress"}
    options = {name: value for name, value in locals().items() if name not in {*own, "own"}}
    chosen = changes(**options, slots=slots or None)
    if out is None and (slots == 0 or listen is not None):
        raise TypeError("workers join through the run folder's join.toml, so name it with out=")
    tables = _frames.source(train), None if test is None else _frames.source(test)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(_temporary_run()) if out is None else out)
        bar = stack.enter_context(tqdm(unit="trial", leave=False, disable=not progress))

        def show(done: int, total: int, outlook: str) -> None:
            bar.total, bar.n = total, done
            bar.set_postfix_str(outlook)

        text = _native.search(*tables, folder, chosen, slots != 0, force, show)
        if out is None:
            text = "\n".join(line for line in text.splitlines() if str(folder) not in line)
        trials = _frames.like(train, pyarrow.csv.read_csv(folder / "trials.csv"))
        summary = json.loads((folder / "summary.json").read_bytes())
        return Search(load(folder), trials, summary, text.rstrip())
