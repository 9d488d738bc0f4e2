"""For tests of daemons that share their state: who leads, and waiting for that to change."""
from typing import Any

from harness import Cluster
from harness.etcd import Etcd, add_daemon


def pair(first: Cluster, etcd: Etcd, **store: Any) -> Cluster:
    """Makes `first` the daemon named one, and returns the one named two. Neither is started."""
    first.config["store"] = etcd.config | {"name": "one"} | store
    return add_daemon(first, "two")


def hold(daemon: Cluster) -> str:
    return str(daemon.json("status")["hold"] or "")


def wait_for_hold(daemon: Cluster, text: str) -> str:
    return daemon.wait(lambda: text in (found := hold(daemon)) and found or None, f'the hold to say "{text}"')


def wait_for_lead(daemon: Cluster) -> None:
    daemon.wait(lambda: not hold(daemon), f"{daemon.daemon.name} to lead")


def start_both(one: Cluster, two: Cluster) -> None:
    """Returns once the first leads, the second stands by, and both have heard from every host."""
    one.start_daemon()
    wait_for_lead(one)
    two.start_daemon()
    for name in one.agents:
        one.start_agent(name)
    for daemon in (one, two):
        daemon.wait_until_reported(*one.agents)
    wait_for_hold(two, "one leads")
