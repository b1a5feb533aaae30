"""Writes the two sources of the sample: make_sample.py OUT"""

import sys
from pathlib import Path

from demo import coldstart, loadtest, logs, server
from pack_sample import unpacked


def main() -> None:
    out = Path(sys.argv[1])
    (out / "pulse").mkdir(parents=True)
    # From the packed copy, since the checkout's landing may hold someone's own files by now.
    (out / "pulse/results.csv").write_bytes(unpacked()["data/landing/pulse/results.csv"].encode())
    (out / "demo").mkdir()
    for module in (coldstart, loadtest, logs, server):
        module.write(out / "demo")


if __name__ == "__main__":
    main()
