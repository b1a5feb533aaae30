"""Writes the synthetic source `demo` into the project in the current folder, and adds its rows to the seeds."""

from pathlib import Path

from demo import coldstart, gpus, loadtest, logs, nightly, seeds, server

for module in (coldstart, loadtest, nightly, gpus, logs, server):
    module.write(Path("demo"))
seeds.append(Path("seeds"))
