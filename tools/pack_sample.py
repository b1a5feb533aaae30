"""Writes data/sample.json.gz: the copy of the sample that the binary carries for `init --sample`.

The binary does not embed the folders themselves, since people land their own files there and edit the seeds.
"""

import gzip
import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKED = ROOT / "data/sample.json.gz"
PARTS = ("benchlake.toml", "data/README.md", "data/landing/**/*", "models/**/*", "seeds/*")


def unpacked() -> dict[str, str]:
    files: dict[str, str] = json.loads(gzip.decompress(PACKED.read_bytes()))
    return files


def main() -> None:
    paths = sorted(path for part in PARTS for path in ROOT.glob(part) if path.is_file())
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes().decode() for path in paths}
    # Another zlib may pack the same files into other bytes.
    if files != unpacked():
        PACKED.write_bytes(gzip.compress(json.dumps(files).encode(), mtime=0))


if __name__ == "__main__":
    main()
