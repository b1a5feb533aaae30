"""The made-up files that the manual's examples name."""

import datetime as dt
import hashlib
import json
import random
from pathlib import Path

FIRST_NIGHT = dt.datetime(2026, 3, 1, 2)
SLOWDOWN = 1.06
FIRST_SLOW_NIGHT = 19


def write_run(path: Path, noise: random.Random, clients: int, end: dt.datetime, slowdown: float, **more: str) -> None:
    """A result of `vllm bench serve`, with 1.5% of noise."""
    tpot_ms = (9 + clients / 10) * slowdown * noise.lognormvariate(0, 0.015)
    rate = clients / (tpot_ms * 0.256)
    requests = clients * 40
    result = {
        "date": f"{end:%Y%m%d-%H%M%S}",
        "backend": "vllm",
        "model_id": "Qwen/Qwen3-8B",
        "num_prompts": requests,
        "request_rate": "inf",
        "max_concurrency": clients,
        "duration": requests / rate,
        "completed": requests,
        "total_input_tokens": requests * 1024,
        "total_output_tokens": requests * 256,
        "request_throughput": rate,
        "output_throughput": rate * 256,
        "median_ttft_ms": (40 + clients) * noise.lognormvariate(0, 0.015),
        "p99_ttft_ms": (90 + 3 * clients) * noise.lognormvariate(0, 0.015),
        "median_tpot_ms": tpot_ms,
        "p99_tpot_ms": tpot_ms * 1.3,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(result | more))


def write_sweep(folder: Path, noise: random.Random, night: int, **more: str) -> None:
    slowdown = SLOWDOWN if night >= FIRST_SLOW_NIGHT else 1
    for index, clients in enumerate([8, 32, 128]):
        end = FIRST_NIGHT + dt.timedelta(days=night - 1, minutes=5 * index)
        write_run(folder / f"c{clients}.json", noise, clients, end, slowdown, **more)


def write_home(home: Path) -> None:
    """`~/nightly` is the history of docs/changes.md."""
    noise = random.Random(4)
    for night in range(1, 31):
        commit = hashlib.sha1(str(night).encode()).hexdigest()[:7]
        write_sweep(home / f"nightly/2026-03-{night:02}", noise, night, commit=commit)


def write_results(project: Path) -> None:
    noise = random.Random(5)
    for name in ["h100/tp2_c8_rep1", "h100/tp2_c8_rep2", "a100/tp4_c8"]:
        write_run(project / f"results/{name}.json", noise, 8, FIRST_NIGHT, 1)
    (project / "runs.csv").write_text("file,engine\ntp4_c8,vllm\n")
    write_sweep(project / "tonight", noise, 31)
    write_sweep(project / "branch", noise, 32)
