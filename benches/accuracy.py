"""Measures the accuracy of `dbso` and its peers on public data, and prints Markdown tables."""

from collections import defaultdict
from typing import Any

import numpy as np
import peer_models
import public_data
from harness import Bench, main, percent, print_table
from peer_models import Boosted
from public_data import KDD_TEST, KDD_TRAIN

# Attack types are withheld from training in this many turns.
TURNS = 3
# Of each withheld type, at most this many rows are scored, so that no one type decides.
ROWS_OF_A_TYPE = 100


def under(evaluation: Any, fault: str, level: float) -> Any:
    return next(f for f in evaluation["faults"] if (f["fault"], f["level"]) == (fault, level))


def figures(rates: Any) -> list[float]:
    return [rates["accuracy"], rates["false_alarm_rate"]]


def peer_figures(alerts: np.ndarray, attack: np.ndarray) -> list[float]:
    return [float((alerts == attack).mean()), float(alerts[~attack].mean())]


def print_means(header: list[str], runs: dict[str, list[list[float]]]) -> None:
    """A row for each detector, with the mean and spread of each figure over its runs."""
    rows = ([name, *map(percent, zip(*each, strict=True))] for name, each in runs.items())
    print_table(["", *header], ([*row, *[""] * (len(header) + 1 - len(row))] for row in rows))


def nsl_kdd(bench: Bench) -> None:
    runs = defaultdict(list)
    # Only a search chooses the shape that the paper's recipe is about.
    for recipe in ["robust", "paper"] if bench.searches else ["robust"]:
        for seed in range(bench.seeds):
            name, train = f"kdd-{recipe}-{seed}", ["--train", bench.data / KDD_TRAIN]
            model = bench.model(name, *train, "--recipe", recipe, "--seed", seed)
            test = bench.json("evaluate", model, bench.data / KDD_TEST)
            generous = ["evaluate", model, bench.data / KDD_TEST, "--false-alarms", 0.1]
            noisy = {q: under(test, "gaussian", q) for q in [0.001, 0.01, 0.1, 0.4]}
            runs[recipe].append(
                [
                    *figures(test),
                    test["unseen_detection_rate"],
                    *figures(under(test, "missing", 0.1)),
                    *figures(under(test, "jitter", 0.01)),
                    *(rates["accuracy"] for rates in noisy.values()),
                    noisy[0.4]["false_alarm_rate"],
                    noisy[0.4]["deviation"],
                    under(bench.json(*generous), "gaussian", 0.4)["accuracy"],
                ]
            )
    header = ["Accuracy", "False alarms", "Unseen types", "10% missing", "its false alarms"]
    header += ["Jitter 0.01", "its false alarms", "Q = 0.001", "Q = 0.01", "Q = 0.1", "Q = 0.4"]
    print_means([*header, "its false alarms", "D at 0.4", "Q = 0.4, 10% budget"], runs)


def nsl_kdd_peers(bench: Bench) -> None:
    train, test = (public_data.nsl_kdd(bench.data / file) for file in [KDD_TRAIN, KDD_TEST])
    unseen = ~test.rows["class"].isin(train.rows["class"]).to_numpy()
    runs = defaultdict(list)

    def add(name: str, alerts: np.ndarray, missing: np.ndarray | None = None) -> None:
        more = [] if missing is None else peer_figures(missing, test.attack)
        runs[name].append([*peer_figures(alerts, test.attack), float(alerts[unseen].mean()), *more])

    for seed in range(bench.seeds):
        model = Boosted(train, seed)
        for name, threshold in [("default threshold", 0.5), ("3% budget", model.threshold())]:
            add(f"LightGBM, {name}", *(model.alerts(test, threshold, share) for share in [0, 0.1]))
    add("1-D CNN", peer_models.cnn(train, 0)(test))
    for name, classifier in peer_models.WEKA_CLASSIFIERS.items():
        add(name, peer_models.weka(classifier, train, test, bench.work))
    print_means(
        ["Accuracy", "False alarms", "Unseen types", "10% missing", "its false alarms"], runs
    )


def splits(bench: Bench) -> None:
    runs = defaultdict(list)
    for name, load in public_data.SPLIT_SETS.items():
        table = load(bench.data)
        for seed in range(bench.seeds):
            train, test = table.split(seed)
            files = ["--train", train.write(bench.work / f"{name}-train.csv")]
            trained = bench.model(f"{name}-{seed}", *files, "--seed", seed)
            ours = bench.json("evaluate", trained, test.write(bench.work / f"{name}-test.csv"))
            runs[f"{name}: dbso"].append(figures(ours) + figures(under(ours, "missing", 0.3)))
            plain, taught = Boosted(train, seed), Boosted(train, seed, blanks=0.3)
            for peer, model, missing_threshold in [
                ("LightGBM", plain, plain.threshold()),
                ("LightGBM trained with blanks", taught, taught.threshold()),
                (
                    "the same, with a second threshold for 30% missing",
                    taught,
                    taught.threshold(0.3),
                ),
            ]:
                clean = peer_figures(model.alerts(test, model.threshold()), test.attack)
                faulty = peer_figures(model.alerts(test, missing_threshold, 0.3), test.attack)
                runs[f"{name}: {peer}"].append(clean + faulty)
    print_means(["Accuracy", "False alarms", "30% missing", "its false alarms"], runs)


def plant(bench: Bench) -> None:
    folder, runs = bench.data / "batadal", defaultdict(list)
    for seed in range(bench.seeds):
        train = ["--train", folder / "BATADAL_dataset03.csv.gz", "--window", 6, "--seed", seed]
        model = bench.model(f"plant-{seed}", *train)
        for name in ["dataset04_labelled", "test_dataset_labelled"]:
            test = bench.json("evaluate", model, folder / f"{name}.csv.gz")
            runs[name].append([test["f1"], test["detection_rate"], test["false_alarm_rate"]])
    print_means(["F1", "Detection", "False alarms"], runs)


def withheld(bench: Bench) -> None:
    """Each part of the robust recipe switched off, judged on attack types that training lacks."""
    changes = {
        "the defaults": [],
        "no guard": ["training.guard=false"],
        "no ensemble": ["training.members=0"],
        "no noisy rows": ["training.noisy_rows=0"],
        "no blank rows": ["training.blank_rows=0"],
        "no crossed rows": ["training.crossed_rows=0"],
    }
    lines = public_data.kdd_lines(bench.data)
    kinds = np.array([line.split(b",")[public_data.KDD_FEATURES].decode() for line in lines])
    types, runs = sorted(set(kinds) - {"normal"}), defaultdict(list)
    trains = np.arange(len(lines)) < 2 * public_data.KDD_SUBSET_ROWS
    train, test, model = (bench.work / f"withheld.{end}" for end in ["train", "test", "model"])
    for turn in range(TURNS):
        hidden = types[turn::TURNS]
        rows = [np.flatnonzero(kinds == kind)[:ROWS_OF_A_TYPE] for kind in hidden]
        rows.append(np.flatnonzero(~trains & (kinds == "normal"))[:4000])
        test.write_bytes(b"".join(lines[row] for row in np.concatenate(rows)))
        train.write_bytes(
            b"".join(lines[row] for row in np.flatnonzero(trains & ~np.isin(kinds, hidden)))
        )
        for name, settings in changes.items():
            options = [f"--set={setting}" for setting in ["training.refit=0", *settings]]
            for seed in range(bench.seeds):
                bench.run(
                    "train",
                    "--train",
                    train,
                    "--seed",
                    seed,
                    "--out",
                    model,
                    *options,
                )
                clean = bench.json("evaluate", model, test)
                states = [clean, under(clean, "gaussian", 0.1), under(clean, "missing", 0.1)]
                runs[name, seed].append(
                    [
                        state[key]
                        for state in states
                        for key in ["detection_rate", "false_alarm_rate"]
                    ]
                )
    means = {
        name: [list(np.mean(runs[name, seed], axis=0)) for seed in range(bench.seeds)]
        for name in changes
    }
    header = ["Caught", "False alarms", "at Q = 0.1", "false alarms", "10% missing", "false alarms"]
    print_means(header, means)


if __name__ == "__main__":
    parts = [nsl_kdd, nsl_kdd_peers, splits, plant, withheld]
    main(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
