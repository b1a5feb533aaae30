"""What the seeds say of the synthetic cold starts."""

import csv
from pathlib import Path

from .coldstart import MODEL

GPU = "demo-24GB"
SERIES = {"model": MODEL, "gpu_model": GPU}
ROWS: dict[str, list[dict[str, object]]] = {
    "coldstart_series.csv": [
        {**SERIES, "series_label": "demo_vllm", "engine": "vllm", "flashboot": "on", "weights_mode": "fetched"},
        {**SERIES, "series_label": "demo_lean", "engine": "demo-engine", "flashboot": "off", "weights_mode": "baked"},
    ],
    "coldstart_run_notes.csv": [{"series_label": "demo_lean", "run_index": 0, "host_state": "fresh_host"}],
    "gpu_labels.csv": [{"gpu_label": GPU, "tier": "demo tier", "gpu_model": GPU, "price_per_hr_usd": 1}],
}


def append(folder: Path) -> None:
    for name, rows in ROWS.items():
        with (folder / name).open("r+", newline="") as file:
            header, *_ = csv.reader(file)
            csv.DictWriter(file, header, lineterminator="\n").writerows(rows)
