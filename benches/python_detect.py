"""Prints the milliseconds in which a model and LightGBM score pandas frames of NSL-KDD rows."""

import sys
import timeit
from functools import partial
from pathlib import Path

import pandas as pd
from peer_models import Boosted
from public_data import nsl_kdd

import dbso

table = nsl_kdd(Path(sys.argv[1]))
model = dbso.Detector().fit(table.features, table.rows["class"]).model_
peer = Boosted(table, seed=0)


def by_peer(frame: pd.DataFrame) -> None:
    peer.scores(peer.coder(frame))


for count in [1, 1000, 1_000_000]:
    frame = table.features.sample(count, replace=True, random_state=0)
    sides = [partial(model.detect, frame), partial(by_peer, frame)]
    print(count, *(f"{1000 * min(timeit.repeat(side, number=1, repeat=3)):.1f}" for side in sides))
