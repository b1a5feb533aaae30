"""One test run each night, of a server that gets slower halfway."""

import json
from pathlib import Path

from .loadtest import START, simulate, stamp, vllm_fields

NIGHTS, RATE = 20, 4


def write(out: Path) -> None:
    lines = []
    for night in range(NIGHTS):
        run = simulate(f"night {night}", RATE, 20 if night < NIGHTS // 2 else 8, RATE * 60)
        about = {"date": stamp(START + night * 86400, "%Y%m%d-%H%M%S"), "model_id": "demo/nightly"}
        lines.append(json.dumps({**about, "num_prompts": run.count, **vllm_fields(run, RATE, "e2el")}) + "\n")
    (out / "load-tests/nightly.jsonl").write_text("".join(lines))
