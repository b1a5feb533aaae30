"""Runs the examples of docs/querying.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

from lake import assert_same, offline_duckdb, our_rows

PAGE = (Path(__file__).parents[2] / "docs/querying.md").read_text()
# What each example of another tool computes.
EXPECTED = "SELECT engine, max(delay_ms) FROM gold_coldstart_events WHERE NOT is_flashboot_hit GROUP BY engine"


def examples(heading, language):
    section = re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE)
    return re.findall(rf"^```{language}\n(.*?)^```", section[1], re.DOTALL | re.MULTILINE)


def result_of(code):
    names = {}
    exec(code, names)
    return names["slowest"]


def main():
    expected = our_rows(EXPECTED)
    assert expected

    folders = [Path(os.environ["BENCHLAKE"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    path = os.pathsep.join(map(str, folders))
    for commands in examples("benchlake sql", "sh") + examples("DuckDB", "sh"):
        subprocess.run(["sh", "-ec", commands], env=os.environ | {"PATH": path}, check=True, stdout=subprocess.DEVNULL)
    connection = offline_duckdb().execute(Path("lake.sql").read_text())
    [query] = examples("DuckDB", "sql")
    assert_same(expected, connection.execute(query).fetchall())
    [code] = examples("Polars", "python")
    assert_same(expected, result_of(code).rows())
    [code] = examples("Python deltalake", "python")
    assert_same(expected, [[row["engine"], row["delay_ms_max"]] for row in result_of(code).to_pylist()])

    questions = examples("Ten questions", "sql")
    assert len(questions) == 10
    for question in questions:
        ours = our_rows(question)
        assert ours, f"no rows: {question}"
        assert_same(ours, connection.execute(question).fetchall(), is_ordered=True)


main()
