"""Compares dbso's search strategies with Optuna's TPE on known functions.

Usage: python strategies.py [SEEDS], after `cargo build --release -p dbso-coordinator --examples`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from typing import Any

import optuna

BUILD = Path(os.environ.get("DBSO_BUILD", Path(__file__).parents[2] / "target/release"))
POPULATION = 20
TPE_TRIALS = 100

# After each generation: how far the best individual is from the peak, and the cost so far.
Climb = list[tuple[float, float]]


def example(*arguments: str) -> list[dict[str, Any]]:
    output = subprocess.check_output([BUILD / "examples/strategies", *arguments])
    return [json.loads(line) for line in output.splitlines()]


def tpe(rows: list[tuple[float, float, float]], seed: int) -> tuple[float, float]:
    """The gap of TPE's winner and the cost of its trials. A row is fitness, gap and cost."""
    tried = []

    def fitness(trial: optuna.Trial) -> float:
        layers = trial.suggest_int("layers", 1, 3)
        nodes = trial.suggest_int("nodes", 1, 128)
        masking = trial.suggest_int("masking", 0, 100)
        tried.append(rows[((layers - 1) * 128 + nodes - 1) * 101 + masking])
        return tried[-1][0]

    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(fitness, TPE_TRIALS)
    return max(tried)[1], sum(cost for _, _, cost in tried)


def to_reach(climb: Climb, gap: float) -> tuple[float, float]:
    """The trials and the cost until `climb` is within `gap`; infinite if it never is."""
    for generation, (reached, cost) in enumerate(climb):
        if reached <= gap + 1e-12:
            return POPULATION * (generation + 1), cost
    return float("inf"), float("inf")


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    peers: dict[str, list[tuple[float, float]]] = {}
    for seed in range(seeds):
        for table in example("--table", str(seed)):
            peers.setdefault(table["landscape"], []).append(tpe(table["rows"], seed))
    results = example(str(seeds))
    for landscape, runs in peers.items():
        gaps, costs = zip(*runs, strict=True)
        goal, budget = median(gaps), median(costs)
        print(
            f"\n{landscape}: TPE's gap ×1000 has mean {1000 * mean(gaps):.2f},"
            f" median {1000 * goal:.2f}"
        )
        print(
            "variant           gap ×1000 at 100    at 220   cost at 220"
            "   to TPE's median: trials  cost  seeds"
        )
        for result in (result for result in results if result["landscape"] == landscape):
            climbs: list[Climb] = result["climbs"]
            early, late = (1000 * mean(climb[at][0] for climb in climbs) for at in (4, -1))
            total = mean(climb[-1][1] for climb in climbs) / budget
            trials, spent = zip(*(to_reach(climb, goal) for climb in climbs), strict=True)
            arrived = sum(count < float("inf") for count in trials)
            print(
                f"{result['variant']:<18}{early:>16.2f}{late:>10.2f}{total:>14.2f}"
                f"{median(trials):>26.0f}{median(spent) / budget:>6.2f}{arrived:>7}"
            )


if __name__ == "__main__":
    main()
