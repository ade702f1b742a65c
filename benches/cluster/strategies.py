"""Compares dbso's search strategies with random search and Optuna's TPE on known functions.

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
TPE_TRIALS = 100

# After each generation: how far the best individual is from the peak, and the cost so far.
Climb = list[tuple[float, float]]


def example(*arguments: str) -> list[dict[str, Any]]:
    output = subprocess.check_output([BUILD / "examples/strategies", *arguments])
    return [json.loads(line) for line in output.splitlines()]


def tpe(rows: list[tuple[float, float]], seed: int) -> float:
    """The gap of TPE's winner. A row is fitness and gap."""
    tried = []

    def fitness(trial: optuna.Trial) -> float:
        layers = trial.suggest_int("layers", 1, 3)
        nodes = trial.suggest_int("nodes", 1, 128)
        masking = trial.suggest_int("masking", 0, 100)
        tried.append(rows[((layers - 1) * 128 + nodes - 1) * 101 + masking])
        return tried[-1][0]

    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(direction="maximize", sampler=sampler).optimize(fitness, TPE_TRIALS)
    return max(tried)[1]


def cost_to_reach(climb: Climb, gap: float) -> float:
    """The cost until `climb` is within `gap`; infinite if it never is."""
    return next((cost for reached, cost in climb if reached <= gap), float("inf"))


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    peers: dict[str, list[float]] = {}
    for seed in range(seeds):
        for table in example("--table", str(seed)):
            peers.setdefault(table["landscape"], []).append(tpe(table["rows"], seed))
    landscapes: dict[str, dict[str, list[Climb]]] = {}
    for result in example(str(seeds)):
        landscapes.setdefault(result["landscape"], {})[result["variant"]] = result["climbs"]
    for landscape, variants in landscapes.items():
        goal = median(climb[-1][0] for climb in variants["random"])
        budget = mean(climb[-1][1] for climb in variants["random"])
        print(f"\n{landscape:<18}gap ×1000 at 100    at 220    cost   to match random")
        if landscape in peers:
            print(f"{'TPE':<18}{1000 * mean(peers[landscape]):>16.2f}")
        for variant, climbs in variants.items():
            early, late = (1000 * mean(climb[at][0] for climb in climbs) for at in (4, -1))
            total = mean(climb[-1][1] for climb in climbs) / budget
            spent = median(cost_to_reach(climb, goal) for climb in climbs) / budget
            print(f"{variant:<18}{early:>16.2f}{late:>10.2f}{total:>8.2f}{spent:>18.2f}")


if __name__ == "__main__":
    main()
