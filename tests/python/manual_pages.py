"""The pages of the manual, with their links and the commands that they show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass
class Command:
    text: str
    exit_status: int = 0
    output: list[str] = field(default_factory=list)
    # It is named in a sentence or a workflow, where it may have placeholders or lack arguments.
    is_mention: bool = False

    @staticmethod
    def of(line: str) -> "Command":
        text, _, comment = line.partition(" # ")
        status = re.match(r"exits (\d)", comment)
        return Command(text.strip(), int(status[1]) if status else 0)


@dataclass
class Page:
    name: str
    text: str

    @property
    def prose(self) -> str:
        return BLOCK.sub("", self.text)

    def blocks(self, language: str) -> list[str]:
        return [body for found, body in BLOCK.findall(self.text) if found == language]

    def commands(self) -> Iterator[Command]:
        for language, body in BLOCK.findall(self.text):
            if language == "sh":
                yield from map(Command.of, filter(None, body.splitlines()))
            elif language == "console":
                for example in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                    line, *output = example.splitlines()
                    command = Command.of(line)
                    command.output = output
                    yield command
            elif language == "yaml":
                for text in re.findall(r"^ *(benchlake .*)", body, re.MULTILINE):
                    yield Command(text, is_mention=True)
        # The upgrade steps also name commands of earlier releases.
        if self.name != "CHANGELOG.md":
            for text in dict.fromkeys(re.findall(r"`((?:benchlake|make) [^`]+)`", self.prose)):
                yield Command(text, is_mention=True)


def pages() -> list[Page]:
    paths = [*REPOSITORY.glob("*.md"), REPOSITORY / "data/README.md", *REPOSITORY.glob("docs/**/*.md")]
    return [Page(str(path.relative_to(REPOSITORY)), path.read_text("utf-8")) for path in sorted(paths)]


def anchors(path: Path) -> set[str]:
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Page) -> Iterator[str]:
    here = REPOSITORY / page.name
    for link in re.findall(r"\]\((?!https?://)([^)]+)\)", page.prose):
        file, _, anchor = link.partition("#")
        target = here.parent / file if file else here
        if not target.exists():
            yield f"the link {link} leads to no file"
        elif anchor and anchor not in anchors(target):
            yield f"the link {link} leads to no heading"
