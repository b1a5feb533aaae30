"""Runs a release build and its peers side by side, checks the answers, and prints ratios and peak memory.

workload.py and study.py write the files, and the peers are in peers.py. A missed target fails nothing.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import study
import workload
from timing import Measured, evict, measure, typical

TOOLS = Path(__file__).resolve().parent
CORPUS = TOOLS.parents[1] / "shared/corpus"
ANSWERS = {
    "files": "SELECT COUNT(*) AS n FROM bronze_ingest_log WHERE status = 'loaded'",
    "log_lines": "SELECT COUNT(*) AS n FROM bronze_worker_log_lines",
    "boots": "SELECT COUNT(*) AS n FROM gold_engine_boots",
    "coldstart_requests": "SELECT COUNT(*) AS n FROM silver_coldstart_requests",
    "coldstart_delay_ms_sum": "SELECT SUM(delay_ms) AS n FROM silver_coldstart_requests",
    "sweep_runs": "SELECT COUNT(*) AS n FROM gold_sweep_latency",
    "sweep_requests": "SELECT COUNT(*) AS n FROM silver_sweep_requests",
}
PEERS = ["polars", "duckdb", "floor"]
Writer = Callable[[Path, int, random.Random, Counter[str]], None]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def apart(write: Callable[[], None]) -> None:
    """In a process of its own, since every command that this one starts is charged the memory that it has had."""
    process = multiprocessing.Process(target=write)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit("the files could not be written")


def write_one(write: Writer, path: Path, size: int, seed: int = 1) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    apart(partial(write, path, size, random.Random(seed), Counter()))


def show(what: str, figure: object, target: str = "") -> None:
    print(f"{what:<36}{figure!s:<58}{target}", flush=True)


def growth(large: Measured, small: Measured) -> str:
    return f"{large}; {large.seconds / small.seconds:.1f} and {large.peak_mb / small.peak_mb:.2f} times"


@dataclass
class Bench:
    binary: Path
    work: Path
    repeats: int

    @property
    def project(self) -> Path:
        return self.work / "project"

    def workload(self, mb: int) -> Path:
        folder = self.work / f"workload_{mb}"
        if not Path(f"{folder}.truth.json").exists():
            subprocess.run([sys.executable, TOOLS / "workload.py", folder, "--mb", str(mb)], check=True)
        return folder

    def fresh_folder(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def median(self, once: Callable[[], Measured]) -> Measured:
        return typical(once() for _ in range(self.repeats))

    def command(self, *arguments: str | Path, cores: int | None = None) -> Measured:
        return measure(self.binary, "-q", "-C", self.project, *arguments, cores=cores)

    def from_nothing(self, source: Path, cores: int | None = None) -> Measured:
        self.fresh_folder("project")
        return self.command("run", source, cores=cores)

    def from_cold(self, source: Path) -> Measured:
        evict(source)
        return self.from_nothing(source)

    def expect(self, query: str, expected: int) -> None:
        command: list[str | Path] = [self.binary, "-C", self.project, "sql", query, "--format", "json"]
        found = json.loads(subprocess.check_output(command))[0]["n"]
        if found != expected:
            sys.exit(f"wrong answer: {query} gives {found}, not {expected}")

    def check(self, source: Path) -> None:
        truth = json.loads(Path(f"{source}.truth.json").read_text())
        for name, query in ANSWERS.items():
            self.expect(query, truth[name])

    def peer(self, engine: str) -> Measured:
        """By the peer's own clock, which leaves out its check and the interpreter's start."""
        source, out = self.workload(1000), self.fresh_folder("project")
        os.sync()
        said = subprocess.check_output([sys.executable, TOOLS / "peers.py", engine, source, out])
        figures = json.loads(said.splitlines()[-1])
        return Measured(figures["seconds"], figures["peak_mb"] or 0, float("nan"))

    def peers(self) -> None:
        """In turns, so that the machine's drift affects all alike."""
        source = self.workload(1000)
        turns = [[*map(self.peer, PEERS), self.from_nothing(source)] for _ in range(self.repeats)]
        *peers, ours = map(typical, zip(*turns, strict=True))
        self.check(source)
        show("1 GB from nothing", ours, "400 MB")
        for engine, peer in zip(PEERS, peers, strict=True):
            show(
                engine,
                f"{peer}; we take {ours.seconds / peer.seconds:.2f} of that",
                "" if engine == "floor" else "0.50",
            )
        show("data/lakehouse", f"{size_of(self.project / 'data/lakehouse') / size_of(source):.0%} of the input", "25%")
        self.printing()

    def printing(self) -> None:
        for table in ("bronze_worker_log_lines", "silver_coldstart_requests"):
            show(f"sql {table}", self.command("sql", f"SELECT * FROM {table}", "--format", "csv"), "200 MB")

    def spark(self) -> None:
        theirs, ours = self.peer("spark").seconds, self.from_nothing(self.workload(1000)).seconds
        show("spark", f"{theirs:.2f} s; we take {ours / theirs:.2f} of that", "0.50")

    def incremental(self) -> None:
        source, more = self.workload(1000), self.fresh_folder("more")
        full = self.median(lambda: self.from_nothing(source)).seconds
        idle = self.median(lambda: self.command("run", source))
        show("nothing new", f"{idle}; {idle.seconds / full:.1%} of the full run", "3%")

        def one_more(write: Writer) -> Measured:
            number = len(list(more.glob("*")))
            write_one(write, more / f"file_{number}", 40_000, seed=1000 + number)
            return self.command("run", source, more)

        for kind, write in [("log", workload.write_log), ("sweep", workload.write_sweep)]:
            added = self.median(partial(one_more, write))
            show(f"one more small {kind}", f"{added}; {added.seconds / full:.1%} of the full run", "0.5 s or 10%")

    def cores(self) -> None:
        turns = [[self.from_nothing(self.workload(1000), cores) for cores in (1, 2)] for _ in range(self.repeats)]
        one, two = map(typical, zip(*turns, strict=True))
        show("1 GB on one core", f"{one}; two take {two.seconds:.2f} s, {one.seconds / two.seconds:.2f} times as fast")

    def results(self) -> None:
        source = self.fresh_folder("study")
        study.write(source, range(20_000))
        full = self.median(lambda: self.from_nothing(source))
        show("20,000 results from nothing", f"{full}; {full.processor_seconds:.2f} s of processor time")

        def one_more(number: int) -> Measured:
            study.write(source, range(number, number + 1))
            return self.command("run", source)

        added = typical(one_more(20_000 + turn) for turn in range(self.repeats))
        self.expect(ANSWERS["sweep_runs"], 20_000 + self.repeats)
        share = added.processor_seconds / full.processor_seconds
        show("one more result", f"{added}; {added.processor_seconds:.2f} s of processor time, {share:.0%}", "15%")

    def answers(self) -> None:
        source = self.fresh_folder("study")
        study.write(source, range(300))
        self.from_nothing(source)
        show("plan on a folder of 300 runs", self.median(lambda: self.command("plan", source)), "1 s")
        for arguments in [["plan"], ["explain", "study/model1/a100_tp1_bf16/rate48_rep1.json"], ["changes"]]:
            show(f"{arguments[0]} on their lake", self.median(partial(self.command, *arguments)), "0.2 s")

    def cold_starts(self) -> None:
        def of_rows(rows: int) -> Measured:
            source = self.fresh_folder("cold_starts")
            apart(partial(workload.write_cold_starts, source, rows))
            measured = self.from_nothing(source)
            self.expect(ANSWERS["coldstart_requests"], rows)
            return measured

        few, many = of_rows(2_500_000), of_rows(20_000_000)
        show("2.5 million cold-start rows", few)
        show("20 million", growth(many, few), "8 times as long")

    def corpus(self) -> None:
        if not CORPUS.is_dir():
            show("the corpus", "skipped: it is not beside this checkout")
            return
        show("the corpus", self.median(lambda: self.from_nothing(CORPUS)), "1 s")
        show(
            "sql on a gold table", self.median(lambda: self.command("sql", "SELECT * FROM gold_sweep_latency")), "0.1 s"
        )

    def huge(self) -> None:
        for name, write, size in [("2 GB log", workload.write_log, 2000), ("500 MB JSON", workload.write_sweep, 500)]:
            path = self.work / write.__name__ / "huge"
            if not path.exists():
                write_one(write, path, size * 10**6)
            show(f"one {name}", self.from_nothing(path), "400 MB")

    def ten(self) -> None:
        large = self.workload(10_000)
        one = self.median(lambda: self.from_cold(self.workload(1000)))
        show("1 GB with a cold cache", one)
        show("10 GB with a cold cache", growth(self.from_cold(large), one), "11 and 1.50")
        self.check(large)
        self.printing()


def main() -> None:
    usual = ["peers", "incremental", "cores", "results", "answers", "cold_starts", "corpus", "huge", "ten"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("work", type=Path, help="keeps the generated workloads between runs")
    parser.add_argument("--parts", nargs="+", default=usual, choices=[*usual, "spark"])
    parser.add_argument("--repeats", type=int, default=3, help="times are medians of this many runs")
    args = parser.parse_args()
    bench = Bench(args.binary.resolve(), args.work.resolve(), args.repeats)
    show("", "measured", "target")
    for part in args.parts:
        getattr(bench, part)()
    bench.fresh_folder("project")


if __name__ == "__main__":
    main()
