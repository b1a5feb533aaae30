"""Writes the two sources of the sample: make_sample.py CORPUS OUT"""

import csv
import sys
from pathlib import Path

from demo import coldstart, loadtest, logs, server

TEXT_COLUMNS = ("text", "error")


def write_figures_only(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True)
    with source.open(newline="", encoding="utf-8") as original, target.open("w", newline="", encoding="utf-8") as copy:
        rows = csv.DictReader(original)
        writer = csv.DictWriter(copy, rows.fieldnames or [])
        writer.writeheader()
        writer.writerows(row | dict.fromkeys(TEXT_COLUMNS, "") for row in rows)


def main() -> None:
    corpus, out = map(Path, sys.argv[1:])
    write_figures_only(corpus / "runpod/pulse/results.csv", out / "pulse/results.csv")
    (out / "demo").mkdir()
    for module in (coldstart, loadtest, logs, server):
        module.write(out / "demo")


if __name__ == "__main__":
    main()
