#!/usr/bin/env python3
"""Shows placerd on three real libvirt hosts: it relieves an overloaded one, or recovers from the death of one."""
import argparse
import contextlib
import signal
import sys
import textwrap
import time

from harness import Cluster, Lab, wait_for
from harness.cluster import THREADS
from harness.hooks import install_hooks, starts
from harness.product import program
from harness.redfish import RedfishBmc
from recovery import add_bmc, seconds_to_restart, wait_until_protected

GUESTS = {"web1": "h1", "web2": "h1", "db1": "h2"}
BUSY = "web1"
LOAD = 0.6

# So far below LOAD that the guest passes it on a crowded machine too. It stays under it on a large host.
THRESHOLD = 0.15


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
        show(self._cluster.ctl(*command.split()).stdout)


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def overload(cluster: Cluster, narrator: Narrator) -> None:
    """Returns once the busy guest has left h1."""
    source = cluster.lab["h1"]
    say(f"Making {BUSY} use {LOAD:.0%} of a thread. h1 counts as one thread, and the others as {THREADS}. "
        f"placerd waits\nuntil h1's mean over a {cluster.config['window']} window passes its threshold, which is "
        f"{THRESHOLD:.0%} here.")
    source.set_load(BUSY, LOAD)

    def departed() -> bool:
        narrator.relay_log()
        return BUSY not in source.defined()
    cluster.wait(departed, f"placerd to move {BUSY}")


def is_settled(cluster: Cluster) -> bool:
    status = cluster.get("status")
    return not status["operations"] and not any(host["overloaded"] for host in status["hosts"])


def show_placement(cluster: Cluster) -> None:
    say("Asking each libvirtd what it runs:")
    for host, guests in cluster.lab.placement().items():
        show(f"{host}: {', '.join(guests) or 'nothing'}")


def confirm(cluster: Cluster, name: str) -> None:
    show_placement(cluster)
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


def show_migration(lab: Lab, staying: bool) -> None:
    for name, host in GUESTS.items():
        lab[host].start_guest(name)
    for name, host in GUESTS.items():
        wait_for(lambda: lab[host].load(name) is not None, f"{name} to boot")
    # Balancing is off and any risk is accepted, or placerd would move a guest before the host was overloaded.
    with contextlib.closing(Cluster(lab, window="6s", tolerance=1, overload_risk=0.5)) as cluster:
        cluster.config["thresholds"] = {"cpu": {"low": 0.01, "high": THRESHOLD}}
        cluster.host_config("h1")["cpus"] = 1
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


def kill_and_recover(cluster: Cluster, narrator: Narrator) -> None:
    say("Killing h1's libvirtd, agent and guests. Its BMC still reads on, as after a kernel panic.")
    cluster.stop_host("h1")
    cluster.wait_for_state("h1", "unknown")
    narrator.ctl("recover h1 --check")
    narrator.ctl("recover h1 --wait")
    narrator.ctl("status")
    say(f"The guests ran again {seconds_to_restart(cluster):.1f} s after the BMC read off.")


def bring_back(cluster: Cluster, narrator: Narrator) -> None:
    h1 = cluster.lab["h1"]
    say("h1 still has its guests' definitions, with autostart set. Powering it on again.")
    narrator.ctl("power on h1 --wait")
    cluster.wait(lambda: not h1.defined(), "the stale definitions to be removed")
    narrator.relay_log()
    say("As h1 booted, its libvirtd tried to autostart the guests, and the hook said:")
    refusal = h1.libvirtd.wait_for_log("Failed to autostart").partition("placer-hook: ")[2]
    show(textwrap.fill(refusal, 96, break_on_hyphens=False))
    show_placement(cluster)
    for name in (name for name, host in GUESTS.items() if host == "h1"):
        target = cluster.lab.host_of(name)
        assert target and starts(cluster.lab, name) == ["h1", target.name], f"{name} was not restarted just once"
        say(f"{name} was restarted on {target.name}, and never ran twice.")


def show_recovery(lab: Lab, staying: bool) -> None:
    with contextlib.closing(Cluster(lab, recovery={"mode": "manual"}, tolerance=1)) as cluster:
        for host in lab.hosts:
            add_bmc(cluster, RedfishBmc, host.name)
            install_hooks(cluster, host.name)
        for name, host_name in GUESTS.items():
            lab[host_name].start_guest(name, autostart=True)
        narrator = Narrator(cluster)
        say("Starting placerd, and an agent on each host. Each host has placerd's libvirt hook and a simulated\n"
            f"Redfish BMC. The dashboard is at http://{cluster.http}/")
        cluster.start()
        for host in lab.hosts:
            narrator.ctl(f"fence test {host.name}")
        wait_until_protected(cluster, len(GUESTS))
        narrator.ctl("status")
        kill_and_recover(cluster, narrator)
        bring_back(cluster, narrator)
        if staying:
            stay(cluster, narrator)


SHOWS = {"migration": show_migration, "recovery": show_recovery}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stay", action="store_true", help="keep the cluster running until Ctrl-C")
    parser.add_argument("show", nargs="?", choices=SHOWS, default="migration", help="what to show (default: migration)")
    options = parser.parse_args()
    staying = options.stay
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print(f"Starting three libvirt hosts and {len(GUESTS)} QEMU guests.", flush=True)
    try:
        with Lab(3) as lab:
            try:
                SHOWS[options.show](lab, staying)
            except AssertionError as failure:
                print(f"{lab.logs(20)}\nThe demo failed: {failure}", file=sys.stderr)
                return 1
    except KeyboardInterrupt:
        say("Stopped, and cleaned up.")
        return 0 if staying else 128 + signal.SIGINT
    say("Cleaned up. To look around next time, add DEMO=--stay.")
    if options.show != "recovery":
        say("To see a dead host's guests restarted: make demo SHOW=recovery")
    return 0


if __name__ == "__main__":
    sys.exit(main())
