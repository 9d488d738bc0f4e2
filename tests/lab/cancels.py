#!/usr/bin/env python3
"""Cancels many moves at about their switch-over, moves each guest again, and fails if any guest is harmed."""
import argparse
import collections
import json
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import qemu_tls
from harness import DIRTY, Cluster, Host, Lab, wait_for
from harness.process import WAIT_S, environment

# Guests that have filled their memory copy for long enough to be aborted; the others mostly arrive.
GUESTS = ["blank1", "blank2", "blank3", "blank4", "filled1", "filled2"]
MEMORY_MIB = 16
PARALLEL_MEMORY_MIB = 40  # parallel streams cannot be slowed as much, so 16 MiB is never far from the end
BANDWIDTH = "16MiB/s"

# The settings under `migration` for each way in which memory can travel.
TRANSPORTS: dict[str, dict[str, Any]] = {
    "tunnel": {},
    "plain": {"tls": False},
    "parallel": {"tls": False, "streams": 4},
    "parallel-tls": {"tls": True, "streams": 4},
}


class Events:
    """When libvirt last began to receive each guest, and when it last paused it to switch over."""

    def __init__(self, lab: Lab) -> None:
        self.receiving: dict[str, threading.Event] = collections.defaultdict(threading.Event)
        self.received_at: dict[str, float] = {}
        self.copy_times: dict[str, collections.deque[float]] = {name: collections.deque(maxlen=7) for name in GUESTS}
        for host in lab.hosts:
            virsh = lab.cleanup.enter_context(subprocess.Popen(
                ["virsh", "--connect", host.uri, "event", "--loop", "--event", "lifecycle"],
                env=environment(lab.root), stdout=subprocess.PIPE, text=True))
            lab.cleanup.callback(virsh.kill)
            threading.Thread(target=self._follow, args=(virsh.stdout,), daemon=True).start()

    def _follow(self, lines: Any) -> None:
        for line in lines:
            if event := re.search(r"'(\w+)': (Started|Suspended) Migrated", line):
                name = event[1]
                if event[2] == "Started":
                    self.received_at[name] = time.monotonic()
                    self.receiving[name].set()
                elif self.receiving[name].is_set():
                    self.copy_times[name].append(time.monotonic() - self.received_at[name])


class Run:
    def __init__(self, cluster: Cluster, cancels: int) -> None:
        self.cluster = cluster
        self.events = Events(cluster.lab)
        self.counts: collections.Counter[str] = collections.Counter()
        self.wanted = cancels
        self.lock = threading.Lock()

    def call(self, method: str, path: str, **body: Any) -> Any:
        """Calls the API directly, as placerctl starts too slowly to hit the switch-over. None if placerd refuses."""
        status, text = self.cluster.request(method, path, body or None)
        return json.loads(text) if status < 300 else None

    def count(self, what: str) -> None:
        with self.lock:
            self.counts[what] += 1
            if what == "cancels" and self.counts[what] % 100 == 0:
                print(self.summary(), flush=True)

    def summary(self) -> str:
        return ", ".join(f"{self.counts[what]} {what}" for what in ("cancels", "stayed", "arrived", "lost"))

    def move(self, name: str, target: Host, cancel_after_s: float | None = None) -> tuple[bool, str]:
        """Returns whether a cancellation was accepted, and the stage in which the move ended."""
        self.events.receiving[name].clear()
        wait_for(lambda: self.call("POST", "/v1/migrate", vm=name, host=target.name) is not None,
                 f"placerd to accept a move of {name}", 2 * WAIT_S)
        cancelled = False
        if cancel_after_s is not None and self.events.receiving[name].wait(WAIT_S):
            time.sleep(max(0, self.events.received_at[name] + cancel_after_s - time.monotonic()))
            cancelled = self.call("POST", "/v1/cancel", vm=name) is not None
        try:
            wait_for(lambda: not self.is_moving(name), f"the move of {name} to end", 2 * WAIT_S)
        except AssertionError:
            return cancelled, "hung"
        return cancelled, self.call("GET", f"/v1/history?vm={name}&limit=1")["operations"][-1]["stage"]

    def is_moving(self, name: str) -> bool:
        return any(each.get("vm") == name for each in self.call("GET", "/v1/status")["operations"])

    def cancel_delay(self, name: str, rng: random.Random) -> float:
        """Picks when to cancel: mostly within milliseconds of the usual switch-over, else anywhere in the copying."""
        usual_s = statistics.median(self.events.copy_times[name])
        return usual_s + rng.uniform(-0.015, 0.005) if rng.random() < 0.75 else rng.uniform(0, usual_s)

    def round(self, name: str, source: Host, target: Host, rng: random.Random) -> bool:
        """Ends with the guest on the target, unless it is lost. The next round moves it again."""
        if self.events.copy_times[name]:
            cancelled, stage = self.move(name, target, self.cancel_delay(name, rng))
            if cancelled:
                self.count("cancels")
                self.count("arrived" if stage == "done" else "stayed")
            if stage == "done":
                return True
        return self.move(name, target)[1] == "done" if name in source.guests() else False

    def start(self, name: str, host: Host) -> None:
        host.virsh("start", name)
        if name.startswith("filled"):
            host.set_load(name, DIRTY)
        host.set_load(name, 0)

    def replace(self, name: str, host: Host) -> None:
        self.count("lost")
        log = (host.home / f"cache/libvirt/qemu/log/{name}.log").read_text().splitlines()
        print(f"{name} is lost, and is {host.virsh('domstate', '--reason', name).strip()}:", *log[-2:],
              sep="\n    ", flush=True)
        if name in host.guests("--state-running", "--state-paused"):
            host.virsh("destroy", name)
        wait_for(lambda: not self.is_moving(name), f"placerd to abandon the move of {name}")
        self.start(name, host)

    def work(self, name: str) -> None:
        rng = random.Random(name)
        # Two hosts each, because placerd sends no guest to a host that another is leaving.
        source, target = self.cluster.lab.hosts[2 * GUESTS.index(name):][:2]
        parallel = "streams" in self.cluster.config["migration"]
        source.define_guest(name, memory_mib=PARALLEL_MEMORY_MIB if parallel else MEMORY_MIB)
        self.start(name, source)
        last = False
        while not last:
            last = self.counts["cancels"] >= self.wanted
            if self.move(name, target)[1] == "done" if last else self.round(name, source, target, rng):
                source, target = target, source
                continue
            self.replace(name, source)


def run_with(transport: str, cancels: int) -> int:
    """Returns the number of guests that were harmed."""
    with Lab(2 * len(GUESTS)) as lab:
        settings = TRANSPORTS[transport]
        cluster = Cluster(lab, policy="none", migration={**settings, "bandwidth": BANDWIDTH, "backoff": "0s"})
        for host in lab.hosts if settings.get("tls") else []:
            qemu_tls.certify(cluster, host, host.address)
        for agent in cluster.agent_configs.values():
            agent["interval"] = "5s"
        cluster.start()
        run = Run(cluster, cancels)
        with ThreadPoolExecutor(len(GUESTS)) as pool:
            list(pool.map(run.work, GUESTS))
        # These guests never write, so placerd can reactivate their disks in time; a guest that writes would die.
        inactive = len(cluster.daemon.lines("inactive disks"))
        cluster.close()
    print(f"{transport}: {run.summary()}, {inactive} left with inactive disks", flush=True)
    return run.counts["lost"] + inactive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cancels", type=int, nargs="?", default=2000)
    parser.add_argument("--transport", choices=TRANSPORTS, action="append",
                        help="by default, tunnel and plain; QEMU 7.2 fails with parallel")
    arguments = parser.parse_args()
    transports = arguments.transport or ["tunnel", "plain"]
    sys.exit(1 if sum(run_with(each, arguments.cancels // len(transports)) for each in transports) else 0)


if __name__ == "__main__":
    main()
