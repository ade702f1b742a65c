"""`dbso.Detector` as scikit-learn's users expect it."""

import os
import pickle
import signal
import threading

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dbso

NUMBERS = ["duration", "sent_bytes", "received_bytes", "recent_flows", "recent_ports", "error_rate"]
QUICK = {"individual": (1, 8, 0.1), "recipe": "paper"}
# The checks have a few dozen rows, which are too few for a usual batch or a false-alarm budget.
TINY = {
    "training.batch": 4,
    "training.pretrain_epochs": 1,
    "training.finetune_epochs": 40,
    "training.attack_types": True,
}
CANNOT_APPLY = {
    "check_classifiers_classes": "it does not guess whether `one` or `two` means normal",
    "check_estimators_dtypes": "a column from which the labels were made is refused as a leak",
}


def test_fit_gives_the_commands_bytes_and_predict_its_verdicts(flows, model_path):
    X, y = flows["train"].drop(columns="label"), flows["train"].label
    detector = dbso.Detector((1, 12, 0.1), random_state=3).fit(X, y)
    assert detector.model_.to_bytes() == model_path.read_bytes()
    detector = pickle.loads(pickle.dumps(detector))
    verdicts, predicted = detector.detect(flows["test"]), detector.predict(flows["test"])
    np.testing.assert_array_equal(predicted != "normal", verdicts.verdict == "attack")
    is_typed = verdicts.attack_type.isin(detector.classes_)
    assert is_typed.any() and list(predicted[is_typed]) == list(verdicts.attack_type[is_typed])
    highest = detector.decision_function(flows["test"]).argmax(axis=1)
    np.testing.assert_array_equal(detector.classes_[highest], predicted)


@pytest.mark.parametrize("classes", [[0, 1], [False, True], ["normal", "attack"]])
def test_pipelines_and_cross_validation_rank_the_right_way_round(flows, classes):
    X = np.log1p(flows["train"][NUMBERS].to_numpy())
    y = np.where(flows["train"].label == "normal", *classes)
    pipeline = make_pipeline(StandardScaler(), dbso.Detector(**QUICK))
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").min() > 0.8


def test_without_labels_it_learns_what_is_normal():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 1)) + 0.1 * random.normal(size=(3000, 5))
    detector = dbso.Detector((1, 8, 0.1)).fit(X[:2000])
    assert detector.predict(X[2000:]).mean() < 0.1
    assert detector.predict(X[2000:] * [1, -1, 1, 1, 1] + [0, 0, 3, 0, 0]).mean() > 0.9


def test_it_asks_which_class_is_normal(flows):
    X, y = flows["train"][NUMBERS], np.where(flows["train"].label == "normal", "green", "amber")
    with pytest.raises(dbso.Error, match="normal="):
        dbso.Detector(**QUICK).fit(X, y)
    assert dbso.Detector(normal="green", **QUICK).fit(X, y).normal_class_ == "green"


def test_another_thread_runs_during_fit_and_its_ctrl_c_stops_that(flows):
    endless = dbso.Detector(settings={"training.finetune_epochs": 10_000}, recipe="paper")
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(flows["train"])


@parametrize_with_checks(
    [dbso.Detector(settings=TINY, **QUICK)],
    expected_failed_checks=lambda _: CANNOT_APPLY,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
