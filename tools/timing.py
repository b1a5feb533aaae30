"""What a command costs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: int
    processor_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb} MB"


def measure(*command: str | Path, cores: int | None = None) -> Measured:
    if cores:
        command = ("taskset", "--cpu-list", f"0-{cores - 1}", *command)
    # Otherwise this command's syncs would pay for what the one before left unwritten.
    os.sync()
    with tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            messages.seek(0)
            sys.exit(f"{messages.read()}failed: {' '.join(map(str, command))}")
    return Measured(seconds, usage.ru_maxrss * 1024 // 10**6, usage.ru_utime + usage.ru_stime)


def typical(runs: Iterable[Measured]) -> Measured:
    """The median times, with the most memory."""
    runs = list(runs)
    return Measured(
        statistics.median(run.seconds for run in runs),
        max(run.peak_mb for run in runs),
        statistics.median(run.processor_seconds for run in runs),
    )


def evict(folder: Path) -> None:
    """Takes its files out of the page cache, which needs no root."""
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
