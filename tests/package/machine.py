"""Booted Debian containers, whose changes are thrown away. Each has a network of its own, joined only to its peer's."""
import os
import shlex
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Iterator

from harness import wait_for

ROOT = Path(os.environ["PACKAGE_ROOT"])
BUILD = Path(os.environ["BUILD"]).resolve()
TIMEOUT_S = 180.0

ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root",
               "LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}


def own_cgroups() -> Iterator[Path]:
    """This process's cgroup in each hierarchy by which systemd tracks its services."""
    places = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    for _, point, kind, options, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
        if kind == "cgroup2" or "name=systemd" in options:
            yield Path(point + places["" if kind == "cgroup2" else "name=systemd"])


def remove_cgroup(path: Path) -> None:
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)


class Machine:
    """A booted container with $BUILD at /build, and `shared` at /srv/images. `cleanup` stops it."""

    def __init__(self, name: str, shared: Path, cleanup: ExitStack) -> None:
        self.name = name
        # Two systemds in one cgroup would each take the other's services for its own.
        label = f"placerd-test-{uuid.uuid4()}"
        cgroups = [parent / label for parent in own_cgroups()]
        for cgroup in cgroups:
            cgroup.mkdir()
            cleanup.callback(remove_cgroup, cgroup)

        def enter_cgroups() -> None:
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        console = cleanup.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        nspawn = subprocess.Popen(
            ["setpriv", "--pdeathsig=TERM", "systemd-nspawn", "--quiet", "--boot", f"--directory={ROOT}",
             "--volatile=overlay", "--private-network", "--register=no", "--keep-unit", "--link-journal=no",
             "--console=passive", "--kill-signal=SIGKILL", f"--machine={label}",
             f"--bind-ro={BUILD}:/build", f"--bind={shared}:/srv/images"],
            stdin=subprocess.DEVNULL, stdout=console, stderr=console, preexec_fn=enter_cgroups)
        cleanup.callback(nspawn.wait)
        cleanup.callback(nspawn.terminate)

        def find_init() -> str | None:
            if nspawn.poll() is not None:
                console.seek(0)
                raise AssertionError(f"systemd-nspawn ended with status {nspawn.returncode}:\n{console.read()}")
            children = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children").read_text().split()
            return next((pid for pid in children if os.path.exists(f"/proc/{pid}/root/run/systemd/private")
                         and not os.path.samefile(f"/proc/{pid}/root/run", "/run")), None)

        self._init = wait_for(find_init, f"{name} to boot", TIMEOUT_S)
        self.run("systemctl is-system-running --wait", status=None)
        self.run(f"hostname {name}")

    def run(self, script: str, user: str = "root", status: int | None = 0, stdin: str = "") -> str:
        """Returns a shell script's output and errors. Fails unless it exits with `status`; None accepts any."""
        shell = ["bash", "-ec", script] if user == "root" else ["runuser", "-l", user, "-c", f"set -e; {script}"]
        done = subprocess.run(["nsenter", "--all", f"--target={self._init}", *shell], env=ENVIRONMENT, input=stdin,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT_S)
        assert status in (None, done.returncode), f"{self.name}: {script}: status {done.returncode}:\n{done.stdout}"
        return done.stdout.strip()

    def write(self, path: str, text: str) -> None:
        self.run(f"install -D -m 644 /dev/stdin {shlex.quote(path)}", stdin=text)

    def append(self, path: str, text: str) -> None:
        self.run(f"cat >>{shlex.quote(path)}", stdin=text)

    def connect(self, peer: "Machine") -> None:
        """Links this machine to `peer` with a veth pair, and adds both to /etc/hosts."""
        subprocess.run(["nsenter", "--net", f"--target={self._init}", "ip", "link", "add", "eth0", "type", "veth",
                        "peer", "name", "eth0", "netns", peer._init], check=True)
        for number, machine in enumerate((self, peer), 1):
            machine.run(f"ip address add 192.0.2.{number}/24 dev eth0; ip link set eth0 up")
            machine.write("/etc/hosts", f"127.0.0.1 localhost\n192.0.2.1 {self.name}\n192.0.2.2 {peer.name}\n")
