"""Proxies for injecting network faults: between a client and a libvirtd, and between the two hosts of a move."""
import contextlib
import re
import select
import socket
import struct
import threading
from pathlib import Path
from typing import Any, Callable

from harness import Cluster, Host, Lab
from harness.process import POLL_S

# Of libvirt's remote protocol.
PROCEDURE_OPEN = 1
PROCEDURE_UPLOAD = 208
PROCEDURE_PREPARE = 303
PROCEDURE_FINISH = 306

HELD_AFTER_BYTES = 1 << 20

# The last message from the target's QEMU. A newer one also has to consent to the switch-over, earlier.
LOADED = bytes.fromhex("0001 0004 00000000")


def procedure(message: bytes) -> int:
    return int(struct.unpack_from(">i", message, 12)[0])


def serve(lab: Lab, family: socket.AddressFamily, address: Any, handle: Callable[[socket.socket], None]) -> None:
    """Until the lab closes, gives each connection a thread. An OSError ends that connection."""
    listener = lab.cleanup.enter_context(socket.socket(family))
    listener.bind(address)
    listener.listen()
    lab.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)

    def run_handler(client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            handle(client)

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=run_handler, args=(listener.accept()[0],), daemon=True).start()
    threading.Thread(target=accept, daemon=True).start()


class LibvirtRelay:
    """Relays `uri` to the libvirtd of `host`, and passes each message to on_call or on_reply."""

    def __init__(self, lab: Lab, host: Host, path: Path) -> None:
        self.uri = f"qemu+unix:///session?socket={path}"
        self._libvirtd = str(host.socket)
        self._withholds: Callable[[bytes], bool] = lambda message: False
        self._withheld: list[tuple[socket.socket, bytes]] = []
        serve(lab, socket.AF_UNIX, str(path), self._relay)
        path.chmod(0o666)  # for another host's libvirtd; the lab's folder keeps others out

    def withhold(self, chosen: Callable[[bytes], bool]) -> None:
        """Keeps the chosen calls back until `deliver`, while all other messages pass."""
        self._withholds = chosen

    def deliver(self) -> None:
        for server, message in self._withheld:
            server.sendall(message)

    def on_call(self, message: bytes) -> None:
        pass

    def on_reply(self, message: bytes) -> bytes:
        return message

    def _relay(self, client: socket.socket) -> None:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(self._libvirtd)
            while True:
                sender = select.select([client, server], [], [])[0][0]
                if not (length := sender.recv(4, socket.MSG_WAITALL)):
                    return
                message = length + sender.recv(int.from_bytes(length, "big") - 4, socket.MSG_WAITALL)
                if sender is client and self._withholds(message):
                    self._withheld.append((server, message))
                elif sender is client:
                    self.on_call(message)
                    server.sendall(message)
                else:
                    client.sendall(self.on_reply(message))


class DaemonRelay(LibvirtRelay):
    """Stands between placerd and one host's libvirtd. The other hosts still reach that libvirtd directly."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        host = cluster.lab[name]
        super().__init__(cluster.lab, host, cluster.lab.root / f"daemon-relay-{name}.sock")
        cluster.host_config(name).update(uri=self.uri, peer_uri=host.uri)


class MigrationProxy(LibvirtRelay):
    """Relays migrations to one host: the source libvirtd's calls, and the guest's memory, for which it turns TLS off.

    The memory is held up after its first MiB, until `release` or `cut`, so a test has all the time that it needs.
    `at_switch_over` is called when the guest has started on the target. The source never gets that reply.
    """

    def __init__(self, cluster: Cluster, name: str) -> None:
        lab = cluster.lab
        super().__init__(lab, lab[name], lab.root / f"proxy-{name}.sock")
        cluster.host_config(name)["peer_uri"] = self.uri
        cluster.config.setdefault("migration", {})["tls"] = False
        self.streams = 0
        self.holding = False
        self.sent = bytearray()  # the first MiB of the latest stream
        self.replies = threading.Event()  # while it is clear, the source's QEMU waits at the switch-over
        self.replies.set()
        self.at_switch_over: Callable[[], object] | None = None
        self._address = lab[name].address
        self._port = lab.free_port()
        self._qemu_port = 0
        self._decided = threading.Event()
        self._cutting = False
        serve(lab, socket.AF_INET, (self._address, self._port), self._relay_memory)
        lab.cleanup.callback(self.cut)
        lab.cleanup.callback(self.replies.set)

    def release(self) -> None:
        """Lets this move and all later ones through."""
        self._decided.set()

    def cut(self) -> None:
        """Breaks the stream that is held, and lets later ones through."""
        self._cutting = True
        self._decided.set()

    def on_reply(self, message: bytes) -> bytes:
        if procedure(message) == PROCEDURE_FINISH and self.at_switch_over:
            self.at_switch_over()
            raise ConnectionResetError
        if procedure(message) == PROCEDURE_PREPARE and (port := re.search(rb"tcp:[\d.]+:(\d{5})", message)):
            self._qemu_port = int(port[1])
            return message[:port.start(1)] + b"%05d" % self._port + message[port.end(1):]
        return message

    def _relay_memory(self, source: socket.socket) -> None:
        self.streams += 1
        self.sent.clear()
        carried, loaded = 0, False
        with socket.create_connection((self._address, self._qemu_port)) as target:
            while True:
                watched = [source] if loaded and not self.replies.is_set() else [source, target]
                if not (ready := select.select(watched, [], [], POLL_S)[0]):
                    continue
                if ready[0] is target and not loaded and (loaded := LOADED in target.recv(1 << 18, socket.MSG_PEEK)):
                    continue
                if not (data := ready[0].recv(1 << 18)):
                    return
                (target if ready[0] is source else source).sendall(data)
                if ready[0] is source and carried < HELD_AFTER_BYTES:
                    self.sent += data
                carried += len(data)
                if carried >= HELD_AFTER_BYTES and not self._decided.is_set():
                    self.holding = True
                    self._decided.wait()
                    if self._cutting:
                        return
