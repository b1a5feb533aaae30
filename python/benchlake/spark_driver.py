"""Hands benchlake's tasks to a Spark cluster, which schedules and retries them.

`benchlake run --spark` starts this; the protocol is private. The first line of output is the number of task slots.
After that, each line of input is a list of tasks, and is answered by a line with their results or an error.
"""

import json
import os
import re
import subprocess
import sys
from functools import partial
from typing import TextIO

from pyspark import SparkConf, SparkContext, SparkFiles

FAILURE = re.compile(r"RuntimeError: (benchlake task .*)")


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


def serve(master: str, binary: str, is_shipped: bool, replies: TextIO) -> None:
    conf = SparkConf().setMaster(master).setIfMissing("spark.app.name", "benchlake")
    with SparkContext(conf=conf) as spark:
        if is_shipped:
            spark.addFile(binary)
        print(json.dumps({"Ok": spark.defaultParallelism}), file=replies, flush=True)
        for line in sys.stdin:
            tasks = json.loads(line)
            results = spark.parallelize(tasks, len(tasks)).map(partial(run_task, binary, is_shipped)).collect()
            print(json.dumps({"Ok": results}), file=replies, flush=True)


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
