#!/usr/bin/env python3
"""Overloads one of three real libvirt hosts, and shows placerd relieving it by a live migration."""
import argparse
import contextlib
import signal
import sys
import textwrap
import time

from harness import Cluster, Lab, wait_for
from harness.product import program

GUESTS = {"web1": "h1", "web2": "h1", "db1": "h2"}
BUSY = "web1"
LOAD = 0.6

# So far below LOAD that the guest passes it on a crowded machine too. It stays under it on a large host.
THRESHOLD = 0.15
LARGE_THREADS = 16


class Narrator:
    """Prints the demo's steps, with placerd's log between them as it grows."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._shown = 0

    def relay_log(self) -> None:
        lines = self._cluster.daemon.log().split("\n")[:-1]
        for line in lines[self._shown:]:
            show(line)
        self._shown = len(lines)

    def ctl(self, command: str) -> None:
        self.relay_log()
        say(f"$ placerctl {command}")
        show(self._cluster.ctl(command).stdout)


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def overload(cluster: Cluster, narrator: Narrator) -> None:
    """Returns once the busy guest has left h1."""
    source = cluster.lab["h1"]
    say(f"Making {BUSY} use {LOAD:.0%} of a thread. h1 counts as one thread, and the others as {LARGE_THREADS}. "
        f"placerd waits\nuntil h1's mean over a {cluster.config['window']} window passes its threshold, which is "
        f"{THRESHOLD:.0%} here.")
    source.set_load(BUSY, LOAD)

    def departed() -> bool:
        narrator.relay_log()
        return BUSY not in source.defined()
    cluster.wait(departed, f"placerd to move {BUSY}")


def is_settled(cluster: Cluster) -> bool:
    status = cluster.json("status")
    return not status["operations"] and not any(host["overloaded"] for host in status["hosts"])


def confirm(cluster: Cluster, name: str) -> None:
    say("Asking each libvirtd what it runs:")
    for host, guests in cluster.lab.placement().items():
        show(f"{host}: {', '.join(guests) or 'nothing'}")
    target = cluster.lab.host_of(name)
    assert target and target.name != "h1", f"{name} does not run on one other host"
    assert target.load(name) == LOAD, f"{name} was restarted"
    say(f"{name} moved from h1 to {target.name}, live: it is still as busy as it was told to be.")


def stay(cluster: Cluster, narrator: Narrator) -> None:
    say(f"Staying up until Ctrl-C. Open http://{cluster.http}/ or, in another terminal, try:")
    show(f"{program('placerctl')} --socket {cluster.socket} status")
    while True:
        cluster.daemon.check_alive()
        narrator.relay_log()
        time.sleep(0.5)


def demonstrate(lab: Lab, staying: bool) -> None:
    for name, host in GUESTS.items():
        lab[host].start_guest(name)
    for name, host in GUESTS.items():
        wait_for(lambda: lab[host].load(name) is not None, f"{name} to boot")
    # Balancing is off and any risk is accepted, or placerd would move a guest before the host was overloaded.
    with contextlib.closing(Cluster(lab, window="6s", tolerance=1, overload_risk=0.5)) as cluster:
        cluster.config["thresholds"] = {"cpu": {"low": 0.01, "high": THRESHOLD}}
        for name in ("h2", "h3"):
            cluster.host_config(name)["cpus"] = LARGE_THREADS
        narrator = Narrator(cluster)
        say(f"Starting placerd, and an agent on each host. The dashboard is at http://{cluster.http}/")
        cluster.start()
        narrator.ctl("status")
        overload(cluster, narrator)
        cluster.wait(lambda: is_settled(cluster), "the move to show in the hosts' load")
        narrator.ctl("status")
        narrator.ctl("history")
        confirm(cluster, BUSY)
        if staying:
            stay(cluster, narrator)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stay", action="store_true", help="keep the cluster running until Ctrl-C")
    staying = parser.parse_args().stay
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print(f"Starting three libvirt hosts and {len(GUESTS)} QEMU guests.", flush=True)
    try:
        with Lab(3) as lab:
            try:
                demonstrate(lab, staying)
            except AssertionError as failure:
                print(f"{lab.logs(20)}\nThe demo failed: {failure}", file=sys.stderr)
                return 1
    except KeyboardInterrupt:
        say("Stopped, and cleaned up.")
        return 0 if staying else 128 + signal.SIGINT
    say("Cleaned up. To look around next time: make demo DEMO=--stay")
    return 0


if __name__ == "__main__":
    sys.exit(main())
