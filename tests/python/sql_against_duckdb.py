"""Runs sql_cases.sql in benchlake and in DuckDB, and prints every disagreement."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
from lake import assert_same, benchlake, duckdb_on_the_lake, our_rows


def disagreement(case, connection):
    query, is_refused, message = case.partition(" -- refused:")
    try:
        if is_refused:
            ran = benchlake("sql", query)
            assert (ran.returncode, ran.stdout) == (3, ""), f"it ran: {ran.stdout}{ran.stderr}"
            assert message.strip() in ran.stderr, ran.stderr
        else:
            theirs = connection.cursor().execute("SET TimeZone = 'UTC'").execute(query).fetchall()
            assert_same(our_rows(query), theirs, is_ordered=bool(re.search(r"ORDER BY [^()]*$", query)))
    except (AssertionError, duckdb.Error) as error:
        return f"{query}\n  {error}"
    return None


def main():
    lines = Path(__file__).with_name("sql_cases.sql").read_text().splitlines()
    cases = [line for line in lines if line and not line.startswith("--")]
    connection = duckdb_on_the_lake()
    with ThreadPoolExecutor(4) as pool:
        failures = [failure for failure in pool.map(lambda case: disagreement(case, connection), cases) if failure]
    print(*failures, f"{len(cases) - len(failures)} of {len(cases)} cases pass", sep="\n")
    sys.exit(bool(failures))


main()
