"""Checks every link of the manual and runs every command that it shows. The current folder is the built sample.

A command must exit 0, unless its comment says `# exits N`. In a `console` block, the lines under a command must be
printed in that order; `…` stands for lines, or for the end of a line, that were left out.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import dropwhile
from pathlib import Path

from manual_files import write_home, write_results
from manual_pages import REPOSITORY, Command, Page, broken_links, pages

SAMPLE = Path.cwd()
BINARY = Path(os.environ["BENCHLAKE"])
# These pages get a copy of the sample. The others start in a folder that has only some made-up results.
ON_THE_SAMPLE = {
    "README.md",
    "data/README.md",
    "docs/ci.md",
    "docs/dashboard.md",
    "docs/explain.md",
    "docs/plan.md",
    "docs/querying.md",
    "docs/reference/sql.md",
    "docs/scale-to-zero.md",
}
NEEDS_MORE_THAN_FILES = re.compile(r"benchlake scrape|s3://|--spark|--open")
OTHER_PROGRAMS = {"nvidia-smi", "python3", "tools/install-live.sh"}


class Shell:
    def __init__(self, folder: Path, home: Path) -> None:
        self.folder = folder
        self.environment = {
            "PATH": os.pathsep.join([str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(home),
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            arguments, cwd=self.folder, env=self.environment, input="", capture_output=True, encoding="utf-8"
        )

    def parse(self, command: str) -> subprocess.CompletedProcess[str]:
        """With `--help` last, the binary checks our arguments and then does nothing."""
        ours = re.split(r" (?:--|>>?|\|) ", command)[0]
        return self.run(*shlex.split(ours), "--help")


def first_line_not_printed(shown: list[str], output: str) -> str | None:
    printed = iter(line.rstrip() for line in output.splitlines())
    for line in filter(None, shown):
        start = line.removesuffix("…").rstrip()
        if start and not any(found.startswith(start) if line.endswith("…") else found == line for found in printed):
            return line
    return None


def fault_of(command: Command, shell: Shell) -> str | None:
    program, *arguments = dropwhile(lambda word: "=" in word, shlex.split(command.text))
    if program in OTHER_PROGRAMS:
        return None
    if program == "make":
        ran = shell.run("make", "--dry-run", "-C", str(REPOSITORY), *arguments)
    elif program != "benchlake":
        return f"{program} is not a program that this test knows"
    elif command.is_mention or NEEDS_MORE_THAN_FILES.search(command.text):
        ran = shell.parse(command.text)
    else:
        ran = shell.run("sh", "-c", command.text)
    if ran.returncode != command.exit_status:
        return f"exits {ran.returncode}\n{ran.stderr}"
    if line := first_line_not_printed(command.output, ran.stdout):
        return f"does not print\n{line}\nbut\n{ran.stdout}"
    return None


def faults_of_examples(page: Page, scratch: Path) -> Iterator[str]:
    shell = Shell(scratch / "projects" / page.name, scratch / "home")
    if page.name in ON_THE_SAMPLE:
        shutil.copytree(SAMPLE, shell.folder)
    else:
        write_results(shell.folder)
    queries = [Command(f"benchlake sql -- {shlex.quote(query)}") for query in page.blocks("sql")]
    for command in [*page.commands(), *queries]:
        if fault := fault_of(command, shell):
            yield f"`{command.text}` {fault}"
    for settings in page.blocks("toml"):
        (shell.folder / "benchlake.toml").write_text(settings)
        if fault := fault_of(Command("benchlake status"), shell):
            yield f"with the settings\n{settings}`benchlake status` {fault}"


def check_that_faults_are_found(shell: Shell) -> None:
    assert fault_of(Command("benchlake scrape localhost:8000 --no-such-flag"), shell)
    assert fault_of(Command("benchlake scrape localhost:8000 --every soon"), shell)
    assert fault_of(Command("benchlake no-such-command", is_mention=True), shell)
    assert fault_of(Command("benchlake --version", output=["something else"]), shell)
    assert fault_of(Command("make no-such-target"), shell)
    assert first_line_not_printed(["b", "a"], "a\nb\n") == "a"
    assert len(list(broken_links(Page("README.md", "[a](docs/none.md) [b](docs/plan.md#none) [c](docs/plan.md)")))) == 2


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        scratch = Path(folder)
        write_home(scratch / "home")
        check_that_faults_are_found(Shell(scratch, scratch / "home"))

        def faults_of(page: Page) -> list[str]:
            return [f"{page.name}: {fault}" for fault in [*broken_links(page), *faults_of_examples(page, scratch)]]

        faults = [fault for found in pool.map(faults_of, pages()) for fault in found]
    if faults:
        sys.exit("\n\n".join(faults))


main()
