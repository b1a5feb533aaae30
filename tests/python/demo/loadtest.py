"""Synthetic load tests: a small result of each harness, from a toy model of a server."""

import json
import math
import random
import statistics
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

Json = dict[str, object]

START = datetime(2026, 3, 2, 9, tzinfo=timezone.utc).timestamp()
AIPERF_START = START + 600
PROMPT_TOKENS, OUTPUT_TOKENS = 512, 128


@dataclass(frozen=True)
class Request:
    sent_s: float
    ttft_s: float
    tpot_s: float
    output_tokens: int

    @property
    def e2e_s(self) -> float:
        return self.ttft_s + self.tpot_s * (self.output_tokens - 1)


@dataclass(frozen=True)
class Run:
    requests: list[Request]

    @property
    def count(self) -> int:
        return len(self.requests)

    @property
    def duration_s(self) -> float:
        return round(max(request.sent_s + request.e2e_s for request in self.requests), 3)

    @property
    def output_tokens(self) -> int:
        return sum(request.output_tokens for request in self.requests)

    def per_second(self, amount: float) -> float:
        return round(amount / self.duration_s, 4)

    def spread(self, metric: str, scale: float, names: str = "mean p50 p90 p99") -> Json:
        """The mean, median, p90 and p99 of a metric, under a harness's own names for them."""
        values = [getattr(request, f"{metric}_s") * scale for request in self.requests]
        cuts = statistics.quantiles(values, n=100, method="inclusive")
        figures = [statistics.fmean(values), cuts[49], cuts[89], cuts[98]]
        return {name: round(figure, 6) for name, figure in zip(names.split(), figures, strict=True)}


def simulate(name: str, rate: float, limit: float, count: int, output_tokens: int = OUTPUT_TOKENS) -> Run:
    """Latency climbs as the rate nears the server's limit; past it a queue builds."""
    rng = random.Random(f"{name} {rate}")
    busy = min(rate / limit, 0.95)
    requests = []
    for index in range(count):
        queued_s = max(0, index / limit - index / rate)
        ttft_s = queued_s + 0.05 / math.sqrt(1 - busy) * (0.7 + 1.5 * rng.random() ** 3)
        tpot_s = (0.008 + 0.012 * busy) * (0.95 + 0.1 * rng.random())
        requests.append(Request(round(index / rate, 3), round(ttft_s, 4), round(tpot_s, 5), output_tokens))
    return Run(requests)


def stamp(seconds: float, layout: str) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime(layout)


def runpod_run(rate: float, count: int, output_tokens: int = OUTPUT_TOKENS, failed: int = 0) -> Json:
    run = simulate("runpod", rate, 10, count, output_tokens)
    summary = {
        "num_requests": count + failed,
        "completed": count,
        "failed": failed,
        "duration_s": run.duration_s,
        "requests_per_s": run.per_second(count),
        "throughput_tok_s": run.per_second(run.output_tokens),
        "total_throughput_tok_s": run.per_second(run.output_tokens + count * PROMPT_TOKENS),
        "prompt_tokens": count * PROMPT_TOKENS,
        "output_tokens": run.output_tokens,
        **{f"{metric}_ms": run.spread(metric, 1000) for metric in ("ttft", "tpot", "e2e")},
    }
    records = [
        {
            "request_id": f"req-{index:05}",
            "arrival_s": request.sent_s,
            "first_token_s": round(request.sent_s + request.ttft_s, 6),
            "finish_s": round(request.sent_s + request.e2e_s, 6),
            "prompt_tokens": PROMPT_TOKENS,
            "output_tokens": request.output_tokens,
            "success": True,
            "error": None,
        }
        for index, request in enumerate(run.requests if count < 20 else [])
    ]
    trace = {"n": count + failed, "prompt_mean": PROMPT_TOKENS, "output_mean": OUTPUT_TOKENS}
    return {"request_rate": rate, "wall_s": run.duration_s, "trace": trace, "summary": summary, "records": records}


def runpod_sweep() -> Json:
    """Its last run is cut short and sheds load, for the findings."""
    return {
        "kind": "sweep",
        "system": "demo-serverless",
        "model": "demo/small",
        "base_url": "https://demo.example/v2/demoendpoint/openai/v1",
        "args": {"max_concurrency": None, "ignore_eos": True},
        "runs": [runpod_run(1, 15), runpod_run(4, 240), runpod_run(8, 480), runpod_run(16, 800, 70, 160)],
    }


def vllm_fields(run: Run, rate: float, e2e_name: str) -> Json:
    fields: Json = {
        "request_rate": rate,
        "max_concurrency": None,
        "duration": run.duration_s,
        "completed": run.count,
        "total_input_tokens": run.count * PROMPT_TOKENS,
        "total_output_tokens": run.output_tokens,
        "request_throughput": run.per_second(run.count),
        "output_throughput": run.per_second(run.output_tokens),
    }
    for metric, name in (("ttft", "ttft"), ("tpot", "tpot"), ("e2e", e2e_name)):
        fields |= {f"{key}_{name}_ms": value for key, value in run.spread(metric, 1000, "mean median p90 p99").items()}
    return fields


def vllm_runs() -> list[Json]:
    """Two GPUs, each before and after a commit that makes the server a little faster."""
    runs: list[Json] = []
    for day, commit, gain in ((0, "a1b2c3d", 1.0), (7, "e4f5a6b", 1.1)):
        for gpu, price, limit in (("demo-24GB", "0.70", 9), ("demo-80GB", "2.70", 26)):
            for rate in (4, 8, 16, 32):
                run = simulate(gpu + commit, rate, limit * gain, rate * 60)
                ended = START + day * 86400 + len(runs) * 600
                head = {"date": stamp(ended, "%Y%m%d-%H%M%S"), "model_id": "demo/small", "num_prompts": run.count}
                metadata = {"engine": "vllm", "gpu_model": gpu, "price_per_hr_usd": price, "commit": commit}
                runs.append({**head, **metadata, **vllm_fields(run, rate, "e2el")})
    return runs


def sglang_run(rate: int) -> Json:
    run = simulate("sglang", rate, 28, rate * 60)
    return {
        "backend": "sglang",
        "server_info": {"model_path": "demo/small", "version": "0.5.9", "tp_size": 1},
        "total_output_tokens_retokenized": run.output_tokens,
        **vllm_fields(run, rate, "e2e_latency"),
    }


def guidellm_report() -> Json:
    run = simulate("guidellm", 2, 6, 120)

    def statistic(metric: str, scale: float) -> Json:
        spread = run.spread(metric, scale, "mean median p90 p99")
        return {"successful": {"percentiles": {key: spread.pop(key) for key in ("p90", "p99")}, **spread}}

    benchmark = {
        "type_": "generative_benchmark",
        "config": {"backend": {"model": "demo/medium"}, "strategy": {"type_": "constant", "rate": 2}},
        "start_time": START,
        "end_time": START + run.duration_s,
        "duration": run.duration_s,
        "metrics": {
            "request_totals": {"successful": run.count, "errored": 0, "incomplete": 0, "total": run.count},
            "time_to_first_token_ms": statistic("ttft", 1000),
            "inter_token_latency_ms": statistic("tpot", 1000),
            "request_latency": statistic("e2e", 1),
            "prompt_token_count": {"successful": {"total_sum": run.count * PROMPT_TOKENS}},
            "output_token_count": {"successful": {"total_sum": run.output_tokens}},
        },
    }
    return {"metadata": {"version": 1}, "benchmarks": [benchmark]}


def genai_perf_summary(rate: int) -> Json:
    run = simulate("aiperf", rate, 6, rate * 60)
    names = {"ttft": "time_to_first_token", "tpot": "inter_token_latency", "e2e": "request_latency"}
    return {
        **{name: {"unit": "ms", **run.spread(metric, 1000, "avg p50 p90 p99")} for metric, name in names.items()},
        "request_count": {"unit": "requests", "avg": run.count},
        "request_throughput": {"unit": "requests/sec", "avg": run.per_second(run.count)},
        "input_sequence_length": {"unit": "tokens", "avg": PROMPT_TOKENS},
        "output_sequence_length": {"unit": "tokens", "avg": OUTPUT_TOKENS},
        "input_config": {"model": ["demo/medium"], "request_rate": rate},
    }


def aiperf_summary() -> Json:
    gpu = {"gpu_index": 0, "gpu_name": "demo-24GB", "metrics": {"gpu_power_usage": {"unit": "W", "avg": 250}}}
    return {
        **genai_perf_summary(4),
        "min_request_timestamp": {"unit": "ns", "avg": AIPERF_START * 1e9},
        "input_config": {"endpoint": {"model_names": ["demo/medium"]}, "loadgen": {"request_rate": 4}},
        "was_cancelled": False,
        "error_summary": [],
        "telemetry_data": {"endpoints": {"demo": {"gpus": {"gpu_0": gpu}}}},
    }


def llmperf_files() -> tuple[Json, list[Json]]:
    run = simulate("llmperf", 0.7, 3, 10)
    summary: Json = {
        "version": "2023-08-31",
        "model": "demo/large",
        "num_concurrent_requests": 1,
        "timestamp": START + 1200,
        "results_num_completed_requests": run.count,
        "results_number_errors": 0,
        "results_num_completed_requests_per_min": run.per_second(60 * run.count),
        "results_number_input_tokens_mean": PROMPT_TOKENS,
        "results_number_output_tokens_mean": OUTPUT_TOKENS,
    }
    for metric, name in (("ttft", "ttft_s"), ("e2e", "end_to_end_latency_s")):
        spread = run.spread(metric, 1, "mean quantiles_p50 quantiles_p90 quantiles_p99")
        summary |= {f"results_{name}_{key}": value for key, value in spread.items()}
    rows: list[Json] = [
        {
            "error_code": None,
            "ttft_s": request.ttft_s,
            "end_to_end_latency_s": round(request.e2e_s, 6),
            "number_input_tokens": PROMPT_TOKENS,
            "number_output_tokens": request.output_tokens,
        }
        for request in run.requests
    ]
    return summary, rows


def inference_perf_stage() -> Json:
    run = simulate("inference-perf", 2, 3, 120)
    names = {"ttft": "time_to_first_token", "tpot": "time_per_output_token", "e2e": "request_latency"}
    successes = {
        "count": run.count,
        "latency": {name: run.spread(metric, 1, "mean median p90 p99") for metric, name in names.items()},
        "throughput": {"requests_per_sec": run.per_second(run.count)},
        "prompt_len": {"mean": PROMPT_TOKENS},
        "output_len": {"mean": OUTPUT_TOKENS},
    }
    return {"load_summary": {"count": run.count, "requested_rate": 2}, "successes": successes, "failures": {"count": 0}}


def pulse_throughput() -> str:
    header = "ts_utc,endpoint_id,gpu,model,label,n,concurrency,req,wall_ms,status,prompt_tokens,completion_tokens\n"
    run = simulate("pulse", 1, 10, 17)
    return header + "".join(
        f"{stamp(START + request.sent_s + request.e2e_s, '%Y-%m-%dT%H:%M:%S+00:00')},demoendpoint,demo-24GB,demo/tiny,"
        f"baseline,16,2,{index},{request.e2e_s * 1000:.0f},COMPLETED,{PROMPT_TOKENS},{request.output_tokens}\n"
        for index, request in enumerate(run.requests, start=-1)
    )


def own_table() -> str:
    """Its rows report two of SGLang's runs again."""
    columns = ("request_rate", "request_throughput", "output_throughput", "p99_ttft_ms")
    rows = [columns, *([str(sglang_run(rate)[column]) for column in columns] for rate in (8, 16))]
    return "".join(",".join(row) + "\n" for row in rows)


def write(out: Path) -> None:
    llmperf_summary, llmperf_rows = llmperf_files()
    startup = {
        "cold_startup_times": [61.2, 58.9, 60.4],
        "cold_compilation_times": [31.0, 29.8, 30.5],
        "warm_startup_times": [24.1, 23.7, 24.6],
        "warm_compilation_times": [3.2, 3.1, 3.3],
    }
    values: dict[str, list[object]] = {
        "runpod_sweep.json": [runpod_sweep()],
        "vllm_serve.jsonl": list(vllm_runs()),
        "vllm_startup.json": [startup],
        "sglang.jsonl": [sglang_run(rate) for rate in (8, 16, 32)],
        "guidellm.json": [guidellm_report()],
        "aiperf.json": [aiperf_summary()],
        "genai_perf.json": [genai_perf_summary(1)],
        "llmperf_summary.json": [llmperf_summary],
        "llmperf_individual_responses.json": [llmperf_rows],
        "inference-perf/stage_0_lifecycle_metrics.json": [inference_perf_stage()],
    }
    files = {name: "".join(json.dumps(value) + "\n" for value in lines) for name, lines in values.items()}
    files["inference-perf/config.yaml"] = (
        "load:\n  stages:\n  - rate: 2\nserver:\n  type: vllm\n  model_name: demo/large\n"
    )
    files["pulse_throughput.csv"] = pulse_throughput()
    files["summary.csv"] = own_table()
    for name, text in files.items():
        path = out / "load-tests" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
