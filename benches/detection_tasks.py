"""The tasks of `detection.py`: ten public data sets, each cut into training and test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import public_data
from sklearn.metrics import roc_auc_score

FALSE_ALARM_RATES = [0.003, 0.01, 0.03]
# An attack type with fewer test rows is left out of a mean over types.
LEAST_TYPE_ROWS = 10
PLANT_WINDOW = 6
# Its makers' protocol takes this many rows at the start of each file to be normal.
SKAB_TRAINING_ROWS = 400
TENNESSEE_FAULTS = 21
TENNESSEE_FIRST_FAULTY_ROW = 160


class Kind(StrEnum):
    """What the training rows hold."""

    KNOWN = "known"  # every attack type
    WITHHELD = "withheld"  # half of the types; the test rows have the others
    NOVEL = "novel"  # only normal flows
    PLANT = "plant"  # only normal readings, in time order


@dataclass(frozen=True)
class Rows:
    features: pd.DataFrame
    # Each row's attack type, which is missing for a normal row.
    types: pd.Series

    @classmethod
    def of(cls, table: pd.DataFrame, label: str, normal: object, *unused: str) -> "Rows":
        table = table.reset_index(drop=True)
        features = table.drop(columns=[label, *unused]).replace([np.inf, -np.inf], np.nan)
        return cls(features.fillna(0), table[label].astype(str).where(table[label] != normal))

    @cached_property
    def attack(self) -> np.ndarray:
        return self.types.notna().to_numpy()

    def take(self, rows: np.ndarray | pd.Series | slice) -> "Rows":
        chosen = np.arange(len(self.types))[rows]
        return Rows(self.features.iloc[chosen], self.types.iloc[chosen])

    def write(self, path: Path) -> Path:
        labels = ("attack " + self.types).fillna("normal")
        self.features.assign(label=labels).to_csv(path, index=False)
        return path


@dataclass(frozen=True)
class Task:
    kind: Kind
    data: str
    # A data set with several halves or files has a task for each.
    number: int
    train: Rows
    tests: list[Rows]

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.data}-{self.number}"

    @property
    def options(self) -> list[object]:
        """What a user would tell `dbso` about these rows."""
        if self.kind == Kind.PLANT:
            return ["--window", PLANT_WINDOW]
        return ["--split", "random"] if self.kind == Kind.NOVEL else []

    def figure(self, scores: list[np.ndarray]) -> float:
        """How badly the scores of the test rows do, in percent."""
        each = [self._shortfall(*pair) for pair in zip(self.tests, scores, strict=True)]
        return 100 * float(np.mean(each))

    def _shortfall(self, test: Rows, scores: np.ndarray) -> float:
        if self.kind == Kind.PLANT:
            return 1 - float(roc_auc_score(test.attack, scores))
        missed = pd.Series(share_missed(test.attack, scores))
        if self.kind == Kind.KNOWN:
            return float(missed.mean())
        by_type = missed.groupby(test.types.dropna().to_numpy()).agg(["mean", "size"])
        return float(by_type["mean"][by_type["size"] >= LEAST_TYPE_ROWS].mean())


def share_missed(attack: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each attack, the share of the false-alarm rates at which it is missed."""
    thresholds = [np.quantile(scores[~attack], 1 - rate) for rate in FALSE_ALARM_RATES]
    return np.asarray(np.mean([scores[attack] <= threshold for threshold in thresholds], axis=0))


def flows(data: Path) -> dict[str, Rows]:
    """Without the columns that name a host, a time or the label."""
    kdd = public_data.nsl_kdd(data / public_data.KDD_TRAIN).rows.head(40_000)
    unsw = public_data.unsw(data).rows.iloc[::2]
    cicids = pd.concat(
        pd.read_csv(file).head(None if "BENIGN" in file.name else 700)
        for file in sorted(data.glob("cicids2017-corrected/*.gz"))
    )
    cicids_unused = ["id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Timestamp"]
    ehms = pd.read_csv(data / "ehms/wustl-ehms-2020.csv.gz")
    ehms_unused = ["Dir", "Flgs", "Sport", "Dport", "Packet_num", *ehms.filter(regex="Addr|Mac")]
    return {
        "nsl-kdd": Rows.of(kdd, "class", "normal", "difficulty"),
        "unsw": Rows.of(unsw, "attack_cat", "Normal", "id", "label"),
        "cicids": Rows.of(cicids, "Label", "BENIGN", "Attempted Category", *cicids_unused),
        "gas": Rows.of(public_data.gas_pipeline(data).rows, "result", 0),
        "ehms": Rows.of(ehms, "Attack Category", "normal", "Label", *ehms_unused),
    }


def flow_tasks(data: Path) -> Iterator[Task]:
    for name, rows in flows(data).items():
        rows = rows.take(np.random.RandomState(0).permutation(len(rows.types)))
        # By their hash, so that all copies of a row fall on one side.
        is_tested = pd.util.hash_pandas_object(rows.features, index=False) % 10 >= 7
        train, test = rows.take(~is_tested), rows.take(is_tested)
        yield Task(Kind.KNOWN, name, 0, train, [test])
        yield Task(Kind.NOVEL, name, 0, train.take(~train.attack), [test])
        types = sorted(rows.types.dropna().unique())
        for half in range(2):
            unseen = types[half::2]
            tested = test.take(~test.attack | test.types.isin(unseen))
            yield Task(Kind.WITHHELD, name, half, train.take(~train.types.isin(unseen)), [tested])


def plant_tasks(data: Path) -> Iterator[Task]:
    def water(name: str) -> Rows:
        table = pd.read_csv(data / f"batadal/{name}.csv.gz", skipinitialspace=True)
        return Rows.of(table, "ATT_FLAG", 0, "DATETIME")

    attacked = [water("dataset04_labelled"), water("test_dataset_labelled")]
    yield Task(Kind.PLANT, "batadal", 0, water("BATADAL_dataset03"), attacked)

    def chemical(fault: int) -> Rows:
        table = pd.DataFrame(np.loadtxt(data / f"tep/d{fault:02}_te.dat.gz")).add_prefix("x")
        faults = np.where(table.index < TENNESSEE_FIRST_FAULTY_ROW, 0, fault)
        return Rows.of(table.assign(fault=faults), "fault", 0)

    sound, *faulty = map(chemical, range(TENNESSEE_FAULTS + 1))
    yield Task(Kind.PLANT, "tep", 0, sound, faulty)

    for number, file in enumerate(sorted(data.glob("skab/*.gz"))):
        table = pd.read_csv(file, sep=";")
        table.loc[: SKAB_TRAINING_ROWS - 1, "anomaly"] = 0
        rows = Rows.of(table, "anomaly", 0, "datetime", "changepoint")
        start, rest = slice(SKAB_TRAINING_ROWS), slice(SKAB_TRAINING_ROWS, None)
        yield Task(Kind.PLANT, "skab", number, rows.take(start), [rows.take(rest)])

    for name in ["asd", "smd"]:
        files = [sorted(data.glob(f"{name}/*_{side}.csv.gz")) for side in ["train", "test"]]
        for number, pair in enumerate(zip(*files, strict=True)):
            train, test = (Rows.of(pd.read_csv(file), "label", 0) for file in pair)
            yield Task(Kind.PLANT, name, number, train, [test])


def tasks(data: Path) -> list[Task]:
    return [*flow_tasks(data), *plant_tasks(data)]
