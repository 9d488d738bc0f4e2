#!/usr/bin/env python3
"""Usage: expand.py PAGE.scd

Prints a man page's scdoc source with these comments filled in, so that no reference is kept twice:

    ; include FILE              a Markdown page, from its first section on
    ; include FILE HEADING      one section of it
    ; commands                  each of placerctl's commands, from its --help
"""
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from typing import Iterator


def escape(text: str) -> str:
    return re.sub(r"[\\*_]", r"\\\g<0>", text)


def inline(text: str) -> str:
    """Markdown's code and strong text become bold, and a link its words and the page that it leads to."""
    text = re.sub(r"\[([^]]+)\]\(([\w-]+\.md)[^) ]*\)", r"\1 (\2)", text)
    text = re.sub(r"\[([^]]+)\]\([^) ]+\)", r"\1", text).replace("\\|", "|")
    parts = re.split(r"`([^`]+)`|\*\*([^*]+)\*\*", text)
    return "".join(f"*{escape(part)}*" if index % 3 else escape(part) for index, part in enumerate(parts) if part)


def paragraph(text: str, indent: str = "") -> str:
    """A leading backslash keeps scdoc from seeing a list, table or comment."""
    return indent + re.sub(r"^[-.;#\[\]|:`]", r"\\\g<0>", " ".join(text.split())) + "\n"


def literal(lines: list[str]) -> str:
    return "".join("\t" + line.replace("\\", "\\\\") + "\n" for line in ["```", *lines, "```"])


def sentence(title: str, cell: str) -> str:
    if title == "Default" and cell.endswith("required"):
        return f"{cell[0].upper()}{cell[1:]}."
    return f"{cell}." if title in ("", "Meaning") else f"{title}: {cell}."


def table(lines: list[str]) -> Iterator[str]:
    """Each row becomes a tagged paragraph, which fits a terminal as sentences in columns do not."""
    head, _, *rows = ([inline(cell.strip()) for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    for tag, *cells in rows:
        notes = [(title, cell) for title, cell in zip(head[1:], cells) if cell]
        notes.sort(key=lambda note: note[0] != "Meaning")
        text = " ".join(sentence(title, cell.removesuffix(".")) for title, cell in notes)
        yield paragraph(tag) + (paragraph(text, "\t") if text else "")


def prose(text: str) -> Iterator[str]:
    for block in filter(None, re.split(r"\n\n+", text.strip())):
        if block.startswith("### "):
            yield f"## {block[4:].replace('`', '')}\n"
        elif block.startswith("## "):
            yield f"# {block[3:].replace('`', '').upper()}\n"
        elif block.startswith("|"):
            yield from table(block.splitlines())
        elif block.startswith("- "):
            yield "".join(paragraph(inline(item), "- ") for item in re.split(r"(?m)^- ", block)[1:])
        elif block.startswith("    "):
            yield literal([line[4:] for line in block.splitlines()])
        else:
            yield paragraph(inline(block))


def include(path: str, heading: str = "") -> Iterator[str]:
    _, *sections = re.split(r"(?m)^(?=## )", Path(path).read_text("utf-8"))
    if heading:
        first = f"## {heading}\n"
        sections = [section.removeprefix(first) for section in sections if section.startswith(first)]
    if not sections:
        sys.exit(f"{path} has no section {heading}")
    for index, part in enumerate(re.split(r"(?m)^```.*\n", "".join(sections))):
        yield from [literal(part.splitlines())] if index % 2 else prose(part)


def help_of(*command: str) -> str:
    return subprocess.run(["placerctl", *command, "--help"], check=True, stdout=subprocess.PIPE,
                          encoding="utf-8").stdout


def options_in(text: str) -> list[tuple[str, str, str]]:
    return re.findall(r"(?m)^  (--\S+) ?(\S*)  +(.*)", text)


def describe(command: str, shared: set[str]) -> Iterator[str]:
    text, examples = help_of(command).split("\nExamples:\n")
    text, options = text.split("\nOptions:\n")
    usage, details = text.split("\n\n", 1)
    yield f"## {command}\n"
    for form in re.findall(rf"placerctl {command}(.*)", usage):
        yield paragraph(f"*placerctl {command}*{escape(form)}")
    for block in details.split("\n\n"):
        for indented, lines in groupby(block.splitlines(), lambda line: line.startswith(" ")):
            yield literal(list(lines)) if indented else paragraph(escape(" ".join(lines)))
    for name, value, meaning in options_in(options):
        if name not in shared:
            yield paragraph(f"*{name}* {escape(value)}") + paragraph(escape(meaning), "\t")
    yield "Examples:\n"
    yield literal([line[2:] for line in examples.splitlines()])


def commands() -> Iterator[str]:
    listing, options = help_of().split("\nOptions")
    for command in re.findall(r"(?m)^  ([a-z-]+)  ", listing):
        yield from describe(command, {name for name, _, _ in options_in(options)})


def main(page: str) -> None:
    for line in Path(page).read_text("utf-8").splitlines():
        if line.startswith("; include "):
            line = "\n".join(include(*line.split(maxsplit=3)[2:])).removesuffix("\n")
        elif line == "; commands":
            line = "\n".join(commands()).removesuffix("\n")
        sys.stdout.buffer.write(f"{line}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
