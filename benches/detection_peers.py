"""The detectors that a user would try before dbso. Each gives a higher score to an odder row.

Run as a script with a training file and a test file, it prints the seconds that LightGBM and
nearest neighbours take from those files to scores, without Python's start.
"""

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from detection_tasks import PLANT_WINDOW, Kind, Rows, Task
from lightgbm import LGBMClassifier
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors

Detector = Callable[[np.ndarray], np.ndarray]

# Added to each variance, so that a covariance or a regression can be solved.
RIDGE = 0.01
MOST_NEIGHBOUR_ROWS = 12_000


class Inputs:
    """A task's rows as matrices, in standard deviations of its normal training rows."""

    def __init__(self, task: Task) -> None:
        tables = [rows.features for rows in [task.train, *task.tests]]
        cells = pd.get_dummies(pd.concat(tables, keys=range(len(tables)))).astype(float)
        if task.kind != Kind.PLANT:
            cells = np.sign(cells) * np.log1p(cells.abs())
        self.attack = task.train.attack
        normal = cells.loc[0][~self.attack]
        # Without a floor, the first change of a constant column would drown all others.
        floor = (0.003 * normal.mean().abs()).clip(0.001) if task.kind == Kind.PLANT else 0.05
        cells = (cells - normal.mean()) / normal.std(ddof=0).clip(floor)
        self.train, *self.tests = (cells.loc[table].to_numpy() for table in range(len(tables)))


def mahalanobis(normal: np.ndarray) -> Detector:
    centre = normal.mean(axis=0)
    precision = np.linalg.inv(np.cov(normal, rowvar=False) + RIDGE * np.identity(len(centre)))
    return lambda rows: np.einsum("ij,ij->i", (rows - centre) @ precision, rows - centre)


def neighbours(normal: np.ndarray) -> Detector:
    """The mean distance to the nearest three."""
    step = len(normal) // MOST_NEIGHBOUR_ROWS + 1
    search = NearestNeighbors(algorithm="brute").fit(normal[::step])
    return lambda rows: search.kneighbors(rows, 3)[0].mean(axis=1)


def isolation_forest(normal: np.ndarray) -> Detector:
    forest = IsolationForest(random_state=0).fit(normal)
    return lambda rows: -forest.decision_function(rows)


def principal_components(normal: np.ndarray) -> Detector:
    """The combined index of process monitoring: T² and Q, each over its control limit."""
    pca = PCA(0.9, whiten=True, svd_solver="full").fit(normal)

    def t_squared(rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(pca.transform(rows)).sum(axis=1))

    def q(rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(rows - pca.inverse_transform(pca.transform(rows))).sum(axis=1))

    t_limit, q_limit = (np.quantile(each(normal), 0.97) + 1e-9 for each in [t_squared, q])
    return lambda rows: t_squared(rows) / t_limit + q(rows) / q_limit


def two_before(rows: np.ndarray) -> np.ndarray:
    now = np.arange(len(rows))
    return np.hstack([rows[(now - lag).clip(0)] for lag in [1, 2]])


def linear_forecast(normal: np.ndarray) -> Detector:
    forecast = Ridge(RIDGE * len(normal), fit_intercept=False).fit(two_before(normal), normal)
    return seen_through(lambda rows: rows - forecast.predict(two_before(rows)), normal)


def three_rows(normal: np.ndarray) -> Detector:
    return seen_through(lambda rows: np.hstack([rows, two_before(rows)]), normal)


def seen_through(view: Callable[[np.ndarray], np.ndarray], normal: np.ndarray) -> Detector:
    distance = mahalanobis(view(normal))
    return lambda rows: distance(view(rows))


def lightgbm(rows: np.ndarray, attack: np.ndarray, settings: Mapping[str, Any]) -> Detector:
    trees = LGBMClassifier(n_jobs=1, verbosity=-1, **settings).fit(rows, attack)
    return lambda rows: np.asarray(trees.booster_.predict(rows, raw_score=True, num_threads=1))


def last_fifth(inputs: Inputs) -> np.ndarray:
    return np.arange(len(inputs.train)) >= len(inputs.train) * 4 // 5


def with_neighbours(trees: Detector, inputs: Inputs) -> Detector:
    """An alert from either. Both are ranked among the normal rows of the last fifth."""
    held_out, normal = last_fifth(inputs), ~inputs.attack
    pair = [trees, neighbours(inputs.train[normal & ~held_out])]
    usual = [np.sort(detector(inputs.train[normal & held_out])) for detector in pair]
    return lambda rows: np.maximum(*(usual[i].searchsorted(pair[i](rows)) for i in range(2)))


def detectors(kind: Kind, inputs: Inputs, settings: Mapping[str, Any]) -> dict[str, Detector]:
    """Those that suit this `kind` of task. The `settings` are LightGBM's."""
    if kind == Kind.KNOWN:
        return {"LightGBM": lightgbm(inputs.train, inputs.attack, settings)}
    if kind == Kind.WITHHELD:
        fitted = ~last_fifth(inputs)
        trees = lightgbm(inputs.train[fitted], inputs.attack[fitted], settings)
        return {"LightGBM": trees, "LightGBM with neighbours": with_neighbours(trees, inputs)}
    makers = [mahalanobis, neighbours, isolation_forest, principal_components]
    makers += [linear_forecast, three_rows] if kind == Kind.PLANT else []
    return {make.__name__.replace("_", " "): make(inputs.train) for make in makers}


def figures(task: Task, settings: Mapping[str, Any]) -> dict[str, float]:
    inputs = Inputs(task)
    window = PLANT_WINDOW if task.kind == Kind.PLANT else 1

    def figure(detector: Detector) -> float:
        scores = (pd.Series(detector(rows)).rolling(window, 1).mean() for rows in inputs.tests)
        return task.figure([each.to_numpy() for each in scores])

    return {name: figure(each) for name, each in detectors(task.kind, inputs, settings).items()}


if __name__ == "__main__":
    start = time.perf_counter()
    train, test = (Rows.of(pd.read_csv(file), "label", "normal") for file in sys.argv[1:])
    inputs = Inputs(Task(Kind.WITHHELD, "", 0, train, [test]))
    detectors(Kind.WITHHELD, inputs, {})["LightGBM with neighbours"](inputs.tests[0])
    print(time.perf_counter() - start)
