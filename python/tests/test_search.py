"""`dbso.search`: the command's result, remote workers and Ctrl-C."""

import json
import logging
import signal
import tempfile
import threading

import pandas as pd
import pytest

import dbso

SMALL = {"recipe": "paper", "population": 4, "vary": {"nodes": (2, 8), "layers": 1}}


def test_it_finds_the_commands_model(flows, command, folder, caplog, capsys):
    caplog.set_level(logging.INFO, "dbso")
    found = dbso.search(flows["train"], test=flows["test"], generations=1, **SMALL)
    command(
        "search --train train.csv --test test.csv --out run --recipe paper --population 4 "
        "--generations 1 --vary nodes=2..8 --vary layers=1"
    )
    assert found.model.to_bytes() == (folder / "run/model.safetensors").read_bytes()
    assert found.summary["test"] == json.loads((folder / "run/summary.json").read_text())["test"]
    assert isinstance(found.trials, pd.DataFrame) and list(found.trials.trial) == list(range(8))
    assert "search finished" in caplog.text
    assert "/8" in capsys.readouterr().err


def test_unusable_test_rows_fail_early_or_leave_the_model(flows, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(dbso.Error, match="^test: .*ttl"):
        dbso.search(flows["train"], test=flows["test"].drop(columns="ttl"), **SMALL)
    assert not list(tmp_path.iterdir())
    with pytest.raises(dbso.Error, match="soon") as failure:
        dbso.search(flows["train"], test=flows["test"].assign(ttl="soon"), generations=0, **SMALL)
    [kept] = tmp_path.iterdir()
    assert f"out='{kept}'" in str(failure.value) and "ttl" in dbso.load(kept).columns


def test_a_remote_worker_can_do_all_the_trials(flows, command, tmp_path):
    arguments = f"worker --join {tmp_path}/join.toml --name far --slots 1"
    worker = threading.Thread(target=command, args=[arguments])
    worker.start()
    found = dbso.search(flows["train"], out=tmp_path, slots=0, generations=0, **SMALL)
    worker.join()
    assert "far" in found.trials.worker[0]


def test_ctrl_c_stops_it_and_the_same_call_resumes(flows, tmp_path, caplog):
    def interrupt(record):
        if "generation ended" in record.getMessage():
            signal.raise_signal(signal.SIGINT)
        return True

    caplog.set_level(logging.INFO, "dbso")
    with caplog.filtering(interrupt), pytest.raises(KeyboardInterrupt):
        dbso.search(flows["train"], out=tmp_path, generations=1000, **SMALL)
    status = json.loads((tmp_path / "status.json").read_text())
    assert status["state"] == "stopped" and status["trials_done"] >= 4
    caplog.clear()
    dbso.search(flows["train"], out=tmp_path, generations=status["generations_done"] + 1, **SMALL)
    assert "resuming the search" in caplog.text
