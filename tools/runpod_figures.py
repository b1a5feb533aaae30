"""Writes the sample's cold starts from a copy of the Runpod Serverless LLM benchmarks: runpod_figures.py DATASET OUT

It takes figures, states and ids, and no notes, replies, error messages or logs. data/README.md gives the credit.
"""

import csv
import json
import sys
from pathlib import Path
from typing import Any

SERIES_FIELDS = ("kind", "label", "endpoint", "mode", "max_tokens", "idle_s")
REQUEST_FIELDS = (
    "submit_wall",
    "ok",
    "status",
    "job_status",
    "worker_id",
    "delay_ms",
    "execution_ms",
    "total_s",
    "flashboot_resume",
    "phases_s",
)
PULSE_FILES = ("results.csv", "results_v0.csv")
PULSE_TEXTS = ("text", "error")


def only(fields: tuple[str, ...], record: dict[str, Any]) -> dict[str, Any]:
    return {field: record[field] for field in fields if field in record}


def write_series(source: Path, folder: Path) -> None:
    series = json.loads(source.read_bytes())
    runs = [
        only(("health_before",), run) | {kind: only(REQUEST_FIELDS, run[kind]) for kind in ("cold", "warm")}
        for run in series["runs"]
    ]
    figures = json.dumps(only(SERIES_FIELDS, series) | {"runs": runs}, indent=1)
    (folder / f"{series['label']}.json").write_text(figures + "\n", newline="\n")


def write_pulse(source: Path, folder: Path) -> None:
    with source.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    with (folder / source.name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow("" if column in PULSE_TEXTS else cell for column, cell in zip(header, row, strict=True))


def main() -> None:
    dataset, out = map(Path, sys.argv[1:])
    for source in ("emberserve", "pulse"):
        (out / source).mkdir(parents=True)
    for name in PULSE_FILES:
        write_pulse(dataset / "pulse" / name, out / "pulse")
    for series in dataset.glob("emberserve/results/serverless_coldstart_*.json"):
        write_series(series, out / "emberserve")


if __name__ == "__main__":
    main()
