"""Times `dbso` beside its peers, on the same cores in one run, and prints Markdown tables."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import public_data
from detection import Files
from detection_tasks import Kind, flow_tasks
from harness import Bench, main, print_table
from public_data import KDD_TEST, KDD_TRAIN

HERE = Path(__file__).parent
CORES = sorted(os.sched_getaffinity(0))
REPEATS = 3


def pinned(command: Sequence[object], cores: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[-cores:])), *map(str, command)]


def output(command: Sequence[object], cores: int = 1) -> str:
    return subprocess.check_output(pinned(command, cores), text=True)


def wall(command: Sequence[object], cores: int = 1) -> tuple[float, float]:
    """The seconds and peak megabytes of a command whose output goes nowhere."""
    start = time.perf_counter()
    with subprocess.Popen(
        pinned(["time", "-f", "%M", *command], cores),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        log = process.communicate()[1].decode()
    if process.returncode:
        raise RuntimeError(log)
    return time.perf_counter() - start, int(log.split()[-1]) / 1000


def fastest(measure: Callable[[], float]) -> float:
    return min(measure() for _ in range(REPEATS))


def trials(bench: Bench) -> None:
    train, individuals = bench.data / KDD_TRAIN, ["1,17,0.52", "2,64,0.3", "3,128,0.3"]

    def ours(individual: str, recipe: str) -> float:
        options = ["--individual", individual, "--recipe", recipe, "--json"]
        command = bench.command("train", "--train", train, *options)
        return fastest(lambda: json.loads(output(command))["train_seconds"])

    rows, paper = [], {}
    peer = output([sys.executable, HERE / "reference_trial.py", train, *individuals])
    for jax in map(json.loads, peer.splitlines()):
        seconds = paper[jax["individual"]] = ours(jax["individual"], "paper")
        ratio = f"{jax['best_s'] / seconds:.1f}"
        rows.append([jax["individual"], f"{seconds:.3f}", jax["first_s"], jax["best_s"], ratio])
    header = ["Individual", "dbso, s", "JAX, first run", "JAX, compiled"]
    print_table([*header, "Times faster"], rows)
    robust = ours("2,64,0.3", "robust")
    print(f"\nRobust 2,64,0.3: {robust:.3f} s, {robust / paper['2,64,0.3']:.2f} times the paper's")


def slots(bench: Bench) -> None:
    def seconds(count: int) -> float:
        out = bench.work / "slots"
        shutil.rmtree(out, ignore_errors=True)
        options = ["--recipe", "paper", "--generations", 1, "--slots", count, "--out", out]
        options += ["--set", "search.finalists=0"]
        return wall(bench.command("search", "--train", bench.data / KDD_TRAIN, *options), count)[0]

    one, two = seconds(1), seconds(2)
    row = [f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"]
    print_table(["A search of 40 trials on one slot, s", "On two", "Times faster"], [row])


def python(bench: Bench) -> None:
    """The installed package, from a pandas frame to one of verdicts."""
    lines = output([sys.executable, HERE / "python_detect.py", bench.data / KDD_TRAIN])
    print_table(["Rows", "dbso, ms", "LightGBM, ms"], map(str.split, lines.splitlines()))


def detect(bench: Bench) -> None:
    """With `--search`, the model is that of a default search."""
    train = bench.data / KDD_TRAIN
    model = bench.model("kdd-robust-0", "--train", train)
    lines, rows = public_data.kdd_lines(bench.data), []

    def add(name: str, count: int, seconds: float, memory: str = "") -> None:
        rows.append([name, count, f"{seconds:.3f}", f"{count / seconds / 1e6:.2f}", memory])

    for count in [1000, 1_000_000, 4_000_000]:
        file = bench.work / f"detect-{count}.csv"
        file.write_bytes(b"".join(lines[row % len(lines)] for row in range(count)))
    for count, cores in [(1000, 1), (1_000_000, 1), (4_000_000, 2)]:
        command = bench.command("detect", model, bench.work / f"detect-{count}.csv")
        seconds, memory = min(wall(command, cores) for _ in range(REPEATS))
        add(f"dbso, {cores} core(s)", count, seconds, f"{memory:.0f}")
    peer = [sys.executable, HERE / "peer_detect.py", train, bench.work / "detect-1000000.csv"]
    add("pandas and LightGBM, 1 core", 1_000_000, fastest(lambda: float(output(peer))))
    print_table(["", "Rows", "Seconds", "Million rows a second", "Peak MB"], rows)

    command, delays = pinned(bench.command("detect", model), 2), []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as pipe:
        assert pipe.stdin and pipe.stdout
        for number, line in enumerate(lines[:1000]):
            start = time.perf_counter()
            pipe.stdin.write(line)
            answer = b""
            while not (answer.endswith(b"\n") and f"{number + 1},".encode() in answer):
                answer += pipe.stdout.read(4096)
            delays.append(1e6 * (time.perf_counter() - start))
    median, slow = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    print(f"\nOne row through a pipe: median {median:.0f} µs, 99th percentile {slow:.0f} µs")


def train(bench: Bench) -> None:
    """From a training file and a test file to scores, beside LightGBM with nearest neighbours."""
    model, rows = bench.work / "train.model", []
    for task in flow_tasks(bench.data):
        if task.kind == Kind.KNOWN:
            files = Files.of(bench, task)
            ours = [
                ["train", "--train", files.train, "--out", model],
                ["detect", model, *files.tests],
            ]
            seconds = [
                sum(wall(bench.command(*each), cores)[0] for each in ours) for cores in [1, 2]
            ]
            peer = [sys.executable, HERE / "detection_peers.py", files.train, *files.tests]
            seconds += [float(output(peer)), wall(peer)[0]]
            rows.append([task.data, *(f"{each:.2f}" for each in seconds)])
    print_table(["Seconds", "dbso", "on two cores", "The peer", "with Python's start"], rows)


def simulated(path: Path, rows: int, columns: int, is_plant: bool) -> Path:
    """Readings that follow eight hidden causes. Unless it is a plant, a tenth are attacks."""
    random = np.random.default_rng(0)
    causes = pd.DataFrame(random.normal(size=(rows, 8))).ewm(alpha=0.1 if is_plant else 1).mean()
    attack = random.random(rows) < (0 if is_plant else 0.1)
    causes.loc[attack, 0] += 4
    readings = causes.to_numpy() @ random.normal(size=(8, columns))
    readings += random.normal(0, 0.1, readings.shape)
    table = pd.DataFrame(readings.round(3)).add_prefix("x")
    polars.from_pandas(table.assign(label=np.where(attack, "attack", "normal"))).write_csv(path)
    return path


def growth(bench: Bench) -> None:
    """Time and memory on two cores, as one dimension of a simulated table grows tenfold."""
    cases = {
        "Flows: 20,000 rows, 40 columns, 3 members": (20_000, 40, False, []),
        "200,000 rows": (200_000, 40, False, []),
        "30 members": (20_000, 40, False, ["--set", "training.members=30"]),
        "400 columns": (20_000, 400, False, []),
        "4,000 columns": (20_000, 4000, False, []),
        "A plant: 20,000 rows, 40 columns, a history of 36": (20_000, 40, True, []),
        "A history of 360": (20_000, 40, True, ["--history", "360"]),
    }
    model, rows = bench.work / "growth.model", []
    for name, (count, columns, is_plant, options) in cases.items():
        file = simulated(bench.work / "growth.csv", count, columns, is_plant)
        row = [name]
        for command in [
            ["train", "--train", file, "--out", model, "--set", "training.refit=1", *options],
            ["detect", model, file],
        ]:
            seconds, memory = wall(bench.command(*command), 2)
            row += [f"{seconds:.2f}", f"{memory:.0f}"]
        rows.append(row)
    print_table(["", "train, s", "MB", "detect, s", "MB"], rows)


def tenfold(bench: Bench) -> Path:
    path, lines = bench.work / "kdd-tenfold.csv", public_data.kdd_lines(bench.data)
    # Another duration in each copy, since copies of a row would count only once.
    path.write_bytes(b"".join(b"%d%s" % (copy, line) for copy in range(10) for line in lines))
    return path


def unsw_formats(bench: Bench) -> dict[str, Path]:
    rows = public_data.unsw(bench.data).rows
    csv, lines, parquet = (bench.work / f"unsw.{end}" for end in ["csv", "jsonl", "parquet"])
    rows.to_csv(csv, index=False)
    rows.to_json(lines, orient="records", lines=True)
    rows.to_parquet(parquet, index=False)
    return {"UNSW-NB15, CSV": csv, "UNSW-NB15, JSON Lines": lines, "UNSW-NB15, Parquet": parquet}


def reading(bench: Bench) -> None:
    """All of `dbso inspect`, which also splits and encodes, against polars' reading alone."""
    plain = bench.work / "kdd.csv"
    plain.write_bytes(b"".join(public_data.kdd_lines(bench.data)))
    inputs = {
        "KDDTrain+": plain,
        "KDDTrain+, gzipped": bench.data / KDD_TRAIN,
        "ten times KDDTrain+": tenfold(bench),
        "BATADAL, gzipped": bench.data / "batadal/BATADAL_dataset03.csv.gz",
        "CICIDS, gzipped": bench.data / "cicids2017/cicids_sample_webattacks.csv.gz",
    }
    rows = []
    for name, file in (inputs | unsw_formats(bench)).items():
        ours = min(wall(bench.command("inspect", file))[0] for _ in range(3 * REPEATS))
        peer = float(output([sys.executable, HERE / "peer_reading.py", file]))
        rows.append([name, f"{1000 * ours:.0f}", f"{1000 * peer:.0f}", f"{peer / ours:.2f}"])
    print_table(["", "dbso, ms", "polars, ms", "Times faster"], rows)


def commands(bench: Bench) -> None:
    """Every other command, whole and on two cores, on inputs of several shapes."""
    inputs = {
        "narrow (gas pipeline)": bench.data / "msu/gas_pipeline_dataset.arff.gz",
        "wide and dense (CICIDS)": bench.data / "cicids2017/cicids_sample_webattacks.csv.gz",
        **unsw_formats(bench),
        "Zeek log (IoT-23)": bench.data / "zeek/iot23_conn.log.labeled.gz",
        "KDDTest+": bench.data / KDD_TEST,
        "ten times NSL-KDD": tenfold(bench),
    }
    model, spare, rows = bench.work / "commands.model", bench.work / "commands.out", []
    for name, file in inputs.items():
        each: list[list[object]] = [
            ["inspect", file],
            ["train", "--train", file, "--out", model],
            ["evaluate", model, file],
            ["detect", model, file],
            ["calibrate", model, file, "--out", spare],
            ["export", model, "--onnx", spare.with_suffix(".onnx")],
        ]
        rows.append([name, *(f"{wall(bench.command(*command), 2)[0]:.2f}" for command in each)])
    print_table(["Seconds", "inspect", "train", "evaluate", "detect", "calibrate", "export"], rows)


if __name__ == "__main__":
    parts = [trials, slots, detect, python, train, growth, reading, commands]
    main(__doc__, {part.__name__: part for part in parts})
