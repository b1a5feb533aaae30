"""Measures the sample's study of llama.cpp: measure_sample.py TOOLS OUT

TOOLS is the folder that install-live.sh filled. OUT gets all that the server and AIPerf wrote.
"""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MODEL = "SmolLM2-135M-Instruct"
TOKENIZER = f"HuggingFaceTB/{MODEL}"
QUANTISATIONS = ("Q8_0", "Q4_0", "F16")
SLOTS = 2
CLIENTS = (1, 2, 4)
REPEATS = (1, 2, 3)
REQUESTS = 12
BOOT_LIMIT_S = 60

ENVIRONMENT = os.environ | {
    # The BLAS library would start threads of its own, whatever the server is told.
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "AIPERF_SERVER_METRICS_COLLECTION_INTERVAL": "1",
    "TZ": "UTC",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_ready(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + BOOT_LIMIT_S
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"{url}/health", timeout=1).close()
            return
        except OSError:
            time.sleep(0.2)
    sys.exit(f"llama-server did not become ready: see {log}")


@contextmanager
def serving(tools: Path, out: Path, folder: Path, model: str, port: int) -> Iterator[str]:
    """Gives the server's URL. Without prompt caching, no request gains from an earlier one."""
    arguments = (
        f"--model {model}.gguf --alias {model} --host 127.0.0.1 --port {port} --metrics --no-webui "
        f"--parallel {SLOTS} --ctx-size 2048 --threads 1 --no-cache-prompt --cache-ram 0"
    )
    url, log = f"http://127.0.0.1:{port}", out / folder / "server.log"
    log.parent.mkdir(parents=True)
    with log.open("wb") as output:
        command = [str(tools / "llama/bin/llama-server"), *arguments.split()]
        server = subprocess.Popen(command, cwd=out, env=ENVIRONMENT, stdout=output, stderr=output)
    try:
        wait_until_ready(server, url, log)
        yield url
    finally:
        server.terminate()
        server.wait()


def load_test(tools: Path, out: Path, folder: Path, model: str, url: str, clients: int, seed: int) -> None:
    # Without --no-gpu-telemetry, AIPerf would poll other local ports.
    arguments = (
        f"profile --model {model} --tokenizer {TOKENIZER} --url {url} --endpoint-type chat --streaming "
        f"--concurrency {clients} --request-count {REQUESTS} --random-seed {seed} "
        f"--isl 32 --osl 24 --extra-inputs ignore_eos:true --no-gpu-telemetry --server-metrics-formats jsonl "
        f"--ui none --artifact-dir {folder}/c{clients}"
    )
    command = [str(tools / "aiperf/bin/aiperf"), *arguments.split()]
    subprocess.run(command, cwd=out, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    tools, out = (Path(argument).resolve() for argument in sys.argv[1:])
    out.mkdir(parents=True)
    for quantisation in QUANTISATIONS:
        quantise = [tools / "llama/bin/llama-quantize", tools / "gguf/f16.gguf", f"{MODEL}-{quantisation}.gguf"]
        subprocess.run([*map(str, quantise), quantisation], cwd=out, capture_output=True, check=True)
    port = free_port()
    for turn, repeat in enumerate(REPEATS):
        # Each system goes first once, so that a machine that drifts favours none.
        for quantisation in QUANTISATIONS[turn:] + QUANTISATIONS[:turn]:
            folder, model = Path(quantisation.lower(), f"rep{repeat}"), f"{MODEL}-{quantisation}"
            with serving(tools, out, folder, model, port) as url:
                for clients in CLIENTS:
                    print(f"{time.strftime('%X')} {folder}/c{clients}", flush=True)
                    load_test(tools, out, folder, model, url, clients, seed=repeat)


if __name__ == "__main__":
    main()
