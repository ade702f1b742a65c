"""The figures of `evaluate` against scikit-learn's, and what a report carries."""

import json
import re

import numpy as np
import pandas as pd
import plant
import pytest
from sklearn import metrics
from test_model import assert_same_verdicts

import dbso


@pytest.fixture(scope="module")
def tank(folder):
    model = dbso.Detector((1, 12, 0.05), false_alarms=0.01).fit(plant.readings(6000, seed=0)).model_
    model.save(folder / "tank")
    return model


def carried(path):
    return json.loads(re.search(r'id="snapshot">(.*?)</script>', path.read_text())[1])["pictures"]


def test_the_figures_are_scikit_learns(model_path, flows):
    model, rows = dbso.load(model_path), flows["test"]
    figures, verdicts = model.evaluate(rows), model.detect(rows)
    truth, alerts = rows.label != "normal", verdicts.verdict == "attack"
    called = verdicts.attack_type.astype(object).where(alerts, "normal")
    known = sorted(set(model.attack_types) & set(rows.label))
    for name, expected in {
        "precision": metrics.precision_score(truth, alerts),
        "roc_auc": metrics.roc_auc_score(truth, verdicts.score),
        "average_precision": metrics.average_precision_score(truth, verdicts.score),
        "macro_f1": metrics.f1_score(rows.label, called, labels=known, average="macro"),
    }.items():
        assert figures[name] == pytest.approx(expected), name
    false_alarms, detection, _ = metrics.roc_curve(truth, verdicts.score, drop_intermediate=False)
    best = [detection[false_alarms <= most].max() for most in [0.001, 0.01]]
    assert [point["detection_rate"] for point in figures["detection_at"]] == pytest.approx(best)
    matrix = figures["type_confusion"]
    counts = pd.crosstab(rows.label, called).reindex(matrix["labels"])
    assert (
        counts.reindex(columns=matrix["called"], fill_value=0).values.tolist() == matrix["counts"]
    )


def test_a_model_with_a_history_gives_the_commands_readings(tank, folder, command):
    plant.attacked().to_csv(folder / "attacked.csv", index=False)
    verdicts = tank.detect(plant.attacked())
    assert verdicts.expected_1.notna().any()
    assert_same_verdicts(verdicts, command("detect tank attacked.csv"))


def test_the_timeline_shows_the_attacked_sensor_beside_its_true_value(tank, tmp_path):
    rows = plant.attacked()
    tank.evaluate(rows, label="attack", report=tmp_path / "evaluated.html")
    verdicts = tank.detect(rows, report=tmp_path / "detected.html")
    timeline = carried(tmp_path / "evaluated.html")["timeline"]
    assert timeline["has_attack"] == list(rows.attack == 1)
    assert carried(tmp_path / "detected.html")["timeline"] == timeline | {
        "has_attack": [False] * 1000
    }
    np.testing.assert_array_equal(np.float32(timeline["highest"]), verdicts.score)
    assert all(timeline["has_incident"][830:860]) and not any(timeline["has_incident"][:150])
    leading = max(timeline["columns"], key=lambda column: sum(column["shares"][830:860]))
    assert leading["name"] == "chlorine"
    true = plant.readings(1000, seed=1).chlorine[830:860]
    read, expected = (np.abs(leading[key][830:860] - true).mean() for key in ["read", "expected"])
    assert expected < read / 2


def test_a_long_report_keeps_one_wild_row_and_stays_small(tank, tmp_path):
    rows = plant.readings(100_000, seed=2)
    rows.loc[54_321, "outflow"] = 1e4
    tank.detect(rows, report=tmp_path / "long.html")
    timeline = carried(tmp_path / "long.html")["timeline"]
    assert timeline["labels"][np.argmax(timeline["highest"])]["row"] == 54_301
    assert (tmp_path / "long.html").stat().st_size < 500_000


def test_a_lasting_change_is_accepted_unless_the_baseline_is_fixed(tank):
    rows = plant.readings(3000, seed=3)
    rows["outflow"] += 40
    followed, fixed = (
        (tank.detect(rows, fixed_baseline=is_fixed)["verdict"][2000:] == "attack").mean()
        for is_fixed in [False, True]
    )
    assert followed < 0.1 < 0.9 < fixed
