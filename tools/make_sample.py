"""Writes the sources of the sample, for `make sample` to land: make_sample.py OUT [FOLDER…]

Each FOLDER takes the place of the source of its name.
"""

import shutil
import sys
from pathlib import Path

from pack_sample import unpacked

LANDING = Path("data/landing")


def main() -> None:
    out, *folders = map(Path, sys.argv[1:])
    # From the packed copy, since the checkout's landing may hold someone's own files by now.
    for name, content in unpacked().items():
        if LANDING in Path(name).parent.parents:
            path = out / Path(name).relative_to(LANDING)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
    for folder in folders:
        source = out / folder.resolve().name
        shutil.rmtree(source, ignore_errors=True)
        shutil.copytree(folder, source)


if __name__ == "__main__":
    main()
