"""What the benchmarks share: their options, the `dbso` command and Markdown tables."""

import argparse
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Bench:
    dbso: Path
    data: Path
    work: Path
    seeds: int
    searches: bool = False

    def command(self, *arguments: object) -> list[str]:
        return [str(self.dbso), "--quiet", *map(str, arguments)]

    def run(self, *arguments: object) -> str:
        return subprocess.check_output(self.command(*arguments), text=True)

    def json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def core_seconds(self, *arguments: object) -> float:
        before = os.times()
        self.run(*arguments)
        after = os.times()
        user = after.children_user - before.children_user
        return user + after.children_system - before.children_system

    def search(self, name: str, *arguments: object) -> Any:
        """A search's summary and `core_seconds`. One in the work folder is not run again."""
        folder, seconds = self.work / name, self.work / f"{name}.seconds"
        if not seconds.exists():
            shutil.rmtree(folder, ignore_errors=True)
            seconds.write_text(str(self.core_seconds("search", "--out", folder, *arguments)))
        summary = json.loads((folder / "summary.json").read_text())
        return summary | {"core_seconds": float(seconds.read_text())}

    def model(self, name: str, *arguments: object) -> Path:
        """A model from `train`, or from a whole search if the command line asks for that."""
        if self.searches:
            self.search(name, *arguments)
            return self.work / name
        self.run("train", "--out", self.work / f"{name}.safetensors", *arguments)
        return self.work / f"{name}.safetensors"


def main(description: str | None, parts: Mapping[str, Callable[[Bench], None]]) -> None:
    """Runs the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(parts)}")
    parser.add_argument("--dbso", type=Path, default=ROOT / "target/release/dbso")
    parser.add_argument("--data", type=Path, default=os.environ.get("DBSO_DATA"))
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--search", action="store_true", help="search for each model, not just train"
    )
    options = parser.parse_args()
    if options.data is None:
        parser.error("name the folder of public data sets with --data or DBSO_DATA")
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts or parts:
        print(f"\n## {name}\n", flush=True)
        parts[name](Bench(options.dbso, options.data, options.work, options.seeds, options.search))


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Does the `work` on each item, in a process for each core that keeps to one thread."""
    os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(work, items))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def percent(rates: Iterable[float]) -> str:
    """The mean of some rates, with their standard deviation if there are several."""
    values = [100 * rate for rate in rates]
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{spread}"
