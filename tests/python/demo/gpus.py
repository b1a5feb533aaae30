"""What nvidia-smi would have recorded of an imaginary card during the synthetic AIPerf run."""

from pathlib import Path

from .loadtest import AIPERF_START, stamp

HEADER = "timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"


def write(out: Path) -> None:
    times = (stamp(AIPERF_START + second, "%Y/%m/%d %H:%M:%S.000") for second in range(0, 65, 5))
    rows = (f"{time}, 0, demo-24GB, 80 %, 20480 MiB, 250.00 W\n" for time in times)
    (out / "load-tests/gpus.csv").write_text(HEADER + "".join(rows))
