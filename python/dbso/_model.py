"""A trained model, and what it says about rows."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import pyarrow as pa

from . import _frames, _native
from ._settings import changes


class Evaluation(dict[str, Any]):
    """The figures of `dbso evaluate --json`. It prints as that command's tables."""

    def __init__(self, figures: Mapping[str, Any], text: str) -> None:
        super().__init__(figures)
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Model:
    """A trained detector, from `load`, `search` or `Detector.model_`. It never changes.

    Its methods take a pandas, polars or pyarrow frame, a NumPy array, or the path of a file.
    Columns are found by name; those of a plain array are called x0, x1 and so on.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @property
    def columns(self) -> list[str]:
        """The features that it reads."""
        return self._native.columns

    @property
    def attack_types(self) -> list[str]:
        """The attack types of the training data."""
        return self._native.attack_types

    @property
    def threshold(self) -> float:
        """A row is an attack exactly when its score is at least this."""
        return self._native.threshold

    @property
    def false_alarms(self) -> float | None:
        """The share of normal rows that may raise an alert; None if the likelier class wins."""
        return self._native.false_alarms

    @property
    def window(self) -> int:
        """Scores are averaged over this many consecutive rows."""
        return self._native.window

    @property
    def history(self) -> int:
        """Each row is judged with this many rows before it."""
        return self._native.history

    def detect(
        self,
        rows: Any,
        *,
        false_alarms: float | None = None,
        fixed_baseline: bool = False,
        where: Mapping[str, Any] | None = None,
        rename: Mapping[str, str] | None = None,
        report: str | PathLike[str] | None = None,
        force: bool = False,
        derived: bool = False,
    ) -> Any:
        """A frame of the same kind as `rows`, with the verdict, score and reasons of each row.

        `false_alarms` moves the threshold, `where` picks rows by the values of columns, and
        `rename` maps columns to the model's names for them. Each call is a stream of its own.
        `report` names an HTML page to write. `derived` adds the columns that the model works
        out from times, keys and free text. With `fixed_baseline`, no lasting change in a time
        series becomes its new baseline.
        """
        settings = changes(where=where, rename=rename)
        page = None if report is None else (report, force)
        model = self._at(false_alarms, fixed_baseline)
        verdicts = model.detect(_frames.source(rows), settings, page, derived)
        return _frames.aligned(rows, pa.table(verdicts))

    def evaluate(
        self,
        rows: Any,
        *,
        false_alarms: float | None = None,
        fixed_baseline: bool = False,
        label: str | None = None,
        normal: Any = None,
        unlabelled: Any = None,
        attack_type: str | None = None,
        assume_normal: bool = False,
        keep: Any = None,
        where: Mapping[str, Any] | None = None,
        rename: Mapping[str, str] | None = None,
        report: str | PathLike[str] | None = None,
        force: bool = False,
    ) -> Evaluation:
        """Scores labelled rows, as they are and under faults, as `dbso evaluate` does."""
        settings = changes(
            label=label,
            normal=normal,
            unlabelled=unlabelled,
            attack_type=attack_type,
            assume_normal=assume_normal,
            keep=keep,
            where=where,
            rename=rename,
        )
        page = None if report is None else (report, force)
        model = self._at(false_alarms, fixed_baseline)
        figures, text = model.evaluate(_frames.source(rows), settings, page)
        return Evaluation(json.loads(figures), text)

    def calibrate(
        self,
        rows: Any,
        *,
        false_alarms: float | None = None,
        window: int | None = None,
        label: str | None = None,
        normal: Any = None,
        unlabelled: Any = None,
        assume_normal: bool = False,
        where: Mapping[str, Any] | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> "Model":
        """A new model with thresholds from the normal `rows`, or from all if none has a label."""
        settings = changes(
            label=label,
            normal=normal,
            unlabelled=unlabelled,
            assume_normal=assume_normal,
            where=where,
            rename=rename,
        )
        return Model(self._native.calibrate(_frames.source(rows), settings, false_alarms, window))

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the model file. Without `force`, it writes over nothing but another model."""
        self._native.save(path, force)

    def to_bytes(self) -> bytes:
        """The content of the model file."""
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        """The model whose file has this content."""
        return cls(_native.Model(content))

    def _at(self, false_alarms: float | None, fixed_baseline: bool) -> _native.Model:
        model = self._native.with_fixed_baseline() if fixed_baseline else self._native
        return model if false_alarms is None else model.with_false_alarms(false_alarms)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        shape = f"{self._native.individual} on {len(self.columns)} columns"
        return f"<dbso.Model {shape}, threshold {self.threshold:.4g}>"


def load(path: str | PathLike[str]) -> Model:
    """Opens a model file, or the run folder that holds one."""
    return Model(_native.Model.load(_frames.existing(path)))
