"""What the scripts here share: benchlake and DuckDB on the project in the current folder, and comparing their rows."""

import datetime as dt
import decimal
import json
import math
import os
import subprocess
from importlib.resources import files

import duckdb


def benchlake(*args):
    return subprocess.run([os.environ["BENCHLAKE"], *args], capture_output=True, text=True, check=False)


def output_of(*args):
    ran = benchlake(*args)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def our_rows(query):
    return [list(row.values()) for row in json.loads(output_of("sql", query, "--format", "json"))]


def offline_duckdb():
    """With the Delta extension from its package, and no downloads."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    extension = files("duckdb_extension_delta") / f"extensions/v{duckdb.__version__}/delta.duckdb_extension"
    connection.load_extension(str(extension))
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def duckdb_on_the_lake():
    return offline_duckdb().execute(output_of("tables", "--duckdb"))


def as_in_our_json(value):
    if isinstance(value, list | tuple):
        return [as_in_our_json(item) for item in value]
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dt.datetime):
        utc = value.astimezone(dt.timezone.utc) if value.tzinfo else value
        digits = "microseconds" if utc.microsecond % 1000 else "milliseconds" if utc.microsecond else "seconds"
        return utc.replace(tzinfo=None).isoformat(timespec=digits) + "Z"
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        seconds = f"{abs(value.total_seconds()):f}".rstrip("0").rstrip(".")
        return f"{'-' if value.days < 0 else ''}PT{seconds}S" if value else "P0D"
    return value


def comparable(value):
    """Numbers to 12 digits, since engines add in different orders."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(f"{value:.12g}") + 0.0
    return value


def assert_same(ours, theirs, is_ordered=False):
    ours, theirs = ([repr(comparable(as_in_our_json(row))) for row in rows] for rows in (ours, theirs))
    if not is_ordered:
        ours, theirs = sorted(ours), sorted(theirs)
    different = [
        f"\n  ours   {one}\n  theirs {other}" for one, other in zip(ours, theirs, strict=False) if one != other
    ]
    assert ours == theirs, f"{len(ours)} rows against {len(theirs)}{''.join(different[:2])}"
