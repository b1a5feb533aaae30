"""Three scrapes of an imaginary vLLM server and three snapshots of an imaginary gateway, a minute apart."""

import json
from pathlib import Path

LABELS = 'engine="0",model_name="demo/chat-8b"'
STARTED_S = 1_772_445_000
MINUTES = ("100000", "100100", "100200")
# Name, seconds or tokens of one typical observation, and observations per request.
HISTOGRAMS = (
    ("time_to_first_token_seconds", 0.2, 1),
    ("inter_token_latency_seconds", 0.02, 127),
    ("e2e_request_latency_seconds", 2.74, 1),
    ("request_queue_time_seconds", 0.04, 1),
    ("request_prefill_time_seconds", 0.15, 1),
    ("request_prompt_tokens", 800, 1),
)


def histogram(name: str, typical: float, count: int) -> list[str]:
    buckets = {f"{typical / 2:g}": count // 10, f"{typical * 1.25:g}": count * 8 // 10, f"{typical * 4:g}": count}
    return [
        f"# TYPE vllm:{name} histogram",
        *(f'vllm:{name}_bucket{{{LABELS},le="{le}"}} {seen}' for le, seen in {**buckets, "+Inf": count}.items()),
        f"vllm:{name}_count{{{LABELS}}} {count}",
        f"vllm:{name}_sum{{{LABELS}}} {round(typical * count, 3)}",
    ]


def scrape(requests: int, running: int, kv_cache_usage: float) -> str:
    series = (
        ("num_requests_running", "gauge", running),
        ("num_requests_waiting", "gauge", running // 8),
        ("kv_cache_usage_perc", "gauge", kv_cache_usage),
        ("prompt_tokens_total", "counter", requests * 800),
        ("generation_tokens_total", "counter", requests * 128),
        ("prefix_cache_queries_total", "counter", requests * 800),
        ("prefix_cache_hits_total", "counter", requests * 256),
        ("num_preemptions_total", "counter", 0),
        ("request_success_total", "counter", requests),
    )
    lines = [f"process_start_time_seconds {STARTED_S}"]
    for name, kind, value in series:
        lines += [f"# TYPE vllm:{name} {kind}", f"vllm:{name}{{{LABELS}}} {value}"]
    for name, typical, per_request in HISTOGRAMS:
        lines += histogram(name, typical, requests * per_request)
    return "\n".join(lines) + "\n"


def snapshot(step: int) -> str:
    machines = int(step > 1)
    lane = {"name": "image", "enabled": True, "hardware": "demo-gpu", "instances": machines, "ready": machines}
    costs = {"price_usd_hr": 0.6, "spend_rate_usd_hr": 0.6 * machines, "spend_usd": 0.0, "scale_ups": machines}
    status = {
        "vram_free_gib": 10.0 - step,
        "vram_total_gib": 24.0,
        "vram_available": True,
        "gpu": {"device": "Demo GPU", "degraded": False},
        "llm": {"ready": True, "model": "demo/chat-8b"},
        "upstreams": {"llm": False, "image": True},
        "permits": {"llm": 1, "image": 4},
        "proxy_pool": {"image": {"idle": 1, "opened": 2 * step, "reused": 18 * step, "failures": 0}},
        "admission": {
            "slots": 16,
            "used_slots": 3 * step,
            "active": step,
            "waiting": {"paid": 0, "free": step - 1},
            "served": {"paid": 30 * step, "free": 90 * step},
            "timed_out": {"paid": 0, "free": 0},
            "queue_ms_max": {"paid": 12.0, "free": 250.0 * step},
        },
        "speculation": {"rounds": 500 * step, "drafted": 1000 * step, "accepted": 450 * step},
        "batching": {"steps": 600 * step, "rows": 1500 * step, "kv_preemptions": 0},
        "capacity": {"lanes": [lane | costs]},
    }
    return json.dumps(status, separators=(",", ":")) + "\n"


def write(out: Path) -> None:
    folder = out / "server"
    folder.mkdir(parents=True, exist_ok=True)
    scrapes = (scrape(10, 0, 0.0), scrape(190, 8, 0.31), scrape(550, 16, 0.64))
    for step, (minute, text) in enumerate(zip(MINUTES, scrapes, strict=True), start=1):
        (folder / f"metrics_20260302T{minute}Z.prom").write_text(text, encoding="utf-8")
        (folder / f"status_20260302T{minute}Z.json").write_text(snapshot(step), encoding="utf-8")
