"""Measures a real coordinator under stand-in workers on loopback, beside Optuna's storage.

Usage: python scale.py, on Linux, after
`cargo build --release -p dbso -p dbso-coordinator --bins --examples`.
The runs are stored under TMPDIR, which must be a real disk for the rates to mean anything.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

BUILD = Path(os.environ.get("DBSO_BUILD", Path(__file__).parents[2] / "target/release"))
POPULATION = 1000
OPTUNA_TRIALS = 2000
DEADLINE_SECONDS = 300


@contextmanager
def started(command: list[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as sink, subprocess.Popen(command, stderr=sink) as process:
        try:
            yield process
        finally:
            process.kill()


def follow(log: Path) -> Iterator[str]:
    """The lines of a growing file."""
    deadline, line = time.monotonic() + DEADLINE_SECONDS, ""
    with log.open() as lines:
        while time.monotonic() < deadline:
            line += lines.readline()
            if line.endswith("\n"):
                yield line
                line = ""
            else:
                time.sleep(0.05)
    raise TimeoutError(f"the run in {log.parent} does not get on")


def cluster(
    workers: int, slots: int, seconds: float, generations: int
) -> tuple[list[float], float]:
    """When each generation was stored, and the coordinator's peak memory in MB."""
    options = f"--demo --strategy random --population {POPULATION} --generations {generations}"
    options += " --overlap 1 --recipe paper"
    # The paper's space has only 38,784 individuals, so repeats are dispatched and stored too.
    options += " --set search.reuse_results=false --log-format json"
    with tempfile.TemporaryDirectory() as name:
        folder, ends, joined = Path(name), list[float](), 0
        coordinate: list[str | Path] = [
            BUILD / "dbso",
            "coordinator",
            "--out",
            folder / "run",
            *options.split(),
        ]
        with started(coordinate, folder / "log") as coordinator:
            lines = follow(folder / "log")
            next(line for line in lines if "live page" in line)
            work: list[str | Path] = [BUILD / "examples/stand_ins", folder / "run/join.toml"]
            with started([*work, str(workers), str(slots), str(seconds)], folder / "stand-ins"):
                for line in lines:
                    joined += "worker joined" in line
                    if "worker lost" in line:
                        raise RuntimeError(line)
                    if "generation ended" in line:
                        ends.append(
                            datetime.fromisoformat(json.loads(line)["timestamp"]).timestamp()
                        )
                    if len(ends) > generations:
                        break
                status = Path(f"/proc/{coordinator.pid}/status").read_text()
    if joined != workers:
        raise RuntimeError(f"{joined} of {workers} workers joined")
    return ends, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def optuna_rate() -> float:
    """Trials a second with a random sampler, a free objective and the journal file storage."""

    def objective(trial: optuna.Trial) -> float:
        return (
            trial.suggest_int("l", 1, 3)
            + trial.suggest_int("n", 1, 128)
            + trial.suggest_float("v", 0, 1)
        )

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        storage = JournalStorage(JournalFileBackend(f"{folder}/journal"))
        study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0))
        start = time.perf_counter()
        study.optimize(objective, OPTUNA_TRIALS)
        return OPTUNA_TRIALS / (time.perf_counter() - start)


def main() -> None:
    peer = optuna_rate()
    print(f"Optuna {optuna.__version__}, journal storage: {peer:.0f} trials/s")
    ends, _ = cluster(workers=32, slots=8, seconds=0, generations=100)
    for first, last in [(0, 100), (0, 20), (40, 60), (80, 100)]:
        rate = (last - first) * POPULATION / (ends[last] - ends[first])
        span = f"{(first + 1) * POPULATION} to {(last + 1) * POPULATION}"
        print(
            f"dbso, 256 slots, trials {span}: {rate:.0f} trials/s, {rate / peer:.1f} times Optuna"
        )
    _, megabytes = cluster(workers=1000, slots=1, seconds=1, generations=15)
    print(f"1,000 workers: the coordinator peaks at {megabytes:.0f} MB, its data included")


if __name__ == "__main__":
    main()
