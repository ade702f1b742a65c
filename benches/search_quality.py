"""Measures the search on real trials, and prints Markdown tables."""

import math
import statistics
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Any

import optuna
import pandas as pd
from detection import Files, judged
from detection_tasks import Task, tasks
from harness import Bench, main, on_all_cores, print_table

RANDOM_INDIVIDUALS = 60
RACE_TASK = "known-ehms-0"
SHAPE = ["layers", "nodes", "masking"]


@dataclass(frozen=True)
class Course:
    """What a race is run over."""

    name: str = "default"
    ranges: tuple[str, ...] = ()
    random_generations: int = 2
    dbso_generations: int = 2
    # DBSO runs again with each of these populations and generations.
    narrower: tuple[tuple[int, int], ...] = ()


# Ranges that someone might declare who does not know the good ones.
WIDE = Course(
    name="wide",
    ranges=(
        "layers=1..8",
        "nodes=8..128",
        "masking=0..0.9",
        "training.rate=0.0001..0.1",
        "training.member_rate=0.0001..0.1",
        "training.bins=4..128",
        "training.member_epochs=0.3x..4x",
    ),
    random_generations=10,
    dbso_generations=5,
    narrower=((8, 11),),
)


@dataclass(frozen=True)
class Problem:
    """`dbso train` on one task, as a function that Optuna can optimise."""

    bench: Bench
    task: Task
    files: Files
    seed: int
    course: Course = Course()

    def search(self, name: str, *options: object) -> str:
        name = f"{self.task.name}-{self.course.name}-{name}-{self.seed}"
        given = ["--train", self.files.train, "--seed", self.seed, *self.task.options]
        given += [f"--vary={each}" for each in self.course.ranges]
        brief = ["--set", "search.finalists=0", "--set", "training.refit=0"]
        self.bench.search(name, *given, *brief, "--slots", 1, *options)
        return name

    def space(self) -> dict[str, optuna.distributions.BaseDistribution]:
        """The space of a default search."""
        run = self.bench.work / self.search("space", "--set", "search.max_trials=1")
        settings = tomllib.loads((run / "config.toml").read_text())
        space: dict[str, optuna.distributions.BaseDistribution] = {}
        for name, text in settings["search"]["space"].items():
            own = settings["training"].get(name.removeprefix("training."))
            low, high = (float(end.rstrip("x")) for end in text.split(":")[0].split(".."))
            if text.endswith("x"):
                low, high = low * own, high * own
            log = not text.endswith(":linear")
            if name in SHAPE[:2] or isinstance(own, int):
                space[name] = optuna.distributions.IntDistribution(round(low), round(high), log)
            else:
                space[name] = optuna.distributions.FloatDistribution(low, high, log)
        return space

    def train(self, genes: dict[str, Any], *options: object) -> Any:
        """The figures of one trial."""
        individual = "{layers},{nodes},{masking:.2f}".format(**genes)
        further = {name: value for name, value in genes.items() if name not in SHAPE}
        settings = [f"--set={name}={value}" for name, value in further.items()]
        given = ["--train", self.files.train, "--seed", self.seed, *self.task.options]
        brief = ["--individual", individual, "--set", "training.refit=0"]
        return self.bench.json("train", *given, *brief, *settings, *options)

    def trials(self, study: optuna.Study, *options: object) -> Iterator[Any]:
        space = self.space()
        for _ in count():
            trial = study.ask(space)
            figures = self.train(trial.params, *options)
            study.tell(trial, figures["fitness"])
            yield figures


def new_study(sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(direction="maximize", sampler=sampler)


def rank_correlation(bench: Bench, task: Task) -> float:
    """Between the fitness of random individuals and how well their own detectors do in the test."""
    problem, model = Problem(bench, task, Files.of(bench, task), 0), bench.work / f"{task.name}.any"
    trials = problem.trials(new_study(optuna.samplers.RandomSampler(0)), "--out", model)
    pairs = pd.DataFrame(
        (trial["fitness"], -judged(task, problem.files.verdicts(bench, model))["missed"])
        for trial in islice(trials, RANDOM_INDIVIDUALS)
    )
    return float(pairs.corr(method="spearman").iloc[0, 1])


def correlation(bench: Bench) -> None:
    chosen = [task for task in tasks(bench.data) if task.number == 0]
    results = on_all_cores(partial(rank_correlation, bench), chosen)
    rows = zip(chosen, results, strict=True)
    print_table(["Task", "Spearman's ρ"], ([task.name, f"{rho:.2f}"] for task, rho in rows))


def histories(problem: Problem) -> dict[str, pd.DataFrame]:
    """Each side's trials in order, with their `seconds` and `fitness`."""
    bench, course, seed = problem.bench, problem.course, problem.seed
    plain = ["--strategy", "random", "--set", "search.early_stopping=false"]
    sides = {
        "Random": problem.search("random", "--generations", course.random_generations, *plain),
        "DBSO": problem.search("dbso", "--generations", course.dbso_generations),
    }
    for population, generations in course.narrower:
        options = ["--population", population, "--generations", generations]
        sides[f"DBSO, population {population}"] = problem.search(f"dbso-{population}", *options)
    found = {side: pd.read_csv(bench.work / run / "trials.csv") for side, run in sides.items()}

    # Like the others, TPE starts from the baseline. Only its trainer's time is counted.
    study, trials = new_study(optuna.samplers.TPESampler(seed=seed)), []
    study.enqueue_trial({name: found["DBSO"][name][0].item() for name in problem.space()})
    left = found["DBSO"]["seconds"].sum()
    for trial in problem.trials(study):
        if (left := left - trial["train_seconds"]) < 0:
            break
        trials.append({"seconds": trial["train_seconds"], "fitness": trial["fitness"]})
    return found | {"TPE": pd.DataFrame(trials)}


def race(course: Course, bench: Bench) -> None:
    """The core-seconds in which each side reaches the best fitness of a whole random search."""
    task = next(task for task in tasks(bench.data) if task.name == RACE_TASK)
    files = Files.of(bench, task)
    problems = [Problem(bench, task, files, seed, course) for seed in range(bench.seeds)]
    runs = on_all_cores(histories, problems)

    def share_needed(run: dict[str, pd.DataFrame], side: str) -> float:
        spent = run[side]["seconds"].cumsum() / run["Random"]["seconds"].sum()
        return min(spent[run[side]["fitness"] >= run["Random"]["fitness"].max()], default=math.inf)

    rows = []
    for side in runs[0]:
        shares = [share_needed(run, side) for run in runs]
        rows.append(
            [
                side,
                f"{statistics.mean(run[side]['seconds'].sum() for run in runs):.0f}",
                f"{statistics.mean(run[side]['fitness'].max() for run in runs):.4f}",
                f"{statistics.median(shares):.2f}",
                ", ".join(f"{share:.2f}" for share in shares),
            ]
        )
    print_table(["", "Core-seconds", "Best T", "Share of random's seconds", "Each seed"], rows)


if __name__ == "__main__":
    races = {"race": partial(race, Course()), "wide-race": partial(race, WIDE)}
    main(__doc__, {"correlation": correlation, **races})
