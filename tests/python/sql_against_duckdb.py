"""Runs sql_cases.sql in benchlake, as queries and as models, and in DuckDB. Prints every disagreement."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from lake import assert_same, benchlake, duckdb_on_the_lake, our_rows

# What a query can do, and a model cannot.
ONLY_IN_A_QUERY = re.compile("a table cannot hold|two columns would be called|read the clock|corr in a model")


def build_as_models(cases):
    """The rows of each case by its number, or None where a model cannot express it."""
    for number, case in enumerate(cases):
        if " -- refused:" not in case:
            Path(f"models/case_{number}.sql").write_text(case)
    errors = dict(re.findall(r"error: models/case_(\d+).sql: (.*)", benchlake("gold").stderr))
    unexpected = {cases[int(number)]: error for number, error in errors.items() if not ONLY_IN_A_QUERY.search(error)}
    assert not unexpected, unexpected
    tables = json.loads(Path("gold/gold.json").read_text())["tables"]
    return lambda number: None if str(number) in errors else tables[f"gold_case_{number}"]["rows"]


def disagreement(case, model_rows, connection):
    query, is_refused, message = case.partition(" -- refused:")
    try:
        if is_refused:
            ran = benchlake("sql", query)
            assert (ran.returncode, ran.stdout) == (3, ""), f"it ran: {ran.stdout}{ran.stderr}"
            assert message.strip() in ran.stderr and "--engine duckdb" in ran.stderr, ran.stderr
            return None
        theirs = connection.cursor().execute("SET TimeZone = 'UTC'").execute(query).fetchall()
        is_ordered = bool(re.search(r"ORDER BY [^()]*$", query))
        assert_same(our_rows(query), theirs, is_ordered)
        if (rows := model_rows()) is not None:
            assert_same([list(row.values()) for row in rows], theirs, is_ordered)
    except (AssertionError, duckdb.Error) as error:
        return f"{query}\n  {error}"
    return None


def main():
    # Polars then splits even these small tables into batches, as it does large ones.
    os.environ["POLARS_IDEAL_MORSEL_SIZE"] = "4"
    lines = Path(__file__).with_name("sql_cases.sql").read_text().splitlines()
    cases = [line for line in lines if line and not line.startswith("--")]
    connection = duckdb_on_the_lake()
    rows_of = build_as_models(cases)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda at: disagreement(cases[at], lambda: rows_of(at), connection), range(len(cases)))
    failures = [failure for failure in results if failure]
    print(*failures, f"{len(cases) - len(failures)} of {len(cases)} cases pass", sep="\n")
    sys.exit(bool(failures))


main()
