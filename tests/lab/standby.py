"""For tests of daemons that share their state: who leads, and a relay to etcd that loses replies."""
import json
import select
import socket
from typing import Any

from harness import Cluster, Lab
from harness.etcd import Etcd, add_daemon
from relays import serve


def pair(first: Cluster, etcd: Etcd, **store: Any) -> Cluster:
    """Makes `first` the daemon named one, and returns the one named two. Neither is started."""
    first.config["store"] = etcd.config | {"name": "one"} | store
    return add_daemon(first, "two")


def hold(daemon: Cluster) -> str:
    return str(daemon.get("status")["hold"] or "")


def wait_for_hold(daemon: Cluster, text: str) -> str:
    return daemon.wait(lambda: text in (found := hold(daemon)) and found or None, f'the hold to say "{text}"')


def wait_for_lead(daemon: Cluster) -> None:
    daemon.wait(lambda: not hold(daemon), f"{daemon.daemon.name} to lead")


def start_both(one: Cluster, two: Cluster) -> None:
    """Returns once the first leads, the second stands by, and both have reports from every host."""
    one.start_daemon()
    wait_for_lead(one)
    two.start_daemon()
    for name in one.agents:
        one.start_agent(name)
    for daemon in (one, two):
        daemon.wait_until_reported(*one.agents)
    wait_for_hold(two, "one leads")


class LossyRelay:
    """Relays `url` to etcd. While `losing`, it drops the reply to a write, and keeps that write in `lost`.

    `longest_bytes` is the size of the longest reply so far.
    """

    def __init__(self, lab: Lab, etcd: Etcd) -> None:
        port = lab.free_port()
        self.url = f"http://{lab.address}:{port}"
        self.losing = False
        self.longest_bytes = 0
        self.lost: dict[str, Any] = {}
        self._etcd = (lab.address, int(etcd.urls[0].rpartition(":")[2]))
        serve(lab, socket.AF_INET, (lab.address, port), self._relay)

    def _relay(self, client: socket.socket) -> None:
        request, reply_bytes = b"", 0
        with socket.create_connection(self._etcd) as server:
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                if sender is client:
                    request, reply_bytes = request + data, 0
                    server.sendall(data)
                elif self.losing and b"request_put" in request:
                    self.lost = json.loads(request.partition(b"\r\n\r\n")[2])
                    return
                else:
                    request, reply_bytes = b"", reply_bytes + len(data)
                    self.longest_bytes = max(self.longest_bytes, reply_bytes)
                    client.sendall(data)
