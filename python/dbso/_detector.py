"""One individual as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from . import _frames, _native
from ._messages import Error
from ._model import Model
from ._settings import changes


def _negative_class(y: NDArray[Any]) -> Any:
    """Of two positive numbers, scikit-learn takes the lower for the negative class.

    Other labels are left to dbso, which asks if it is unsure. That is so for -1 and 1, since either
    may be the outlier.
    """
    classes: Any = np.unique(y) if y.dtype.kind in "iuf" else []
    return classes[0] if len(classes) == 2 and classes[0] > 0 else None


class Detector(ClassifierMixin, BaseEstimator):
    """Trains one individual, as `dbso train` does. Each parameter is that command's option.

    `individual` is (layers, nodes, masking), `random_state` is the seed, and `settings` takes any
    setting by its dotted name. None leaves a parameter to the recipe.

    After `fit`, `model_` is the `Model`, and `normal_class_` the one of `classes_` that is normal.
    """

    def __init__(
        self,
        individual: Sequence[float] | None = None,
        *,
        recipe: str | None = None,
        false_alarms: float | None = None,
        window: int | None = None,
        history: int | None = None,
        split: str | None = None,
        normal: Any = None,
        unlabelled: Any = None,
        ignore: Any = None,
        keep: Any = None,
        categories: Any = None,
        time: str | None = None,
        key: Any = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.individual = individual
        self.recipe = recipe
        self.false_alarms = false_alarms
        self.window = window
        self.history = history
        self.split = split
        self.normal = normal
        self.unlabelled = unlabelled
        self.ignore = ignore
        self.keep = keep
        self.categories = categories
        self.time = time
        self.key = key
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any = None) -> "Detector":
        """Learns from `X` with the labels `y`: normal, and one class or more of attacks.

        Without `y`, the classes are 0 for normal and 1 for an attack. All rows are then taken as
        normal, unless `X` itself has a label column.
        """
        table = self._table(X, reset=True)
        label = None
        if y is not None:
            name = getattr(y, "name", None)
            label = name if isinstance(name, str) and name else "label"
            y = column_or_1d(y, warn=True)
            check_consistent_length(range(table.num_rows), y)
            check_classification_targets(y)
            others = [place for place, it in enumerate(table.column_names) if it != label]
            table = table.select(others).append_column(label, _frames.column(y))
        options = self.get_params()
        individual, seed = options.pop("individual"), options.pop("random_state")
        if y is not None and self.normal is None:
            options["normal"] = _negative_class(y)
        if individual is not None and not isinstance(individual, str):
            individual = ",".join(f"{gene:g}" for gene in individual)
        chosen = changes(**options, seed=seed, label=label, assume_normal=y is None or None)
        try:
            native, taken_for = _native.train(table, chosen, individual)
        except Error as error:
            if y is not None and (y == y[:1]).all():
                raise Error(f"{error} (y has only one class)") from None
            raise
        self.model_ = Model(native)
        self._learn_classes(y, pa.table(taken_for)["class"].to_numpy())
        return self

    def _learn_classes(self, y: NDArray[Any] | None, taken_for: NDArray[Any]) -> None:
        """`taken_for` is 0 for a normal row, k for the kth attack type, and NaN without a label."""
        if y is None:
            self.classes_, self.normal_class_, self._attack_class = np.array([0, 1]), 0, 1
            self._class_of_type: dict[str, Any] = {}
            return
        if len(taken_for) != len(y):
            raise Error("a Detector judges every row of X, so select the rows before the call")

        def commonest(labels: NDArray[Any]) -> Any:
            values, counts = np.unique(labels, return_counts=True)
            return values[counts.argmax()]

        self.normal_class_ = commonest(y[taken_for == 0])
        self.classes_ = np.unique(y[~np.isnan(taken_for)])
        attacks = y[taken_for > 0]
        if len(attacks) == 0:
            is_text = isinstance(self.normal_class_, str)
            attacks = (
                np.array(["attack"]) if is_text else np.array([not self.normal_class_], y.dtype)
            )
            self.classes_ = np.union1d(self.classes_, attacks)
        self._attack_class = commonest(attacks)
        self._class_of_type = {
            name: commonest(y[taken_for == kind])
            for kind, name in enumerate(self.model_.attack_types, start=1)
            if (taken_for == kind).any()
        }

    def detect(self, X: Any) -> Any:
        """The verdicts with their scores and reasons, as `Model.detect` gives them."""
        check_is_fitted(self, "model_")
        return _frames.aligned(X, self.model_.detect(self._table(X, reset=False)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row. An alert of unknown type gets the commonest class of attack."""
        margins, attack_classes = self._judge(X)
        normal_class = np.searchsorted(self.classes_, self.normal_class_)
        return self.classes_[np.where(margins > 0, attack_classes, normal_class)]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The score's distance from the threshold, positive for `classes_[1]`.

        With more than two classes there is a column for each, and the predicted one is highest.
        """
        margins, attack_classes = self._judge(X)
        is_normal = self.classes_ == self.normal_class_
        if len(self.classes_) == 2:
            return margins if is_normal[0] else -margins
        is_named = np.arange(len(self.classes_)) == attack_classes[:, None]
        margins = margins[:, None]
        return np.where(is_normal, -margins, np.where(is_named | (margins < 0), margins, 0.0))

    def _judge(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Margins that are positive for alerts, and the place in `classes_` of each one's type."""
        check_is_fitted(self, "model_")
        verdicts = self.model_.detect(self._table(X, reset=False))
        if verdicts["score"].null_count:
            causes = verdicts["error"].drop_null()
            raise Error(f"X, {causes[0]}" if len(causes) else "the model skips some rows of X")
        # A score that equals the threshold is an alert, so the margin starts just below that.
        start = np.nextafter(self.model_.threshold, -np.inf)
        margins = verdicts["score"].to_numpy().astype(np.float64) - start
        types = verdicts["attack_type"].combine_chunks()
        names = [*types.dictionary.to_pylist(), ""]
        classes = [self._class_of_type.get(name, self._attack_class) for name in names]
        places = np.searchsorted(self.classes_, classes)
        return margins, places[pc.fill_null(types.indices, -1).to_numpy()]

    def _table(self, X: Any, *, reset: bool) -> pa.Table:
        """A frame's columns are found by name, and an array's by their place in the fitted `X`."""
        if _frames.is_frame(X):
            table = _frames.table(X)
            if reset:
                validate_data(self, X, reset=True, skip_check_array=True)
            elif self._names_made_up:
                return self._table(np.asarray(X), reset=False)
        else:
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = _frames.table(X, None if reset else self._names)
        if reset:
            self._names: list[str] = table.column_names
            self._names_made_up: bool = not _frames.is_frame(X)
        return table
