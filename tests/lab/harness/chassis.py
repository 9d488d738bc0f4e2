"""The machine behind a BMC."""
import threading
import uuid
from pathlib import Path
from typing import Callable

from .cluster import Cluster
from .lab import Lab
from .preload import preload
from .process import Process

USER = "placerd"
SECRET = "s3cret"  # the part that would show however the password were encoded in a URL
PASSWORD = f"{SECRET}:pa;ss"


def password_file(lab: Lab, password: str = PASSWORD) -> Path:
    path = lab.root / f"password-{password.encode().hex()}"
    path.write_text(password + "\n")
    return path


def give_boot_id(lab: Lab, process: Process) -> Path:
    """Returns a file that one of placerd's programs, once started, reads as the kernel's boot id."""
    boot_id = lab.root / f"{process.name}.boot-id"
    if not boot_id.exists():
        boot_id.write_text(f"{uuid.uuid4()}\n")
        preload(process, "boot_id", lab.root, LAB_BOOT_ID=str(boot_id))
    return boot_id


class Chassis:
    """With `responsive` false it ignores requests, as a host does whose shutdown hangs or that cannot boot.

    `uuid` is the system UUID that its BMC gives, if any. Unless it has `cut`, a hard power-off fails the test.
    """

    def __init__(self, stop: Callable[[], None] = lambda: None, start: Callable[[], None] = lambda: None,
                 system_uuid: uuid.UUID | None = None, cut: Callable[[], None] | None = None) -> None:
        self.watchers: list[Callable[[], None]] = []  # called whenever `on` is set
        self.on = True
        self.responsive = True
        self.uuid = system_uuid
        self._stop, self._start, self._cut = stop, start, cut
        # A test and its BMC's thread may both switch it.
        self._switching = threading.Lock()

    @property
    def on(self) -> bool:
        return self._on

    @on.setter
    def on(self, on: bool) -> None:
        self._on = on
        for watcher in self.watchers:
            watcher()

    @classmethod
    def of(cls, cluster: Cluster, name: str, may_have_guests: bool = False, may_be_cut: bool = False) -> "Chassis":
        """Each time that it starts, the host has a new boot id."""
        boot_id = give_boot_id(cluster.lab, cluster.agents[name])

        def stop() -> None:
            guests = cluster.lab[name].guests("--state-running", "--state-paused", "--state-other")
            assert may_have_guests or not guests, f"{name} was powered off under {guests}"
            cluster.stop_host(name)

        def start() -> None:
            boot_id.write_text(f"{uuid.uuid4()}\n")
            cluster.lab[name].clear_runtime_folder()
            cluster.start_host(name)
        return cls(stop, start, cluster.lab[name].uuid, (lambda: cluster.stop_host(name)) if may_be_cut else None)

    def cut_power(self) -> None:
        assert self._cut, "the BMC was asked for a hard power-off"
        with self._switching:
            if self.responsive and self.on:
                self._cut()
                self.on = False

    def set_power(self, on: bool) -> None:
        """As on a real machine, the power is on before the host starts and until it has stopped."""
        with self._switching:
            if not self.responsive or on == self.on:
                return
            if on:
                self.on = True
                self._start()
            else:
                self._stop()
                self.on = False
