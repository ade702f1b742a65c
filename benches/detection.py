"""Measures the attacks that `dbso` misses beside its peers, and prints Markdown tables."""

import io
import statistics
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import detection_peers
import numpy as np
import optuna
import pandas as pd
from detection_peers import Inputs
from detection_tasks import Kind, Task, share_missed, tasks
from harness import Bench, main, on_all_cores, print_table

# SKAB has 34 files of a few hundred rows.
SHORT_SEARCH = {"skab": ["--generations", 0]}


@dataclass(frozen=True)
class Files:
    train: Path
    tests: list[Path]

    @classmethod
    def of(cls, bench: Bench, task: Task) -> "Files":
        stem = bench.work / task.name
        tests = [rows.write(Path(f"{stem}.test{i}.csv")) for i, rows in enumerate(task.tests)]
        return cls(task.train.write(Path(f"{stem}.csv")), tests)

    def verdicts(self, bench: Bench, model: Path) -> list[pd.DataFrame]:
        texts = (io.StringIO(bench.run("detect", model, test)) for test in self.tests)
        return [pd.read_csv(text, usecols=["verdict", "score"]) for text in texts]


def judged(task: Task, verdicts: list[pd.DataFrame]) -> dict[str, float]:
    alerts = np.concatenate([each["verdict"] == "attack" for each in verdicts])
    attack = np.concatenate([rows.attack for rows in task.tests])
    return {
        "missed": task.figure([each["score"].to_numpy() for each in verdicts]),
        "false alarms": 100 * alerts[~attack].mean(),
    }


def trained(bench: Bench, task: Task) -> dict[str, float]:
    files, model = Files.of(bench, task), bench.work / f"{task.name}.safetensors"
    runs = []
    for seed in range(bench.seeds):
        options = ["--out", model, "--seed", seed, *task.options]
        seconds = bench.core_seconds("train", "--train", files.train, *options)
        runs.append(judged(task, files.verdicts(bench, model)) | {"seconds": seconds})
    return dict(pd.DataFrame(runs).mean())


def searched(bench: Bench, task: Task) -> dict[str, float]:
    files = Files.of(bench, task)
    options = ["--slots", 1, *task.options, *SHORT_SEARCH.get(task.data, [])]
    seconds = bench.search(task.name, "--train", files.train, *options)["core_seconds"]
    return judged(task, files.verdicts(bench, bench.work / task.name)) | {"seconds": seconds}


def untuned(task: Task) -> dict[str, float]:
    return detection_peers.figures(task, {})


def tuned(bench: Bench, task: Task) -> dict[str, float]:
    """LightGBM, after Optuna has had the core-seconds of dbso's search to tune it."""
    inputs = Inputs(task)
    held_out = detection_peers.last_fifth(inputs)

    def missed(trial: optuna.Trial) -> float:
        settings = {
            "n_estimators": trial.suggest_int("n_estimators", 50, 1000, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 7, 255, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1),
            "reg_lambda": trial.suggest_float("reg_lambda", 1e-4, 10, log=True),
        }
        fitted = inputs.train[~held_out], inputs.attack[~held_out]
        scores = detection_peers.lightgbm(*fitted, settings)(inputs.train[held_out])
        return float(share_missed(inputs.attack[held_out], scores).mean())

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    end = searched(bench, task)["seconds"] + time.process_time()
    while time.process_time() < end:
        study.optimize(missed, n_trials=1)
    return detection_peers.figures(task, study.best_params)


def means(chosen: list[Task], results: Iterable[dict[str, float]]) -> pd.DataFrame:
    """A row for each kind and data set."""
    keys = pd.MultiIndex.from_tuples((str(task.kind), task.data) for task in chosen)
    return pd.DataFrame(results, keys).groupby(level=[0, 1], sort=False).mean()


def print_figures(columns: dict[str, Any], ratios: list[tuple[str, str]]) -> None:
    """The `columns`, and for each kind the geometric mean of the `ratios` of two of them.

    One point is added to both, or a task that all but everyone solves would decide the mean.
    """
    table = pd.DataFrame(columns).sort_index(level=0, sort_remaining=False).round(2)
    print_table(["Kind", "Data", *table], ([*key, *row] for key, *row in table.itertuples()))
    print()
    rows = []
    for kind, part in table.groupby(level=0):
        each = (statistics.geometric_mean((part[a] + 1) / (part[b] + 1)) for a, b in ratios)
        rows.append([kind, *(f"{ratio:.2f}" for ratio in each)])
    print_table(["Kind", *(f"{a} / {b}" for a, b in ratios)], rows)


def peers(bench: Bench) -> None:
    """`train`, and with `--search` a default search, beside the best untuned peer."""
    chosen = tasks(bench.data)
    others = means(chosen, on_all_cores(untuned, chosen))
    columns = {"peer": others.min(axis=1), "which": others.idxmin(axis=1)}
    ratios = [("train missed", "peer")]
    sides = {"train": trained}
    if bench.searches:
        sides["search"] = searched
        ratios += [("search missed", "peer"), ("search missed", "train missed")]
    for name, side in sides.items():
        ours = means(chosen, on_all_cores(partial(side, bench), chosen))
        columns |= {f"{name} {column}": ours[column] for column in ours}
    print_figures(columns, ratios)


def tuning(bench: Bench) -> None:
    """A default search beside Optuna tuning LightGBM for as long."""
    chosen = [task for task in tasks(bench.data) if task.kind in [Kind.KNOWN, Kind.WITHHELD]]
    ours = means(chosen, on_all_cores(partial(searched, bench), chosen))
    others = means(chosen, on_all_cores(partial(tuned, bench), chosen))
    columns = {"search": ours["missed"], "tuned": others["LightGBM"], "best": others.min(axis=1)}
    print_figures(columns, [("search", "tuned"), ("search", "best")])


if __name__ == "__main__":
    main(__doc__, {"peers": peers, "tuning": tuning})
