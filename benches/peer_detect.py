"""Prints the seconds that pandas and LightGBM take from an NSL-KDD file to CSV verdicts.

Start-up and training are not timed.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peer_models import Boosted
from public_data import nsl_kdd

model = Boosted(nsl_kdd(Path(sys.argv[1])), seed=0)
threshold = model.threshold()
start = time.perf_counter()
scores = model.scores(model.coder(nsl_kdd(Path(sys.argv[2])).features))
verdicts = pd.DataFrame(
    {"verdict": np.where(scores > threshold, "attack", "normal"), "score": scores}
)
verdicts.to_csv(os.devnull)
print(time.perf_counter() - start)
