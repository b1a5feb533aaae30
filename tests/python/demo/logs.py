"""Synthetic engine logs: a Runpod worker, a Docker container that fails and an SGLang pod."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

Lines = list[tuple[datetime, str]]

MODEL = "demo/small-8b"
LAPTOP_OFFSET = timedelta(hours=-4)


class VllmLog:
    """Collects the lines of a vLLM server, each some seconds after the one before."""

    def __init__(self, start: datetime) -> None:
        self.now = start
        self.lines: Lines = []

    def plain(self, after_s: float, text: str) -> None:
        self.now += timedelta(seconds=after_s)
        self.lines.append((self.now, text))

    def engine(self, after_s: float, process: str, text: str, level: str = "INFO") -> None:
        at = self.now + timedelta(seconds=after_s)
        self.plain(after_s, f"({process}) {level} {at:%m-%d %H:%M:%S} [demo.py:1] {text}")

    def wrapper(self, after_s: float, text: str) -> None:
        at = self.now + timedelta(seconds=after_s)
        self.plain(after_s, f"{at:%Y-%m-%d %H:%M:%S},{at.microsecond // 1000:03} INFO root: {text}")

    def launch(self, model: str) -> None:
        self.engine(11, "APIServer pid=40", f"vLLM server version 0.28.0, serving model {model}")
        config = f"model='{model}', tensor_parallel_size=1, seed=0"
        self.engine(18, "EngineCore pid=300", f"Initializing a V1 LLM engine (v0.28.0) with config: {config}")


def worker_boot(start: datetime, download_s: float, compile_s: float, is_cached: bool) -> Lines:
    log, worker, core, api = VllmLog(start), "Worker pid=600", "EngineCore pid=300", "APIServer pid=40"
    log.wrapper(0, f"Starting vLLM: vllm serve --model {MODEL} --tensor-parallel-size 1")
    log.launch(MODEL)
    log.engine(7 + download_s, worker, f"Time spent downloading weights for {MODEL}: {download_s:.6f} seconds")
    log.engine(4.2, worker, "Loading weights took 4.20 seconds")
    log.engine(1.3, worker, f"Model loading took 14.90 GiB memory and {download_s + 5.5:.6f} seconds")
    cached = "Directly load AOT compilation from path /cache/model"
    log.engine(
        compile_s, worker, cached if is_cached else "Compiling a graph for compile range (1, 2048) takes 19.00 s"
    )
    log.engine(0, worker, f"torch.compile took {compile_s:.2f} s in total")
    log.engine(2, worker, "Available KV cache memory: 5.50 GiB")
    log.engine(0, core, "GPU KV cache size: 40,960 tokens, Maximum concurrency for 4,096 tokens per request: 10.00x")
    log.plain(1, "Capturing CUDA graphs (PIECEWISE): 100%|##########| 51/51 [00:05<00:00, 10.20it/s]")
    log.plain(5, "Capturing CUDA graphs (FULL): 100%|##########| 35/35 [00:03<00:00, 11.67it/s]")
    log.engine(3, worker, "Graph capturing finished in 9 secs, took 0.50 GiB")
    log.engine(0, worker, "Free memory on device (23.10/23.50 GiB) on startup.")
    total = f"{compile_s + 13:.2f} s (compilation: {compile_s:.2f} s)"
    log.engine(2, core, f"init engine (profile, create kv cache, warmup model) took {total}")
    log.engine(3, api, "Starting vLLM server on http://127.0.0.1:8000")
    log.plain(0.3, f"({api}) INFO:     Application startup complete.")
    log.wrapper(0.6, "vLLM is healthy")
    log.plain(1.7, "--- Starting Serverless Worker |  Version 1.12.0 ---")
    log.plain(2.1, "Jobs in queue: 1")
    log.plain(1.2, "Finished.")
    load = "Running: 0 reqs, Waiting: 0 reqs, GPU KV cache usage: 0.4%, Prefix cache hit rate: 0.0%"
    log.engine(
        6, api, f"Engine 000: Avg prompt throughput: 14.0 tokens/s, Avg generation throughput: 6.4 tokens/s, {load}"
    )
    log.wrapper(60, "Received signal 15, shutting down vLLM")
    return log.lines


def runpod_export() -> str:
    start = datetime(2026, 6, 3, 14, 0, tzinfo=UTC)
    lines = worker_boot(start, 24.5, 31.4, is_cached=False)
    lines += worker_boot(start + timedelta(minutes=20), 21.0, 1.2, is_cached=True)
    return "".join(
        f"{(at + LAPTOP_OFFSET).replace(tzinfo=None).isoformat(' ', 'milliseconds')} | info | demoworker0001 | {text}\n"
        for at, text in lines
    )


def docker_out_of_memory() -> str:
    log = VllmLog(datetime(2026, 6, 3, 16, 0, tzinfo=UTC))
    log.launch("demo/large-70b")
    log.engine(6, "EngineCore pid=300", "Loading model from scratch...")
    log.engine(3, "EngineCore pid=300", "EngineCore failed to start.", "ERROR")
    log.engine(0, "EngineCore pid=300", "torch.OutOfMemoryError: CUDA out of memory.", "ERROR")
    log.plain(1, "(APIServer pid=40) RuntimeError: Engine core initialization failed.")
    return "".join(f"{at:%Y-%m-%dT%H:%M:%S.%f}000Z {text}\n" for at, text in log.lines)


def sglang_pod() -> str:
    start = datetime(2026, 6, 3, 17, 0, tzinfo=UTC)
    steps = [
        (0, f"server_args=ServerArgs(model_path='{MODEL}', tp_size=1, dp_size=1)"),
        (12, "Load weight begin. avail mem=23.00 GB"),
        (31, "Load weight end. elapsed=18.60 s, type=DemoForCausalLM, avail mem=8.00 GB, mem usage=15.00 GB."),
        (45, "Capture cuda graph end. Time elapsed: 12.40 s. mem usage=0.60 GB."),
        (45, "max_total_num_tokens=36864, chunked_prefill_size=2048, context_len=4096, available_gpu_mem=2.00 GB"),
        (47, "INFO:     Application startup complete."),
        (49, "Prefill batch, #new-seq: 1, #new-token: 7, #cached-token: 0, token usage: 0.00, #running-req: 0"),
        (50, "The server is fired up and ready to roll!"),
        (70, "Decode batch, #running-req: 4, token usage: 0.05, gen throughput (token/s): 212.50, #queue-req: 0"),
    ]
    timed = [(start + timedelta(seconds=seconds), text) for seconds, text in steps]
    return "".join(
        f"[pod/sglang-0/server] {at:%Y-%m-%dT%H:%M:%S}Z [{at:%Y-%m-%d %H:%M:%S}] {text}\n" for at, text in timed
    )


def write(out: Path) -> None:
    folder = out / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "runpod_worker.log").write_text(runpod_export(), newline="\n")
    (folder / "docker_out_of_memory.log").write_text(docker_out_of_memory(), newline="\n")
    (folder / "sglang_pod.log").write_text(sglang_pod(), newline="\n")
