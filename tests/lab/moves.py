"""For tests of moves: asking for one, waiting for its end, and watching placerd's connections to libvirt."""
import contextlib
import select
import socket
import struct
import threading
from typing import Any, Callable

from harness import Cluster

FINAL_STAGES = ("done", "failed", "cancelled", "dropped", "rejected", "expired")

# Of libvirt's remote protocol.
PROCEDURE_OPEN = 1
FLAG_READ_ONLY = 1


def ended(cluster: Cluster) -> list[dict[str, Any]]:
    """The operations that are over, oldest first."""
    return [each for each in cluster.json("history")["operations"] if each["stage"] in FINAL_STAGES]


def wait_for_end(cluster: Cluster, count: int = 1, timeout_s: float = 90) -> dict[str, Any]:
    """Returns the `count`th operation to end."""
    return cluster.wait(lambda: ended(cluster)[count - 1:], f"{count} operations to end", timeout_s)[0]


def wait_until_known(cluster: Cluster, *names: str) -> None:
    cluster.wait(lambda: {vm["name"] for vm in cluster.json("snapshot").get("vms", [])} >= set(names),
                 f"placerd to know {', '.join(names)}")


def move(cluster: Cluster, name: str, target: str) -> dict[str, Any]:
    """Asks for a move, and returns the operation as it ended."""
    count = len(ended(cluster))
    cluster.ctl("migrate", name, target)
    return wait_for_end(cluster, count + 1)


def wait_for_progress(cluster: Cluster) -> dict[str, Any]:
    """Returns the move once memory is being copied."""
    def copying() -> list[dict[str, Any]]:
        return [each for each in cluster.json("status")["operations"] if "progress" in each]
    return cluster.wait(copying, "a move to make progress", 90)[0]


class Tap:
    """Stands between placerd and one host's libvirtd. `opened` lists each connection as "ro" or "rw".

    `before_write` is called once, just before the first read-write connection is let through.
    """

    def __init__(self, cluster: Cluster, name: str, before_write: Callable[[], object] | None = None) -> None:
        host = cluster.lab[name]
        path = cluster.lab.root / f"tap-{name}.sock"
        self.opened: list[str] = []
        self.before_write = before_write
        self._libvirtd = str(host.socket)
        self._listener = cluster.lab.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self._listener.bind(str(path))
        self._listener.listen()
        cluster.lab.cleanup.callback(self._listener.shutdown, socket.SHUT_RDWR)
        cluster.host_config(name).update(uri=f"qemu+unix:///session?socket={path}", peer_uri=host.uri)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(self._libvirtd)
            while True:
                sender = select.select([client, server], [], [])[0][0]
                if not (length := sender.recv(4, socket.MSG_WAITALL)):
                    return
                message = length + sender.recv(int.from_bytes(length, "big") - 4, socket.MSG_WAITALL)
                if sender is client:
                    self._note(message)
                (server if sender is client else client).sendall(message)

    def _note(self, message: bytes) -> None:
        if struct.unpack_from(">i", message, 12)[0] != PROCEDURE_OPEN:
            return
        read_only = message[-1] & FLAG_READ_ONLY
        self.opened.append("ro" if read_only else "rw")
        if not read_only and (action := self.before_write):
            self.before_write = None
            action()
