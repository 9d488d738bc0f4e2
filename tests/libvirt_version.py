#!/usr/bin/python3
"""Usage: tests/libvirt_version.py. Fails if a source names anything that is newer than the oldest supported libvirt.

libvirt's headers cannot hide their newer parts, as GLib's can. But its API description gives each name's version.
"""
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Iterator

PROJECT = Path(__file__).resolve().parents[1]
COMMENT = re.compile(r"/\*.*?\*/", re.S)


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")][:2]


def newer_names(oldest: str) -> dict[str, str]:
    """The version in which each was added."""
    path = subprocess.check_output(["pkg-config", "--variable=libvirt_api", "libvirt"], text=True).strip()
    versions = {symbol.attrib["name"]: symbol.attrib["version"] for symbol in ET.parse(path).iterfind("symbols/*")}
    return {name: version for name, version in versions.items() if numbers(version) > numbers(oldest)}


def faults() -> Iterator[str]:
    oldest, = re.findall(r"'libvirt >= ([\d.]+)'", (PROJECT / "Makefile").read_text())
    newer = newer_names(oldest)
    for path in subprocess.check_output(["git", "ls-files", "*.[ch]"], cwd=PROJECT, text=True).splitlines():
        for name in sorted(newer.keys() & re.findall(r"\w+", COMMENT.sub("", (PROJECT / path).read_text()))):
            yield f"{path}: {name} came with libvirt {newer[name]}, and {oldest} is supported"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
