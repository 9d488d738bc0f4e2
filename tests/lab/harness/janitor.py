"""Usage: janitor.py FOLDER. When standard input closes, ends the lab in FOLDER and removes it.

It is a separate process so that even a test that is killed outright leaves nothing behind. QEMU detaches
itself from libvirtd, so a lab's processes are known by what they inherit: a HOME inside its folder.
"""
import contextlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path


def lab_pids(folder: Path) -> list[int]:
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            homes = [entry[5:] for entry in path.read_bytes().split(b"\0") if entry.startswith(b"HOME=")]
            if homes and Path(os.fsdecode(homes[0])).is_relative_to(folder):
                found.append(int(path.parent.name))
    return found


def kill_all(folder: Path) -> None:
    """Kills every process whose HOME is in the folder."""
    while pids := lab_pids(folder):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    sys.stdin.read()
    kill_all(root)
    shutil.rmtree(root)
