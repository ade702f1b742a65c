"""Times `dbso` beside its peers, on the same cores in one run, and prints Markdown tables."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import public_data
import search_race
from harness import Bench, main, percent, print_table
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


def dense_gflop(individual: str) -> float:
    """The products in the reference trial on KDDTrain+, as if no input were zero."""
    layers, nodes = map(int, individual.split(",")[:2])
    rows, first, upper = 100_736, 122 * nodes, (layers - 1) * nodes**2
    return rows * (5 * 10 * (first + upper) + 10 * (4 * first + 6 * (upper + 2 * nodes))) / 1e9


def trials(bench: Bench) -> None:
    train, individuals = bench.data / KDD_TRAIN, ["1,17,0.52", "2,64,0.3", "3,128,0.3"]

    def ours(individual: str, recipe: str) -> float:
        options = ["--individual", individual, "--recipe", recipe, "--json"]
        command = bench.command("train", "--train", train, *options)
        return fastest(lambda: json.loads(output(command))["train_seconds"])

    rows, paper = [], {}
    peak = max(float(output([bench.dbso.parent / "examples/peak"])) for _ in range(REPEATS))
    print(f"One core's peak: {peak:.0f} GFLOP/s\n")
    peer = output([sys.executable, HERE / "reference_trial.py", train, *individuals])
    for jax in map(json.loads, peer.splitlines()):
        seconds = paper[jax["individual"]] = ours(jax["individual"], "paper")
        ratio = f"{jax['best_s'] / seconds:.1f}"
        share = f"{dense_gflop(jax['individual']) / seconds / peak:.0%}"
        rows.append(
            [jax["individual"], f"{seconds:.3f}", share, jax["first_s"], jax["best_s"], ratio]
        )
    header = ["Individual", "dbso, s", "Of the peak", "JAX, first run", "JAX, compiled"]
    print_table([*header, "Times faster"], rows)
    robust = ours("2,64,0.3", "robust")
    print(f"\nRobust 2,64,0.3: {robust:.3f} s, {robust / paper['2,64,0.3']:.2f} times the paper's")


def slots(bench: Bench) -> None:
    def seconds(count: int) -> float:
        out = search_race.fresh(bench.work / "slots")
        options = ["--recipe", "paper", "--generations", 1, "--slots", count, "--out", out]
        options += ["--set", "search.finalists=0"]
        return wall(bench.command("search", "--train", bench.data / KDD_TRAIN, *options), count)[0]

    one, two = seconds(1), seconds(2)
    row = [f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"]
    print_table(["A search of 40 trials on one slot, s", "On two", "Times faster"], [row])


def additions(bench: Bench) -> None:
    """Searches on the 20% subset, with and without pilots and candidates."""
    train, rows = public_data.kdd_subset(bench.data, bench.work), []
    paper = ["--recipe", "paper"]
    for name, options, seeds in [
        ("`paper`", paper, 4 * bench.seeds),
        ("`paper` with both additions", paper + search_race.ADDITIONS, 4 * bench.seeds),
        ("`robust` without pilots", ["--set", "search.early_stopping=false"], bench.seeds),
        ("`robust`", [], bench.seeds),
    ]:
        seconds, fitness = [], []
        for seed in range(seeds):
            out = search_race.fresh(bench.work / "additions")
            command = bench.command("search", "--train", train, "--seed", seed, "--out", out)
            seconds.append(wall(command + options, 2)[0])
            fitness.append(json.loads((out / "summary.json").read_text())["best"]["fitness"])
        rows.append([name, seeds, f"{statistics.mean(seconds):.1f}", percent(fitness)])
    print_table(["", "Seeds", "Seconds", "Best T"], rows)


def detect(bench: Bench) -> None:
    model, train = bench.work / "detect.model", bench.data / KDD_TRAIN
    bench.run("train", "--train", train, "--out", model)
    lines, rows = public_data.kdd_lines(bench.data), []
    for count in [1000, 1_000_000, 4_000_000]:
        file = bench.work / f"detect-{count}.csv"
        file.write_bytes(b"".join(lines[row % len(lines)] for row in range(count)))
        for cores in [1, 2]:
            command = bench.command("detect", model, file)
            seconds, memory = min(wall(command, cores) for _ in range(REPEATS))
            rows.append(
                [
                    f"dbso, {cores} core(s)",
                    count,
                    f"{seconds:.3f}",
                    f"{count / seconds / 1e6:.2f}",
                    f"{memory:.0f}",
                ]
            )
    peer = [sys.executable, HERE / "peer_detect.py", train, bench.work / "detect-1000000.csv"]
    seconds = float(output(peer))
    rows.append(
        ["pandas and LightGBM, 1 core", 1_000_000, f"{seconds:.3f}", f"{1 / seconds:.2f}", ""]
    )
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
            ["train", "--train", file, "--individual", "1,32,0.1", "--out", model],
            ["evaluate", model, file],
            ["detect", model, file],
            ["calibrate", model, file, "--out", spare],
            ["export", model, "--onnx", spare.with_suffix(".onnx")],
        ]
        rows.append([name, *(f"{wall(bench.command(*command), 2)[0]:.2f}" for command in each)])
    print_table(["Seconds", "inspect", "train", "evaluate", "detect", "calibrate", "export"], rows)


if __name__ == "__main__":
    parts = [trials, slots, additions, detect, reading, commands, search_race.race]
    main(__doc__, {part.__name__: part for part in parts})
