"""Other detectors, trained on the same rows: LightGBM, a small 1-D CNN and Weka's classifiers."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import lightgbm
import numpy as np
import pandas as pd
from public_data import Table

BUDGET = 0.03
WEKA_JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
WEKA_CLASSIFIERS = {
    "J48": "trees.J48",
    "Naive Bayes": "bayes.NaiveBayes",
    "Random tree": "trees.RandomTree",
}


class Coder:
    """Columns as numbers, with text as the codes of the training rows' categories."""

    def __init__(self, train: pd.DataFrame) -> None:
        text = train.select_dtypes(exclude="number")
        self.categories = {name: pd.Index(text[name].unique()) for name in text}
        self.text_columns = [list(train).index(name) for name in text]

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        codes = {name: known.get_indexer(rows[name]) for name, known in self.categories.items()}
        return np.asarray(rows.assign(**codes), dtype="float64")


def blanked(cells: np.ndarray, chance: float, random: np.random.Generator) -> np.ndarray:
    return np.where(random.random(cells.shape) < chance, np.nan, cells)


class Boosted:
    """LightGBM with its defaults. As many normal rows as `dbso` holds out set its threshold.

    With `blanks`, it also trains on a copy of each row that has lost that share of its cells.
    """

    def __init__(self, train: Table, seed: int, blanks: float = 0) -> None:
        self.random, self.coder = np.random.default_rng(seed), Coder(train.features)
        cells, normal = self.coder(train.features), np.flatnonzero(~train.attack)
        count = max(len(normal) // 10, min(1000, len(normal) // 5))
        held_out = self.random.permutation(normal)[:count]
        self.normal = cells[held_out]
        cells, labels = np.delete(cells, held_out, axis=0), np.delete(train.attack, held_out)
        if blanks:
            cells = np.vstack([cells, blanked(cells, blanks, self.random)])
            labels = np.tile(labels, 2)
        rows = lightgbm.Dataset(cells, labels, categorical_feature=self.coder.text_columns)
        settings = {"objective": "binary", "verbose": -1, "seed": seed, "num_threads": 1}
        self.model = lightgbm.train(settings, rows)

    def scores(self, cells: np.ndarray, missing: float = 0) -> np.ndarray:
        seen = blanked(cells, missing, self.random) if missing else cells
        return np.asarray(self.model.predict(seen, num_threads=1))

    def threshold(self, missing: float = 0) -> float:
        """Holds the budget on rows that lack this share of their cells."""
        return float(np.quantile(self.scores(self.normal, missing), 1 - BUDGET, method="higher"))

    def alerts(self, test: Table, threshold: float, missing: float = 0) -> np.ndarray:
        return self.scores(self.coder(test.features), missing) > threshold


def cnn(train: Table, seed: int) -> Callable[[Table], np.ndarray]:
    """Two convolutions of width 5 and stride 2 over the min-max inputs, then 64 nodes; 3 epochs."""
    inputs = pd.get_dummies(train.features, dtype="float32")
    low, span = inputs.min(), (inputs.max() - inputs.min()).replace(0, 1)

    def encode(table: Table) -> jax.Array:
        rows = pd.get_dummies(table.features).reindex(columns=inputs.columns, fill_value=0)
        return jnp.asarray(((rows - low) / span).clip(0, 1).to_numpy("float32"))

    def logit(layers: list[tuple[jax.Array, jax.Array]], x: jax.Array) -> jax.Array:
        h = x[:, :, None]
        for kernel, bias in layers[:2]:
            sums = jax.lax.conv_general_dilated(
                h, kernel, (2,), "SAME", dimension_numbers=("NWC", "WIO", "NWC")
            )
            h = jax.nn.relu(sums + bias)
        h = jax.nn.relu(h.reshape(len(x), -1) @ layers[2][0] + layers[2][1])
        return (h @ layers[3][0] + layers[3][1])[:, 0]

    x, sign = encode(train), jnp.where(train.attack, -1.0, 1.0)
    gradient = jax.grad(lambda p, rows: jax.nn.softplus(sign[rows] * logit(p, x[rows])).mean())

    @jax.jit
    def adam(
        state: tuple[list, list, list], rows: np.ndarray, step: int
    ) -> tuple[list, list, list]:
        p, m, v = state
        g = gradient(p, rows)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        rate = 0.001 * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        return jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), p, m, v), m, v

    shapes = [(5, 1, 16), (5, 16, 32), (32 * -(-x.shape[1] // 4), 64), (64, 1)]
    keys, start = jax.random.split(jax.random.key(seed), 4), jax.nn.initializers.he_uniform()
    layers = [
        (start(k, shape), jnp.zeros(shape[-1])) for k, shape in zip(keys, shapes, strict=True)
    ]
    zeros, random = jax.tree.map(jnp.zeros_like, layers), np.random.default_rng(seed)
    state = layers, zeros, zeros
    order = np.concatenate([random.permutation(len(x))[: len(x) // 128 * 128] for _ in range(3)])
    for step, rows in enumerate(order.reshape(-1, 128), start=1):
        state = adam(state, rows, step)
    return lambda test: np.asarray(logit(state[0], encode(test)) > 0)


def weka(classifier: str, train: Table, test: Table, work: Path) -> np.ndarray:
    """The alerts on `test` of one of Weka's classifiers, with its defaults."""
    tables = {"train": train, "test": test}
    labelled = {
        name: table.features.assign(label=np.where(table.attack, "attack", "normal"))
        for name, table in tables.items()
    }
    both = pd.concat(labelled.values())
    nominal = {name: ",".join(both[name].unique()) for name in both.select_dtypes(exclude="number")}
    kinds = {name: f"{{{nominal[name]}}}" if name in nominal else "numeric" for name in both}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    for name, rows in labelled.items():
        body = rows.to_csv(header=False, index=False)
        (work / f"{name}.arff").write_text(f"@relation flows\n{header}@data\n{body}")
    files = ["-t", str(work / "train.arff"), "-T", str(work / "test.arff")]
    command = ["java", "-cp", WEKA_JAR, f"weka.classifiers.{classifier}", *files, "-p", "0"]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return np.array(["attack" in words[2] for words in lines if words and words[0].isdigit()])
