"""Writes a made-up study: results of `vllm bench serve`, for configurations at ten loads, three times each."""

import itertools
import json
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

RATES = [1, 2, 4, 6, 8, 12, 16, 24, 32, 48]
REPEATS = 3
REQUESTS = 500
TOKENS_IN, TOKENS_OUT = 1024, 256


def result(model: str, rate: int, capacity: float, ended: datetime, rng: random.Random) -> dict[str, object]:
    served = min(rate, capacity) * rng.uniform(0.97, 1.0)
    pressure = 1 + (rate / capacity) ** 3
    duration = REQUESTS / served
    ttft, tpot = 60 * pressure * rng.uniform(0.95, 1.05), 12 * min(pressure, 4) * rng.uniform(0.97, 1.03)
    figures: dict[str, object] = {
        "date": ended.strftime("%Y%m%d-%H%M%S"),
        "backend": "vllm",
        "model_id": model,
        "tokenizer_id": model,
        "num_prompts": REQUESTS,
        "request_rate": float(rate),
        "burstiness": 1.0,
        "max_concurrency": None,
        "duration": duration,
        "completed": REQUESTS,
        "failed": 0,
        "total_input_tokens": REQUESTS * TOKENS_IN,
        "total_output_tokens": REQUESTS * TOKENS_OUT,
        "request_throughput": served,
        "output_throughput": served * TOKENS_OUT,
        "total_token_throughput": served * (TOKENS_IN + TOKENS_OUT),
    }
    for name, mean in {"ttft": ttft, "tpot": tpot, "itl": tpot, "e2el": ttft + tpot * (TOKENS_OUT - 1)}.items():
        for statistic, factor in {"mean": 1.0, "median": 0.9, "std": 0.3, "p90": 1.4, "p99": 2.0}.items():
            figures[f"{statistic}_{name}_ms"] = mean * factor
    return figures


def results(rng: random.Random) -> Iterator[tuple[str, dict[str, object]]]:
    """Each with its path. Every model is served in twelve ways."""
    ended = datetime(2026, 1, 5)
    for number in itertools.count(1):
        for gpu, tp, precision in itertools.product(["a100", "h100"], [1, 2, 4], ["bf16", "fp8"]):
            capacity = rng.uniform(4, 9) * tp
            for rate, repeat in itertools.product(RATES, range(1, REPEATS + 1)):
                ended += timedelta(minutes=10)
                path = f"model{number}/{gpu}_tp{tp}_{precision}/rate{rate}_rep{repeat}.json"
                yield path, result(f"acme/model{number}", rate, capacity, ended, rng)


def write(out: Path, runs: range) -> None:
    """The same numbers always give the same files, so a study can be added to."""
    for name, figures in itertools.islice(results(random.Random(1)), runs.start, runs.stop):
        path = out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures))
