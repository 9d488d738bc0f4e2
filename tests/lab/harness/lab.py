"""A scratch folder, a loopback subnet and some hosts. Any number of labs can run at once."""
import contextlib
import itertools
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Mapping, Sequence

from . import guest, janitor
from .host import Host
from .process import POLL_S, Process, environment, chown_tree

# Below the range from which the kernel gives ports to outgoing connections.
FIRST_PORT = 20000


def _bound(kind: socket.SocketKind, address: str, port: int) -> socket.socket | None:
    candidate = socket.socket(type=kind)
    try:
        candidate.bind((address, port))
    except OSError:
        candidate.close()
        return None
    return candidate


class Lab:
    """Hosts are h1, h2 and so on: `lab["h1"]`, or `h1, h2 = lab.hosts`. Close it, or use it in `with`."""

    def __init__(self, hosts: int = 0) -> None:
        # Not under TMPDIR, which may be private or long: a socket's path holds 107 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="lab.", dir="/tmp"))
        self.storage = self.root / "shared"
        self.image = self.storage / "guest.img"
        self.hosts: list[Host] = []
        self.processes: list[Process] = []
        self._ports = itertools.count(FIRST_PORT + 1)
        with contextlib.ExitStack() as self.cleanup:
            self.cleanup.enter_context(subprocess.Popen([sys.executable, janitor.__file__, self.root],
                                                        stdin=subprocess.PIPE, start_new_session=True))
            self.cleanup.callback(self._kill_processes)
            self._subnet = self._claim_subnet()
            self.address = f"{self._subnet}.1"
            self.storage.mkdir()
            guest.build_image(self.image)
            chown_tree(self.root)
            self._start_hosts(hosts)
            self.cleanup = self.cleanup.pop_all()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> Host:
        return {host.name: host for host in self.hosts}[name]

    def close(self) -> None:
        self.cleanup.close()

    def _kill_processes(self) -> None:
        for process in self.processes:
            process.kill()

    def _claim_subnet(self) -> str:
        while True:
            subnet = f"127.{random.randint(1, 254)}.{random.randint(1, 254)}"
            if claim := _bound(socket.SOCK_DGRAM, f"{subnet}.1", FIRST_PORT):
                self.cleanup.enter_context(claim)
                return subnet

    def _start_hosts(self, count: int) -> None:
        self.hosts = [Host(f"h{n}", self.root, f"{self._subnet}.{10 + n}", self.image) for n in range(1, count + 1)]
        for host in self.hosts:
            self.processes += [host.libvirtd, *host.daemons.values()]
            host.start_drivers()
            host.libvirtd.start()
        for host in self.hosts:
            host.wait_until_ready()
        if self.hosts:
            self.hosts[0].save_capabilities()

    def free_port(self) -> int:
        """A port that is free on `address`, for TCP and UDP, and that nothing else will be given."""
        while True:
            port = next(self._ports)
            probes = [_bound(kind, self.address, port) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)]
            for probe in filter(None, probes):
                probe.close()
            if all(probes):
                return port

    def process(self, name: str, argv: Sequence[str | Path], env: Mapping[str, str] = {},
                unprivileged: bool = False) -> Process:
        """A process, not yet started, that ends with the lab and whose log is shown on failure."""
        process = Process(argv, self.root / f"{name}.log", {**environment(self.root), **env}, unprivileged)
        self.processes.append(process)
        return process

    def repeat(self, step: Callable[[], None]) -> None:
        """Calls `step` over and over on another thread. If it raises, so does `close`."""
        closing = threading.Event()

        def loop() -> None:
            while not closing.wait(POLL_S):
                step()
        self.cleanup.callback(self.cleanup.enter_context(ThreadPoolExecutor(1)).submit(loop).result)
        self.cleanup.callback(closing.set)

    def local_disk(self, name: str) -> Path:
        """A copy of the guest's image outside the shared storage."""
        return Path(shutil.copy(self.image, self.root / f"{name}.img"))

    def domain_xml(self, name: str, memory_mib: int = 64, vcpus: int = 1) -> str:
        return guest.domain_xml(name, self.image, memory_mib, vcpus)

    def placement(self) -> dict[str, list[str]]:
        """The running guests of each host whose libvirtd is started, as libvirt has them."""
        return {host.name: guests for host in self.hosts if (guests := host.guests_if_started()) is not None}

    def host_of(self, name: str) -> Host | None:
        """None unless the guest runs on exactly one host."""
        found = [host for host, guests in self.placement().items() if name in guests]
        return self[found[0]] if len(found) == 1 else None

    def logs(self, lines: int = 80) -> str:
        return "".join(f"--- {process.name}\n{process.tail(lines)}\n" for process in self.processes if process.log())
