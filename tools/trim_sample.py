"""Cuts what measure_sample.py wrote down to the sample's files: trim_sample.py MEASURED OUT

No figure is changed. data/README.md lists what is left out.
"""

import json
import shutil
import sys
from pathlib import Path

REQUEST_METADATA = ("session_num", "worker_id", "benchmark_phase", "request_start_ns", "request_end_ns")
REQUEST_METRICS = (
    "input_sequence_length",
    "output_sequence_length",
    "time_to_first_token",
    "inter_token_latency",
    "request_latency",
)


def trimmed_request(line: str) -> str:
    request = json.loads(line)
    for part, kept in (("metadata", REQUEST_METADATA), ("metrics", REQUEST_METRICS)):
        request[part] = {name: value for name, value in request[part].items() if name in kept}
    return json.dumps(request, separators=(",", ":")) + "\n"


def main() -> None:
    measured, out = (Path(argument).resolve() for argument in sys.argv[1:])

    def place_of(path: Path) -> Path:
        place = out / path.relative_to(measured)
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    out.mkdir(parents=True)
    for path in [*measured.glob("*/*/server.log"), *measured.glob("*/*/*/server_metrics_export.jsonl")]:
        shutil.copyfile(path, place_of(path))
    for path in measured.glob("*/*/*/profile_export_aiperf.json"):
        # AIPerf records its folder as an absolute path.
        place_of(path).write_text(path.read_text().replace(f"{measured}/", ""))
    for path in measured.glob("*/*/*/profile_export.jsonl"):
        place_of(path).write_text("".join(map(trimmed_request, path.read_text().splitlines())))


if __name__ == "__main__":
    main()
