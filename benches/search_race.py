"""A whole search against Optuna's TPE: who first reaches the quality of Optuna's winners?

All sides search the reference trial on the 20% subset of NSL-KDD, on two cores and with the same
split. The winner at each moment is judged by training it with `dbso train` on fresh seeds. The
goal is the median quality of the winners that Optuna with JAX has after 100 trials.

Run as a script, this file is one of Optuna's two processes.
"""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache
from pathlib import Path

import optuna
import public_data
from harness import Bench, print_table
from optuna.storages.journal import JournalFileBackend, JournalStorage

TRIALS = 100
JUDGING_SEEDS = range(1000, 1005)
REFERENCE_ALPHA = ["--set", "fitness.alpha=0.5"]  # as in reference_trial.py
ADDITIONS = ["--set", "search.early_stopping=true", "--set", "search.candidates=16"]

# The second at which a trial ended, its individual and its fitness.
History = list[tuple[float, str, float]]
Objective = Callable[[int, int, float], float]


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def trial_fitness(bench: Bench, train: Path, individual: str, seed: int) -> float:
    options = ["--recipe", "paper", "--individual", individual, "--seed", seed]
    return float(bench.json("train", "--train", train, *REFERENCE_ALPHA, *options)["fitness"])


def ours(bench: Bench, train: Path, seed: int, options: list[str]) -> History:
    out = fresh(bench.work / "race")
    command = [bench.dbso, "search", "--train", train, "--recipe", "paper", "--seed", seed]
    command += ["--out", out, "--slots", 2, "--log-format", "json", *options]
    command += [*REFERENCE_ALPHA, "--set", "search.finalists=0"]
    start = time.time()
    log = subprocess.run(list(map(str, command)), check=True, capture_output=True).stderr
    trials = (
        line for line in map(json.loads, log.splitlines()) if line["message"] == "trial finished"
    )
    return [
        (
            datetime.fromisoformat(trial["timestamp"]).timestamp() - start,
            trial["individual"],
            trial["fitness"],
        )
        for trial in trials
    ]


def open_study(folder: Path, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = JournalStorage(JournalFileBackend(str(folder / "journal")))
    sampler = optuna.samplers.TPESampler(seed=seed)
    return optuna.create_study(
        storage=storage,
        sampler=sampler,
        study_name="race",
        direction="maximize",
        load_if_exists=True,
    )


def tpe(bench: Bench, train: Path, seed: int, trainer: str) -> History:
    folder = fresh(bench.work / "race")
    folder.mkdir()
    study = open_study(folder, seed)
    split = subprocess.check_output([bench.dbso.parent / "examples/split", train, str(seed)])
    (folder / "split.json").write_bytes(split)
    start = time.time()
    arguments = [sys.executable, __file__, trainer, folder, train, bench.dbso, seed]
    processes = [subprocess.Popen([*map(str, arguments), str(place)]) for place in range(2)]
    if any([process.wait() for process in processes]):
        raise RuntimeError("an Optuna process failed")
    return sorted(
        (
            trial.datetime_complete.timestamp() - start,
            "{L},{N},{V:.2f}".format(**trial.params),
            trial.value,
        )
        for trial in study.trials
        if trial.datetime_complete and trial.value is not None
    )


def race(bench: Bench) -> None:
    train = public_data.kdd_subset(bench.data, bench.work)
    sides: dict[str, Callable[[int], History]] = {
        "Optuna with JAX": lambda seed: tpe(bench, train, seed, "jax"),
        "Optuna with `dbso train`": lambda seed: tpe(bench, train, seed, "dbso"),
        "dbso, as published": lambda seed: ours(bench, train, seed, []),
        "dbso, with its additions": lambda seed: ours(bench, train, seed, ADDITIONS),
    }

    @cache
    def quality(individual: str) -> float:
        return statistics.mean(
            trial_fitness(bench, train, individual, seed) for seed in JUDGING_SEEDS
        )

    def winners(history: History) -> list[tuple[float, float]]:
        """When each new winner came, and its quality."""
        best, found = -math.inf, []
        for second, individual, fitness in history:
            if fitness > best:
                best = fitness
                found.append((second, quality(individual)))
        return found

    histories = {name: [side(seed) for seed in range(bench.seeds)] for name, side in sides.items()}
    goal = statistics.median(winners(history)[-1][1] for history in histories["Optuna with JAX"])
    print(f"The goal is T = {goal:.4f}\n")
    rows = []
    for name, runs in histories.items():
        reached = [
            next((second for second, value in winners(run) if value >= goal), math.inf)
            for run in runs
        ]
        rows.append(
            [
                name,
                f"{statistics.median(reached):.1f}",
                ", ".join("never" if second == math.inf else f"{second:.1f}" for second in reached),
                f"{statistics.median(run[-1][0] for run in runs):.1f}",
                f"{statistics.median(winners(run)[-1][1] for run in runs):.4f}",
            ]
        )
    print_table(
        ["", "Median seconds to the goal", "Each seed", "Whole search", "Final quality"], rows
    )


def jax_objective(folder: Path, train: Path, seed: int) -> Objective:
    import numpy as np
    import reference_trial

    x, y, x_rest, y_rest = reference_trial.load(str(train))
    x, y = np.vstack([x, x_rest]), np.concatenate([y, y_rest])
    fit, validate = json.loads((folder / "split.json").read_text())
    trial = reference_trial.jax_trial((x[fit], y[fit], x[validate], y[validate]))
    return lambda layers, nodes, masking: statistics.mean(trial(layers, nodes, masking, seed))


def optimise(trainer: str, folder: Path, train: Path, dbso: Path, seed: int, place: int) -> None:
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[-1 - place]})
    bench = Bench(dbso, folder, folder, 1)

    def by_dbso(layers: int, nodes: int, masking: float) -> float:
        return trial_fitness(bench, train, f"{layers},{nodes},{masking:.2f}", seed)

    fitness = jax_objective(folder, train, seed) if trainer == "jax" else by_dbso

    def objective(trial: optuna.Trial) -> float:
        shape = trial.suggest_int("L", 1, 3), trial.suggest_int("N", 1, 128)
        return fitness(*shape, trial.suggest_float("V", 0, 1, step=0.01))

    open_study(folder, 2 * seed + place).optimize(objective, n_trials=TRIALS // 2)


if __name__ == "__main__":
    name, where, rows, binary, *numbers = sys.argv[1:]
    optimise(name, Path(where), Path(rows), Path(binary), int(numbers[0]), int(numbers[1]))
