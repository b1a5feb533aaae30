"""Runs a release build and its peers side by side, checks the answers, and prints ratios and peak memory.

The workload is that of workload.py, and the peers are in peers.py. This is a benchmark: a missed target fails nothing.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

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
# The workload's own writers, for single files: `write(path, bytes, rng, truth)`.
WRITE_ONE = (
    "import collections, pathlib, random, sys, workload; "
    "getattr(workload, sys.argv[1])(pathlib.Path(sys.argv[2]), int(sys.argv[3]), random.Random(sys.argv[4]), "
    "collections.Counter())"
)


@dataclass(frozen=True, order=True)
class Measured:
    seconds: float
    peak_mb: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb} MB"


def measure(*command: str | Path, cores: int | None = None) -> Measured:
    if cores:
        command = ("taskset", "--cpu-list", f"0-{cores - 1}", *command)
    # Otherwise this command's syncs would pay for what the one before left unwritten.
    os.sync()
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Measured(time.perf_counter() - started, usage.ru_maxrss * 1024 // 10**6)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def write_one(writer: str, path: Path, size: int, seed: int = 1) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-Bc", WRITE_ONE, writer, path, str(size), str(seed)], cwd=TOOLS, check=True)


def show(what: str, figure: object, target: str = "") -> None:
    print(f"{what:<34}{figure!s:<46}{target}", flush=True)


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

    def median(self, once: Callable[[], Measured]) -> Measured:
        runs = [once() for _ in range(self.repeats)]
        return Measured(statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs))

    def run(self, *sources: Path, cores: int | None = None) -> Measured:
        return measure(self.binary, "-C", self.project, "run", *sources, cores=cores)

    def from_nothing(self, source: Path, cores: int | None = None) -> Measured:
        shutil.rmtree(self.project, ignore_errors=True)
        return self.run(source, cores=cores)

    def check(self, source: Path) -> None:
        truth = json.loads(Path(f"{source}.truth.json").read_text())
        for name, query in ANSWERS.items():
            command: list[str | Path] = [self.binary, "-C", self.project, "sql", query, "--format", "json"]
            found = json.loads(subprocess.check_output(command))[0]["n"]
            if found != truth[name]:
                sys.exit(f"wrong answer: {name} is {found}, not {truth[name]}")

    def peer(self, engine: str) -> Measured:
        """By the peer's own clock, which leaves out its check and the interpreter's start."""
        out = self.work / "peer"
        os.sync()
        said = subprocess.check_output([sys.executable, TOOLS / "peers.py", engine, self.workload(1000), out])
        shutil.rmtree(out)
        figures = json.loads(said.splitlines()[-1])
        return Measured(figures["seconds"], figures["peak_mb"] or 0)

    @cached_property
    def base(self) -> Measured:
        base = self.median(lambda: self.from_nothing(self.workload(1000)))
        self.check(self.workload(1000))
        show("1 GB from nothing", base, "400 MB")
        share = size_of(self.project / "data/lakehouse") / size_of(self.workload(1000))
        show("data/lakehouse", f"{share:.0%} of the input", "25%")
        return base

    def peers(self) -> None:
        ours = self.base.seconds
        for engine in ("polars", "duckdb", "floor"):
            peer = self.median(lambda: self.peer(engine))  # noqa: B023 (called at once)
            show(engine, f"{peer}; we take {ours / peer.seconds:.2f} of that", "" if engine == "floor" else "0.50")

    def spark(self) -> None:
        seconds = self.peer("spark").seconds
        show("spark", f"{seconds:.2f} s; we take {self.base.seconds / seconds:.2f} of that", "0.50")

    def incremental(self) -> None:
        full, source, more = self.base.seconds, self.workload(1000), self.work / "more"
        self.from_nothing(source)
        idle = self.median(lambda: self.run(source))
        show("nothing new", f"{idle}; {idle.seconds / full:.1%} of the full run", "3%")
        shutil.rmtree(more, ignore_errors=True)
        for kind in ("log", "sweep"):

            def one_more(kind: str = kind) -> Measured:
                number = len(list(more.glob("*")))
                write_one(f"write_{kind}", more / f"{kind}_{number}", 40_000, seed=1000 + number)
                return self.run(source, more)

            added = self.median(one_more)
            show(f"one more small {kind}", f"{added}; {added.seconds / full:.1%} of the full run", "10%")

    def cores(self) -> None:
        one, two = (self.median(lambda n=n: self.from_nothing(self.workload(1000), n)) for n in (1, 2))  # type: ignore[misc]
        show("1 GB on one core", f"{one}; two are {one.seconds / two.seconds:.2f} times as fast", "1.70")

    def huge(self) -> None:
        for name, writer, size in [("2 GB log", "write_log", 2 * 10**9), ("500 MB JSON", "write_sweep", 500 * 10**6)]:
            path = self.work / writer / "huge"
            if not path.exists():
                write_one(writer, path, size)
            one, two = (self.from_nothing(path, cores) for cores in (1, 2))
            show(f"one {name}", f"{two}; {one.seconds / two.seconds:.2f} times one core's speed", "400 MB, 1.70")

    def ten(self) -> None:
        base, ten = self.base, self.from_nothing(self.workload(10_000))
        self.check(self.workload(10_000))
        ratios = f"{ten.seconds / base.seconds:.1f} and {ten.peak_mb / base.peak_mb:.2f} times"
        show("10 GB from nothing", f"{ten}; {ratios}", "11 and 1.50")

    def corpus(self) -> None:
        if not CORPUS.is_dir():
            show("the corpus", "skipped: it is not beside this checkout")
            return
        show("the corpus", self.median(lambda: self.from_nothing(CORPUS)), "1 s")
        query = "SELECT * FROM gold_sweep_latency"
        show(
            "sql on a gold table", self.median(lambda: measure(self.binary, "-C", self.project, "sql", query)), "0.1 s"
        )


def main() -> None:
    usual = ["peers", "incremental", "cores", "corpus"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("work", type=Path, help="keeps the generated workloads between runs")
    parser.add_argument("--parts", nargs="+", default=usual, choices=[*usual, "huge", "ten", "spark"])
    parser.add_argument("--repeats", type=int, default=3, help="times are medians of this many runs")
    args = parser.parse_args()
    bench = Bench(args.binary.resolve(), args.work.resolve(), args.repeats)
    show("", "measured", "target")
    for part in args.parts:
        getattr(bench, part)()
    shutil.rmtree(bench.project, ignore_errors=True)


if __name__ == "__main__":
    main()
