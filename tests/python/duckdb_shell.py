"""Types a query into the shell of `benchlake sql --engine duckdb`, on a terminal, over waits that add up to 90 s."""

import os
import pty
import signal


def read_until(terminal: int, wanted: bytes) -> None:
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)


def main() -> None:
    child, terminal = pty.fork()
    if child == 0:
        program = os.environ["BENCHLAKE"]
        os.execve(program, [program, "sql", "--engine", "duckdb"], os.environ | {"TERM": "dumb"})
    # So that a shell that never answers fails the test.
    signal.alarm(120)
    read_until(terminal, b"D ")
    os.kill(child, signal.SIGINT)
    os.write(terminal, b"SELECT sum(delay_ms) FROM gold_coldstart_events;\n")
    read_until(terminal, b"90000")
    os.write(terminal, b"SELEC 1;\n")
    read_until(terminal, b"syntax error")
    os.write(terminal, b".quit\n")
    assert os.waitpid(child, 0)[1] == 0


main()
