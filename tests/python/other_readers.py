"""Reads every table with DuckDB, Polars and deltalake, whole and with a filter, and compares with `benchlake sql`."""

import json
from pathlib import Path

import polars as pl
import pyarrow.compute as pc
from deltalake import DeltaTable

from lake import assert_same, offline_duckdb, our_rows, output_of


def rows_of(table):
    return [list(row.values()) for row in table.to_pylist()]


def check_filter(name, path, column, connection):
    """The greatest value is the one that wrong statistics would hide."""
    top = pl.scan_delta(path).select(pl.col(column).max()).collect().item()
    query = f"SELECT * FROM {name} WHERE {column} = (SELECT max({column}) FROM {name})"
    ours = our_rows(query)
    assert ours, query
    assert_same(ours, connection.execute(f"SELECT * FROM {name} WHERE {column} = ?", [top]).fetchall())
    assert_same(ours, pl.scan_delta(path).filter(pl.col(column) == top).collect().rows())
    assert_same(ours, rows_of(DeltaTable(path).to_pyarrow_dataset().to_table(filter=pc.field(column) == top)))


def check(listed, connection):
    name = listed["name"]
    path = str(next(Path("data/lakehouse").glob(f"*/{name}")).resolve())
    connection.execute(f"CREATE VIEW {name} AS FROM delta_scan('{path}')")
    table = DeltaTable(path)
    protocol = table.protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version, table.version()) == (1, 2, listed["version"])
    ours = our_rows(f"SELECT * FROM {name}") if listed["rows"] else []
    assert len(ours) == listed["rows"]
    assert_same(ours, connection.execute(f"SELECT * FROM {name}").fetchall())
    assert_same(ours, pl.read_delta(path).rows())
    assert_same(ours, rows_of(table.to_pyarrow_dataset().to_table()))
    if ours and name in ("bronze_pulse_coldstart_requests", "gold_coldstart_events"):
        for column in ("ingested_at" if name.startswith("bronze") else "request_ts_utc", "delay_ms", "source_file"):
            check_filter(name, path, column, connection)


def main():
    connection = offline_duckdb()
    tables = json.loads(output_of("tables", "--json"))["tables"]
    assert any(listed["rows"] for listed in tables)
    for listed in tables:
        try:
            check(listed, connection)
        except AssertionError as error:
            raise AssertionError(f"{listed['name']}: {error}") from error


main()
