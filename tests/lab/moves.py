"""For tests of moves: asking for one, waiting for its end, and watching placerd's connections to libvirt."""
import re
import threading
from typing import Any, Callable

from harness import Cluster
from relays import PROCEDURE_OPEN, DaemonRelay, procedure

FINAL_STAGES = ("done", "failed", "cancelled", "dropped", "rejected", "expired")

FLAG_READ_ONLY = 1  # of libvirt's remote protocol


def ended(cluster: Cluster) -> list[dict[str, Any]]:
    """The operations that are over, oldest first."""
    return [each for each in cluster.json("history", "--expired")["operations"] if each["stage"] in FINAL_STAGES]


def wait_for_end(cluster: Cluster, count: int = 1) -> dict[str, Any]:
    """Returns the `count`th operation to end."""
    return cluster.wait(lambda: ended(cluster)[count - 1:], f"{count} operations to end")[0]


def wait_until_known(cluster: Cluster, *names: str) -> None:
    cluster.wait(lambda: {vm["name"] for vm in cluster.get("snapshot").get("vms", [])} >= set(names),
                 f"placerd to know {', '.join(names)}")


def order_move(cluster: Cluster, name: str, target: str, retry_on: str = "is not reporting|is being left alone",
               copy_storage: bool = False) -> None:
    """Returns once placerd has taken the order, which it refuses while a report is late or shows the guest arriving.

    `placerctl migrate` would not do, since its exit status depends on whether the move has already failed.
    """
    order = {"vm": name, "host": target, "copy_storage": copy_storage}

    def taken() -> bool:
        status, text = cluster.request("POST", "/v1/migrate", order)
        assert status == 200 or re.search(retry_on, text), f"placerd refused to move {name}: {text}"
        return status == 200
    cluster.wait(taken, f"placerd to take the order to move {name}")


def move(cluster: Cluster, name: str, target: str) -> dict[str, Any]:
    """Asks for a move, and returns the operation as it ended."""
    count = len(ended(cluster))
    order_move(cluster, name, target)
    return wait_for_end(cluster, count + 1)


def wait_for_progress(cluster: Cluster) -> dict[str, Any]:
    """Returns the move once memory is being copied."""
    def copying() -> list[dict[str, Any]]:
        return [each for each in cluster.get("status")["operations"] if "progress" in each]
    return cluster.wait(copying, "a move to make progress")[0]


class Tap(DaemonRelay):
    """A relay between placerd and one host's libvirtd. `opened` lists each connection as "ro" or "rw".

    `before_write` is called once, just before the first read-write connection of a running operation is let through.
    placerd opens others too, such as to ask whether a guest whose move has failed can migrate at all.
    """

    def __init__(self, cluster: Cluster, name: str, before_write: Callable[[], object] | None = None) -> None:
        super().__init__(cluster, name)
        self.opened: list[str] = []
        self.before_write = before_write
        self._cluster = cluster
        self._acting = threading.Lock()

    def on_call(self, message: bytes) -> None:
        if procedure(message) != PROCEDURE_OPEN:
            return
        read_only = message[-1] & FLAG_READ_ONLY
        self.opened.append("ro" if read_only else "rw")
        if read_only:
            return
        with self._acting:
            if (action := self.before_write) and self._operation_runs():
                self.before_write = None
                action()

    def _operation_runs(self) -> bool:
        return any(each["stage"] == "running" for each in self._cluster.get("status")["operations"])
