"""What the benchmarks share: their options, the `dbso` command and Markdown tables."""

import argparse
import json
import os
import statistics
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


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

    def search(self, name: str, *arguments: object) -> Any:
        """The summary of a search. One that is already in the work folder is not run again."""
        summary = self.work / name / "summary.json"
        if not summary.exists():
            self.run("search", "--out", summary.parent, *arguments)
        return json.loads(summary.read_text())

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
