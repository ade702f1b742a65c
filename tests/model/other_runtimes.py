"""Holds `m.onnx` against `verdicts.csv` on the rows of a file, and opens the model `m`."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from safetensors import safe_open

ROUNDING = 2e-3

with safe_open("m", "numpy") as model:
    description = json.loads(model.metadata()["dbso"])
    assert description["format_version"] >= 1
    assert all(np.isfinite(model.get_tensor(name)).all() for name in model.keys())

onnx.checker.check_model("m.onnx", full_check=True)
session = onnxruntime.InferenceSession("m.onnx")
properties = session.get_modelmeta().custom_metadata_map
threshold, window = np.float32(properties["threshold"]), int(properties["window"])

names = description["encoder"]["conventions"]["headerless"] or None
rows = pd.read_csv(sys.argv[1], names=names, dtype=str, keep_default_na=False)
feed = {}
for column, given in zip(description["encoder"]["columns"], session.get_inputs(), strict=True):
    cells = rows[column["name"]]
    is_text = given.type == "tensor(string)"
    feed[given.name] = cells.to_numpy(object) if is_text else pd.to_numeric(cells).to_numpy("f4")

scores, verdicts = session.run(["score", "verdict"], feed)
assert ((verdicts == "attack") == (scores >= threshold)).all()
(first,) = session.run(["score"], {name: cells[:1] for name, cells in feed.items()})
np.testing.assert_allclose(first, scores[:1], rtol=1e-5)

expected = pd.read_csv("verdicts.csv")
scores = pd.Series(scores).rolling(window, min_periods=1).mean()
np.testing.assert_allclose(scores, expected["score"], rtol=ROUNDING, atol=ROUNDING)
differ = (scores >= threshold) != (expected["verdict"] == "attack")
assert (abs(scores[differ] - threshold) < ROUNDING).all()
assert expected["verdict"].nunique() == 2

# A call that overlaps the one before by the history goes on with the same scores.
history = int(properties["history"])
half = max(len(rows) // 2, history)
(whole,) = session.run(["score"], feed)
(rest,) = session.run(["score"], {name: cells[half - history :] for name, cells in feed.items()})
np.testing.assert_allclose(rest[history:], whole[half:], rtol=1e-4, atol=1e-4)
