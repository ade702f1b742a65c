"""The public data sets as pandas tables, and as files that `dbso` and its peers both read."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

KDD_TRAIN = "nsl-kdd/KDDTrain+.txt.gz"
KDD_TEST = "nsl-kdd/KDDTest+.txt.gz"
KDD_FEATURES = 41
# The usual 20% subset is the start of the training file.
KDD_SUBSET_ROWS = 25_192


@dataclass(frozen=True)
class Table:
    rows: pd.DataFrame
    attack: np.ndarray
    # The labels, and whatever gives them away.
    not_features: list[str]

    @property
    def features(self) -> pd.DataFrame:
        return self.rows.drop(columns=self.not_features)

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.rows.iloc[rows], self.attack[rows], self.not_features)

    def split(self, seed: int) -> tuple["Table", "Table"]:
        """70% of the rows and the other 30%, each in file order."""
        order = np.random.default_rng(seed).permutation(len(self.rows))
        first, second = np.split(order, [len(order) * 7 // 10])
        return self.take(np.sort(first)), self.take(np.sort(second))

    def write(self, path: Path) -> Path:
        self.rows.to_csv(path, index=False, na_rep="NaN")
        return path


def nsl_kdd(path: Path) -> Table:
    names = [f"c{column}" for column in range(KDD_FEATURES)] + ["class", "difficulty"]
    rows = pd.read_csv(path, names=names)
    return Table(rows, (rows["class"] != "normal").to_numpy(), ["class", "difficulty"])


def kdd_lines(data: Path) -> list[bytes]:
    return gzip.decompress((data / KDD_TRAIN).read_bytes()).splitlines(keepends=True)


def unsw(data: Path) -> Table:
    rows = pd.read_csv(data / "unsw-nb15/UNSW_NB15_testing-set.csv.gz", encoding="utf-8-sig")
    return Table(rows, (rows["label"] == 1).to_numpy(), ["id", "attack_cat", "label"])


def cicids(data: Path) -> Table:
    path = data / "cicids2017/cicids_sample_webattacks.csv.gz"
    rows = pd.read_csv(path, encoding="utf-8-sig").rename(columns=str.strip)
    return Table(rows, (rows["Label"] != "BENIGN").to_numpy(), ["Label"])


def gas_pipeline(data: Path) -> Table:
    text = gzip.decompress((data / "msu/gas_pipeline_dataset.arff.gz").read_bytes()).decode()
    header, body = text.split("@data")
    declared = (line.split() for line in header.splitlines() if line.startswith("@attribute"))
    rows = pd.read_csv(io.StringIO(body), names=[words[1].strip("'") for words in declared])
    return Table(rows, (rows["result"] != 0).to_numpy(), ["result"])


SPLIT_SETS = {"unsw": unsw, "cicids": cicids, "gas": gas_pipeline}
