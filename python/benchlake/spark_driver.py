"""Hands benchlake's tasks to a Spark cluster, which schedules and retries them.

`benchlake run --spark` starts this; the protocol is private. Each line of input is a list of tasks, or `null` to ask
for the number of task slots, and is answered by a line with the results or an error.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import TextIO

from pyspark import SparkConf, SparkContext, SparkFiles

FAILURE = re.compile(r"RuntimeError: (benchlake task .*)")
LAUNCHER = "benchlake-python"
# Executors that start together register within about this long of each other.
REGISTERING_S = 2


def run_task(binary: str, is_shipped: bool, task: str) -> str:
    program = SparkFiles.get(os.path.basename(binary)) if is_shipped else binary
    done = subprocess.run([program, "task"], input=task, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise RuntimeError(f"benchlake task ended with status {done.returncode}: {' '.join(done.stderr.split())}")
    return done.stdout


def cause(error: Exception) -> str:
    """The task's own words if it had any, without the Java and Python stacks around them."""
    found = FAILURE.search(str(error))
    return found[1] if found else " ".join(str(error).splitlines()[:2])


def write_launcher(folder: str) -> str:
    """Workers fail unless their Python has the driver's minor version, and only an executor knows where it has one."""
    choices = shlex.join([sys.executable, f"python3.{sys.version_info.minor}"])
    launcher = Path(folder, LAUNCHER)
    launcher.write_text(
        "#!/bin/sh\n"
        f'for python in {choices}; do command -v "$python" >/dev/null && exec "$python" "$@"; done\n'
        'exec python3 "$@"\n'
    )
    launcher.chmod(0o755)
    return str(launcher)


def wait_for_executors(spark: SparkContext) -> None:
    """Until they have registered, Spark says that any cluster has two slots. A job waits for the first of them."""
    spark.parallelize([0], 1).count()
    slots = 0
    while slots < spark.defaultParallelism:
        slots = spark.defaultParallelism
        time.sleep(REGISTERING_S)


def serve(master: str, binary: str, is_shipped: bool, replies: TextIO) -> None:
    is_one_process = master.partition("[")[0] == "local"
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable if is_one_process else f"./{LAUNCHER}")
    conf = SparkConf().setMaster(master).setIfMissing("spark.app.name", "benchlake")
    with tempfile.TemporaryDirectory() as folder, SparkContext(conf=conf) as spark:
        if is_shipped:
            spark.addFile(binary)
        if not is_one_process:
            spark.addFile(write_launcher(folder))
            wait_for_executors(spark)
        for tasks in map(json.loads, sys.stdin):
            answer: int | list[str]
            if tasks is None:
                answer = spark.defaultParallelism
            else:
                answer = spark.parallelize(tasks, len(tasks)).map(partial(run_task, binary, is_shipped)).collect()
            print(json.dumps({"Ok": answer}), file=replies, flush=True)


def main() -> None:
    master, binary, where = sys.argv[1:]
    # The JVM inherits standard output, so replies go to a copy of it that nothing else has.
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        try:
            serve(master, binary, where == "ship", replies)
        except Exception as error:
            print(json.dumps({"Err": cause(error)}), file=replies)


if __name__ == "__main__":
    main()
