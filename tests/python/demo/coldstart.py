"""Synthetic cold-start series of two engines, and two batches of scored articles."""

import csv
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

Record = dict[str, object]

MODEL = "demo/small-8b"
START = datetime(2026, 6, 3, 14, 0, tzinfo=UTC)
BETWEEN_RUNS = timedelta(minutes=20)
PRICE_PER_M_TOKENS = {"rate_in": 0.5, "rate_out": 2.0}


def request(sent: datetime, delay_ms: int, execution_ms: int, worker: str) -> Record:
    return {
        "status": 200,
        "ok": True,
        "job_status": "COMPLETED",
        "total_s": (delay_ms + execution_ms + 200) / 1000,
        "delay_ms": delay_ms,
        "execution_ms": execution_ms,
        "worker_id": worker,
        "submit_wall": sent.timestamp(),
    }


def run(sent: datetime, delay_ms: int, worker: str, extra: Record) -> Record:
    warm = request(sent + timedelta(milliseconds=delay_ms + 2000), 20 + delay_ms % 7, 450 + delay_ms % 53, worker)
    return {"health_before": None, "cold": request(sent, delay_ms, 1200, worker) | extra, "warm": warm}


def series(label: str, runs: list[Record]) -> str:
    about = {"kind": "serverless_coldstart", "mode": "queue", "endpoint": label.replace("_", ""), "label": label}
    return json.dumps(about | {"note": "synthetic", "max_tokens": 16, "idle_s": 60, "runs": runs}, indent=1) + "\n"


def vllm_series() -> str:
    """Its first two boots are those of the demo's Runpod worker log, which starts 12 s after each request."""
    delays_ms = [130_400, 96_700, 121_900, 640, 142_300, 104_800, 127_500]
    runs = []
    for index, delay_ms in enumerate(delays_ms):
        sent = START + index * BETWEEN_RUNS - timedelta(seconds=12)
        runs.append(run(sent, delay_ms, f"demoworker{index // 2 + 1:04}", {"flashboot_resume": delay_ms < 5000}))
    return series("demo_vllm", runs)


def lean_series() -> str:
    """Its harness times the phases. The first run has to pull the image."""
    runs = []
    for index, pull_s in enumerate([181.5, 6.2, 4.9, 8.4, 5.5, 7.1]):
        phases = {
            "schedule_pull_create": pull_s,
            "container_to_python": 0.3,
            "python_imports": 0.6,
            "to_serve_spawn": 1.4,
            "engine_boot": 12.0 + index / 2,
            "boot_to_healthy": 0.2,
            "healthy_to_sdk": 0.1,
            "sdk_to_first_job": 1.9,
        }
        total_s = round(sum(phases.values()), 3)
        sent = START + timedelta(days=1) + index * BETWEEN_RUNS
        extra: Record = {"phases_s": phases | {"submit_to_first_job": total_s}}
        runs.append(run(sent, round(total_s * 1000), f"demoworker{index + 11:04}", extra))
    return series("demo_lean", runs)


def scored_batch(batch_id: str, model: str, start: datetime, parsed: Sequence[bool]) -> tuple[Record, list[Record]]:
    shared: Record = {"backend": "demo", "model": model, "batch_id": batch_id, "concurrency": 1}
    shared |= {"price_unit": "per_m_tokens", **PRICE_PER_M_TOKENS}
    articles, elapsed_ms, total_usd = [], 0, 0.0
    for index, is_parsed in enumerate(parsed):
        wall_ms, prompt, reply = 900 + 130 * index, 420 + 15 * index, 26 if is_parsed else 120
        usd = (prompt * PRICE_PER_M_TOKENS["rate_in"] + reply * PRICE_PER_M_TOKENS["rate_out"]) / 1e6
        elapsed_ms, total_usd = elapsed_ms + wall_ms, total_usd + usd
        ended = (start + timedelta(milliseconds=elapsed_ms)).isoformat(timespec="seconds")
        measured: Record = {"wall_ms": wall_ms, "prompt_tokens": prompt, "completion_tokens": reply}
        answer: Record = {"score": index % 5 + 1 if is_parsed else None, "parse_ok": int(is_parsed)}
        articles.append({"ts_utc": ended, **shared, "article_id": index, **measured, **answer})
    counts = {"n": len(parsed), "ok": len(parsed), "parse_ok": sum(parsed), "wall_ms": elapsed_ms}
    return {"ts_utc": articles[-1]["ts_utc"], **shared, **counts, "est_cost_usd": round(total_usd, 6)}, articles


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write(out: Path) -> None:
    for folder in ("coldstart", "scoring"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / "coldstart/vllm.json").write_text(vllm_series(), newline="\n")
    (out / "coldstart/lean.json").write_text(lean_series(), newline="\n")
    small, small_articles = scored_batch("demo0001", MODEL, START, [True] * 6)
    large, large_articles = scored_batch("demo0002", "demo/large-70b", START + BETWEEN_RUNS, [True, True, False] * 2)
    write_csv(out / "scoring/quality_batches.csv", [small, large])
    write_csv(out / "scoring/quality.csv", small_articles + large_articles)
