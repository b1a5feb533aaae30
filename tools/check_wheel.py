"""Fails if a wheel is too large, or if its binary needs more of a Linux machine than RHEL 8 has."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

MOST_WHEEL_MB = 30
MOST_BINARY_MB = 80
NEWEST_GLIBC = (2, 28)
ALWAYS_THERE = re.compile(r"ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|util)\.so\.\d")


def size_faults(file: Path, most_mb: int) -> Iterator[str]:
    mb = file.stat().st_size / 10**6
    print(f"{file.name}: {mb:.1f} MB")
    if mb >= most_mb:
        yield f"{file.name} is not under {most_mb} MB"


def linking_faults(binary: Path) -> Iterator[str]:
    listing = subprocess.check_output(["readelf", "--wide", "--dynamic", "--dyn-syms", binary], text=True)
    for library in re.findall(r"Shared library: \[(.*)]", listing):
        if not ALWAYS_THERE.fullmatch(library):
            yield f"the binary needs {library}"
    symbols = re.findall(r"(\w+)@+GLIBC_(\d+)\.(\d+)", listing)
    versions = {name: (int(major), int(minor)) for name, major, minor in symbols}
    print("{}: glibc {}.{} or later".format(binary.name, *max(versions.values())))
    for name, (major, minor) in versions.items():
        if (major, minor) > NEWEST_GLIBC:
            yield f"{name} needs glibc {major}.{minor}"


def main() -> None:
    wheel = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, ZipFile(wheel) as archive:
        [member] = [name for name in archive.namelist() if name.endswith("/scripts/benchlake")]
        binary = Path(archive.extract(member, folder))
        faults = [*size_faults(wheel, MOST_WHEEL_MB), *size_faults(binary, MOST_BINARY_MB)]
        if "linux" in wheel.name:
            faults.extend(linking_faults(binary))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
