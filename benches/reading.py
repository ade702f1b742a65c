"""Measures the time and peak memory of reading for training, and of `detect`, as rows grow.

Usage: python3 benches/reading.py target/release/dbso

Needs Linux, and about 1 GB of temporary space. The tables are generated, so no data is needed.
"""

import argparse
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SERVICES = [f"service{number}" for number in range(60)]
LABELS = ["normal"] * 3 + ["flood", "scan"]
# Rows are joined from two pools of half rows, which is quick and makes nearly all of them distinct.
POOL = 20_000


def numbers(count: int, rng: random.Random) -> str:
    """Cells like those of flow exports: many zeros, some counts and some rates."""
    cells = (
        rng.choice(["0", "0", str(rng.randrange(10_000)), f"{rng.random():.2f}"])
        for _ in range(count)
    )
    return ",".join(cells)


def lines(rows: int, features: int) -> Iterator[str]:
    """A labelled table with one text feature."""
    rng = random.Random(0)
    front, back = features // 2, features - 1 - features // 2
    yield ",".join(["service", *(f"x{n}" for n in range(features - 1)), "label"]) + "\n"
    fronts = [f"{rng.choice(SERVICES)},{numbers(front, rng)}," for _ in range(POOL)]
    backs = [f"{numbers(back, rng)},{rng.choice(LABELS)}\n" for _ in range(POOL)]
    for _ in range(rows):
        yield rng.choice(fronts) + rng.choice(backs)


def until_logged(command: list[str], marker: str) -> tuple[float, float]:
    """Seconds until `command` logs `marker`, and its peak memory in MB until then."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr is not None
        if not any(marker in line for line in process.stderr):
            raise SystemExit(f"{command} never logged {marker!r}")
        seconds = time.perf_counter() - start
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    peak = re.search(r"VmHWM:\s+(\d+) kB", status)
    assert peak is not None
    return seconds, int(peak[1]) * 1024 / 1e6


def to_the_end(command: list[str]) -> tuple[float, float]:
    """Seconds that `command` takes, and its peak memory in MB, sampled while it runs."""
    start, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        status = Path(f"/proc/{process.pid}/status")
        while found := re.search(r"VmHWM:\s+(\d+) kB", status.read_text()):
            peak = int(found[1])
            time.sleep(0.005)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dbso", help="the binary to measure")
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--features", type=int, nargs="+", default=[10, 41])
    args = parser.parse_args()
    print("features       rows  cells MB  read s  read MB  detect s  detect MB")
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), str(Path(folder, "model.safetensors"))
        train = [args.dbso, "train", "--train", str(table), "--individual", "1,32,0.3"]
        for features in args.features:
            table.write_text("".join(lines(5000, features)))
            subprocess.run([*train, "--out", model], check=True, capture_output=True)
            for rows in args.rows:
                with table.open("w") as file:
                    file.writelines(lines(rows, features))
                read = until_logged(train, " inputs; ")
                detect = to_the_end([args.dbso, "detect", model, str(table)])
                print(
                    f"{features:8} {rows:10} {4 * rows * features / 1e6:9.0f}"
                    f" {read[0]:7.2f} {read[1]:8.0f} {detect[0]:9.2f} {detect[1]:10.0f}"
                )


if __name__ == "__main__":
    main()
