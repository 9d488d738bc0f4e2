"""Usage: janitor.py FOLDER. When standard input closes, ends the lab in FOLDER and removes it.

It is a separate process so that even a test that is killed outright leaves nothing behind. QEMU detaches
itself from libvirtd, so a lab's processes are known by what they inherit: a HOME inside its folder.
"""
import contextlib
import os
import select
import shutil
import signal
import sys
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
    """Kills every process whose HOME is in the folder, and waits until their locks and sockets are released."""
    while pids := lab_pids(folder):
        killed = []
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                killed.append(os.pidfd_open(pid))
                signal.pidfd_send_signal(killed[-1], signal.SIGKILL)
        # A dying process drops out of lab_pids before it has closed its files.
        for pidfd in killed:
            select.select([pidfd], [], [])
            os.close(pidfd)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    sys.stdin.read()
    kill_all(root)
    shutil.rmtree(root)
