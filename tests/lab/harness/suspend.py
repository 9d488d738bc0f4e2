"""Lets a host's libvirtd believe that it can suspend, and listens for Wake-on-LAN on loopback.

libvirtd asks logind, which here is a mock on a private bus, and then runs the scripts that host.py put first on
its PATH. Nothing reaches the machine's own logind, rtcwake or pm-suspend.
"""
import socket
import subprocess
from pathlib import Path
from typing import Any

from .chassis import Chassis
from .host import Host
from .lab import Lab
from .process import accepts, environment, chown_tree

MAC = "02:00:5e:10:00:2a"
MAGIC_PACKET = b"\xff" * 6 + bytes.fromhex(MAC.replace(":", "")) * 16

BUS_CONF = """<busconfig>
  <listen>unix:path={folder}/socket</listen>
  <servicedir>{folder}</servicedir>
  <policy context="default">
    <allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>
"""

MOCKS = {
    "org.freedesktop.login1": ["--template", "logind"],
    "org.freedesktop.systemd1": ["org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                                 "org.freedesktop.systemd1.Manager"],
}


def _has_owner(folder: Path, name: str) -> bool:
    return "true" in subprocess.run(
        ["dbus-send", f"--bus=unix:path={folder}/socket", "--print-reply", "--dest=org.freedesktop.DBus", "/",
         "org.freedesktop.DBus.NameHasOwner", f"string:{name}"],
        env=environment(folder), capture_output=True, text=True, check=True).stdout


def _start_bus(lab: Lab, folder: Path) -> dict[str, str]:
    """Starts a private D-Bus with a mock logind, and returns the environment that selects it."""
    folder.mkdir()
    (folder / "bus.conf").write_text(BUS_CONF.format(folder=folder))
    (folder / "org.freedesktop.login1.service").write_text(
        "[D-BUS Service]\nName=org.freedesktop.login1\nExec=/bin/false\n")
    chown_tree(folder)
    bus = lab.process(folder.name, ["dbus-daemon", "--nofork", f"--config-file={folder}/bus.conf"], unprivileged=True)
    bus.start()
    bus.wait_until(lambda: accepts(folder / "socket"), "the private bus")

    env = {"DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/socket"}
    for name, words in MOCKS.items():
        # Debian's own Python, for which its package of dbusmock is installed.
        mock = lab.process(f"{folder.name}-{name}", ["/usr/bin/python3", "-m", "dbusmock", "--system", *words], env,
                           unprivileged=True)
        mock.start()
        mock.wait_until(lambda: _has_owner(folder, name), name)
    return env


class SuspendMock:
    """pm-suspend powers `chassis` off, and the right magic packet powers it on. `config` is the `power:` mapping."""

    def __init__(self, lab: Lab, host: Host, chassis: Chassis) -> None:
        self.chassis = chassis
        self.packets: list[bytes] = []
        self._host = host
        self._suspends = 0
        port = lab.free_port()
        self._nic = lab.cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._nic.bind((lab.address, port))
        self.config: dict[str, Any] = {"driver": "suspend",
                                       "wake_on_lan": {"mac": MAC, "address": f"{lab.address}:{port}"}}
        host.libvirtd.kill()
        host.libvirtd.env |= _start_bus(lab, lab.root / f"bus-{host.name}")
        host.start()
        lab.repeat(self._serve)

    def _serve(self) -> None:
        suspends = self._host.suspend_calls().count("pm-suspend")
        if suspends > self._suspends:
            self._suspends = suspends
            self.chassis.set_power(False)
        try:
            self.packets.append(self._nic.recv(1500, socket.MSG_DONTWAIT))
        except BlockingIOError:
            return
        if self.packets[-1] == MAGIC_PACKET:
            self.chassis.set_power(True)
