"""The demo's flows, and a model that the installed `dbso` command trained on them."""

import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

COMMAND = Path(sysconfig.get_path("scripts")) / "dbso"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("flows")


@pytest.fixture(scope="session")
def command(folder):
    def run(arguments, status=0):
        ended = subprocess.run(
            [COMMAND, *arguments.split()], cwd=folder, capture_output=True, text=True, timeout=300
        )
        assert ended.returncode == status, ended.stderr
        return ended.stdout

    return run


@pytest.fixture(scope="session")
def flows(folder, command):
    """Training and test rows, which are also train.csv and test.csv."""
    command("fetch demo --out demo")
    frames = {}
    for part in ["train", "test"]:
        [path] = (folder / "demo").glob(f"*{part}*")
        frames[part] = pd.read_csv(path, nrows=4000)
        frames[part].to_csv(folder / f"{part}.csv", index=False)
    return frames


@pytest.fixture(scope="session")
def model_path(folder, command, flows):
    command("train --train train.csv --individual 1,12,0.1 --seed 3 --out model")
    return folder / "model"
