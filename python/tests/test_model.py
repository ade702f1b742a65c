"""`load`, `detect`, `evaluate`, `calibrate` and `save`, against the command."""

import io
import json
import multiprocessing
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dbso


@pytest.fixture(scope="module")
def model(model_path):
    return dbso.load(model_path)


def assert_same_verdicts(verdicts, printed):
    expected = pd.read_csv(io.StringIO(printed)).drop(columns="row")
    assert list(verdicts.columns) == list(expected.columns)
    for name, values in verdicts.items():
        if values.dtype == np.float32:
            np.testing.assert_array_equal(values, expected[name].astype(np.float32), name)
        else:
            texts = expected[name].astype(object)
            assert list(values.astype(object).fillna("")) == list(texts.fillna("")), name


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_each_kind_of_frame_gets_the_commands_verdicts_in_its_own_kind(kind, model, flows, command):
    frame = kind(flows["test"])
    verdicts = model.detect(frame)
    assert type(verdicts) is type(frame)
    as_pandas = verdicts if kind is pd.DataFrame else verdicts.to_pandas()
    assert set(as_pandas.verdict) == {"normal", "attack"}
    assert_same_verdicts(as_pandas, command("detect model test.csv"))


def test_rows_keep_their_index_when_some_are_unreadable_or_skipped(model, flows, caplog):
    frame = flows["test"].sample(frac=1, random_state=0).astype({"duration": object})
    bad = frame.index[frame.proto == "tcp"][5]
    frame.loc[bad, "duration"] = "soon"
    verdicts = model.detect(frame, where={"proto": "tcp"})
    assert verdicts.index.equals(frame.index)
    assert (verdicts.verdict == "skipped").equals(frame.proto != "tcp")
    assert verdicts.verdict[bad] == "error" and "duration" in verdicts.error[bad]
    scores = verdicts.score.dropna()
    assert len(scores) == (frame.proto == "tcp").sum() - 1
    assert scores.equals(model.detect(flows["test"]).score[scores.index])
    assert "1 errors" in caplog.text


def test_many_blocks_stay_in_order_and_no_rows_give_no_verdicts(model, flows):
    scores = model.detect(pd.concat([flows["test"]] * 20)).score
    np.testing.assert_array_equal(scores, np.tile(model.detect(flows["test"]).score, 20))
    assert len(model.detect(flows["test"].head(0))) == 0


def test_evaluate_gives_the_commands_figures(model, flows, command):
    evaluation = model.evaluate(flows["test"], false_alarms=0.05)
    arguments = "evaluate model test.csv --false-alarms 0.05"
    assert evaluation == json.loads(command(f"{arguments} --json"))
    assert str(evaluation).strip() == command(arguments).strip()


def test_calibrate_and_save_give_the_commands_bytes(model, flows, command, folder):
    command("calibrate model test.csv --false-alarms 0.02 --out theirs")
    model.calibrate(flows["test"], false_alarms=0.02).save(folder / "ours")
    assert (folder / "ours").read_bytes() == (folder / "theirs").read_bytes()
    assert model.to_bytes() == (folder / "model").read_bytes()


def test_errors_name_pythons_arguments(model, flows, folder):
    renamed = flows["test"].rename(columns={"duration": "seconds"})
    with pytest.raises(dbso.Error, match=r"duration.*rename=\{OLD: NEW\}"):
        model.detect(renamed)
    assert len(model.detect(renamed, rename={"seconds": "duration"})) == len(renamed)
    with pytest.raises(dbso.Error, match="with label="):
        model.evaluate(flows["test"].drop(columns="label"))
    with pytest.raises(dbso.Error, match="force=True"):
        model.save(folder / "test.csv")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        dbso.load(folder / "nowhere")


def test_a_model_survives_pickling_and_a_fork(model, flows):
    expected = model.evaluate(flows["test"])
    assert pickle.loads(pickle.dumps(model)).to_bytes() == model.to_bytes()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.evaluate, [flows["test"]]).get(120) == expected


def test_the_command_passes_on_its_exit_status(command, model_path, folder, flows):
    flows["test"].head(3).assign(duration="soon").to_csv(folder / "bad.csv", index=False)
    command("detect model bad.csv", status=3)
    command("no-such-command", status=2)
    assert command("--version").split() == ["dbso", dbso.__version__]
