#!/usr/bin/env python3
"""Measures placerd under thousands of simulated agents, one real agent with real guests, and a month of history.

Each figure is printed beside its target, and the exit status is 1 if any misses. See docs/benchmarks.md.
"""
import argparse
import http.client
import json
import math
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))
from harness import Cluster, Lab  # noqa: E402
from harness.product import PROJECT, program  # noqa: E402

VMS_PER_HOST = 20
REAL_GUESTS = 50
REPORT_INTERVAL_S = 10
PLAN_INTERVAL_S = 30  # placerd's default
MEAN_PAUSE_S = 0.1
LINEAR_SLACK = 1.25
FLAT_LIMIT = 1.1
MEMORY_LIMIT_MIB = 1536
SPARE_FILES = 100  # that placerd opens besides its agents' connections
LISTED_HOSTS = 5000  # The aims for long replies and for a restart are for this many hosts.


class Results:
    def __init__(self) -> None:
        self.missed = False

    def record(self, what: str, figure: float, unit: str, limit: float = math.inf) -> None:
        outcome = "" if math.isinf(limit) else f"{'ok' if figure <= limit else 'MISSED'} (at most {limit:g})"
        self.missed |= figure > limit
        print(f"  {what:<50}{figure:9.2f} {unit:<12} {outcome}".rstrip(), flush=True)


def cpu_time_s(pid: int) -> float:
    """Counts all threads, even those that have ended. The clock id is built as by clock_getcpuclockid(3)."""
    return time.clock_gettime(~pid << 3 | 2)


def memory_mib(pid: int, key: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0]) / 1024


def core_percents(pids: list[int], seconds: float) -> list[float]:
    began, before = time.monotonic(), [cpu_time_s(pid) for pid in pids]
    time.sleep(seconds)
    return [100 * (cpu_time_s(pid) - used_s) / (time.monotonic() - began) for pid, used_s in zip(pids, before)]


def percentile(figures: list[float], share: float) -> float:
    return sorted(figures)[math.ceil(share * len(figures)) - 1]


def fetch(c: Cluster, path: str) -> bytes:
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(str(c.socket))
        connection.request("GET", path)
        reply = connection.getresponse()
        body = reply.read()
    assert reply.status == 200, body
    return body


def plans_made(c: Cluster) -> tuple[float, float]:
    """Returns the number of plans made, and their total time in seconds."""
    lines = fetch(c, "/metrics").decode().splitlines()
    figures = dict(line.split() for line in lines if line.startswith("placerd_planning_duration_seconds_"))
    return (float(figures["placerd_planning_duration_seconds_count"]),
            float(figures["placerd_planning_duration_seconds_sum"]))


class Site:
    """placerd in dry-run, with simulated agents that have all reported."""

    def __init__(self, stack: ExitStack, hosts: int, window_s: int) -> None:
        self.hosts = hosts
        lab = stack.enter_context(Lab())
        self.cluster = stack.enter_context(closing(Cluster(lab, mode="dry-run")))
        self.cluster.config |= {
            "window": f"{window_s}s", "interval": None, "failover": 1, "shared_storage": ["/srv/images"],
            "hosts": [{"name": f"h{n}", "uri": f"qemu+unix:///session?socket={lab.root}/none{n}"}
                      for n in range(hosts)],
            "rules": [{"name": f"pair{n}", "type": "apart", "vms": [f"vm{n}-0", f"vm{n + 1}-0"]}
                      for n in range(0, hosts - 1, 10)]}
        self.load = lab.process("load", [program("../tests/agent-load"), self.cluster.pki, self.cluster.listen,
                                         str(hosts), str(VMS_PER_HOST)])
        self.cluster.start_daemon()
        stack.callback(self.cluster.daemon.stop, timeout_s=60)
        self.load.start()
        self.wait_until_reported()

    @property
    def pid(self) -> int:
        return self.cluster.daemon.pid

    def status(self) -> Any:
        return json.loads(fetch(self.cluster, "/v1/status"))

    def wait_until_reported(self) -> None:
        def reported() -> bool:
            self.load.check_alive()
            time.sleep(1)
            return all(host["active_vms"] == VMS_PER_HOST for host in self.status()["hosts"])
        self.cluster.wait(reported, f"{self.hosts} agents to report", timeout_s=600)


def time_status(c: Cluster, seconds: float) -> list[float]:
    """Milliseconds from connecting to the last byte. A stall counts for each request that was due during it."""
    latencies = []
    pauses = random.Random(1)
    due = time.monotonic()
    end = due + seconds
    while due < end:
        time.sleep(max(due - time.monotonic(), 0))
        fetch(c, "/v1/status")
        latencies.append(1000 * (time.monotonic() - due))
        due += pauses.uniform(MEAN_PAUSE_S / 2, MEAN_PAUSE_S * 3 / 2)
    return latencies


def measure_status(c: Cluster, results: Results, seconds: float) -> None:
    plans_before, planning_before_s = plans_made(c)
    latencies = time_status(c, seconds)
    plans, planning_s = plans_made(c)
    assert plans > plans_before, "no plan was made while status was timed"
    print(f"status: {len(latencies)} requests during {plans - plans_before:.0f} plans of "
          f"{(planning_s - planning_before_s) / (plans - plans_before):.2f} s each")
    results.record("median", percentile(latencies, 0.5), "ms")
    results.record("99th percentile", percentile(latencies, 0.99), "ms", 200)
    results.record("slowest", max(latencies), "ms")
    results.record("peak resident memory by now", memory_mib(c.daemon.pid, "VmHWM"), "MiB", MEMORY_LIMIT_MIB)


def measure_costs(small: Site, large: Site, results: Results) -> None:
    cpu = core_percents([small.pid, large.pid], PLAN_INTERVAL_S)
    memory = [memory_mib(site.pid, "VmHWM") for site in (small, large)]
    for site, percent, mib in zip((small, large), cpu, memory):
        assert site.status()["counts"]["proposals"] > 0, "the planner had nothing to do"
        print(f"placerd with {site.hosts} agents of {VMS_PER_HOST} guests, policy {site.status()['policy']}")
        results.record("CPU", percent, "% of a core", 50)
        results.record("peak resident memory", mib, "MiB", MEMORY_LIMIT_MIB)
    print(f"{large.hosts / small.hosts:.1f} times the agents")
    limit = round(LINEAR_SLACK * large.hosts / small.hosts, 1)
    results.record("CPU", cpu[1] / cpu[0], "times", limit)
    results.record("memory", memory[1] / memory[0], "times", limit)


def measure_long_replies(site: Site, results: Results) -> None:
    print(f"Long replies, with {site.hosts} agents", flush=True)
    for path, limit_s in (("/v1/vms", 1), ("/v1/snapshot", 5)):
        began = time.monotonic()
        mib = len(fetch(site.cluster, path)) / 2**20
        results.record(f"{path}, {mib:.0f} MiB", time.monotonic() - began, "s",
                       limit_s if site.hosts <= LISTED_HOSTS else math.inf)


def measure_restart(site: Site, results: Results) -> None:
    print(f"A restart, with {site.hosts} agents", flush=True)
    began = time.monotonic()
    site.cluster.daemon.stop(timeout_s=60)
    results.record("from SIGTERM to exit", time.monotonic() - began, "s", 2 if site.hosts <= LISTED_HOSTS else math.inf)
    site.cluster.start_daemon()
    site.wait_until_reported()
    results.record("from SIGTERM until all have reported again", time.monotonic() - began, "s",
                   60 if site.hosts <= LISTED_HOSTS else math.inf)
    results.record("CPU time of the new process by then", cpu_time_s(site.pid), "s")
    results.record("its peak resident memory", memory_mib(site.pid, "VmHWM"), "MiB", MEMORY_LIMIT_MIB)


def measure_agent(results: Results) -> None:
    print(f"placer-agent with {REAL_GUESTS} guests", flush=True)
    with Lab(1) as lab, closing(Cluster(lab, mode="dry-run", window=None)) as c:
        for n in range(REAL_GUESTS):
            lab["h1"].start_guest(f"vm{n}")
        c.agent_configs["h1"]["interval"] = f"{REPORT_INTERVAL_S}s"
        c.start()
        c.wait(lambda: bool(c.json("status")["hosts"][0]["active_vms"] == REAL_GUESTS), "a report of every guest")
        agent = c.agents["h1"].pid
        results.record("CPU", core_percents([agent], 3 * REPORT_INTERVAL_S)[0], "% of a core", 0.5)
        results.record("private memory", memory_mib(agent, "RssAnon"), "MiB", 15)


def measure_month(results: Results) -> None:
    print("A month of dry-run in virtual time, with 14 days kept", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([program("../tests/month"), folder], text=True)
    days = [[int(size) / 2**20 for size in line.split()[1:]] for line in output.splitlines()]
    for what, sizes in zip(("heap", "state.db", "load.db"), zip(*days)):
        results.record(f"{what} on day 16", sizes[15], "MiB")
        results.record(f"{what} on day 30", sizes[29], "MiB", round(FLAT_LIMIT * sizes[15], 2))


def main() -> int:
    other_parts = {"agent": measure_agent, "month": measure_month}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["daemon", *other_parts])
    parser.add_argument("--hosts", type=int, default=20000, help="and a quarter as many, for comparison")
    parser.add_argument("--window", type=int, default=100, help="placerd's, in seconds; its default is 300")
    options = parser.parse_args()
    os.environ.setdefault("PLACERD_BIN", str(PROJECT / "build/bin"))
    results = Results()
    if options.only in other_parts:
        other_parts[options.only](results)
        return int(results.missed)

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    most = min(options.hosts, files - SPARE_FILES)
    if most < options.hosts:
        print(f"Using {most} agents, not {options.hosts}: a process here may open only {files} files (ulimit -Hn)")
    with ExitStack() as stack:
        small, large = (Site(stack, hosts, options.window) for hosts in (options.hosts // 4, most))
        # Memory grows until the windows are full, and until then plans have nothing to do.
        warm = time.monotonic() + options.window + 2 * REPORT_INTERVAL_S
        for measure in [] if options.only else other_parts.values():
            measure(results)
        time.sleep(max(warm - time.monotonic(), 0))
        measure_costs(small, large, results)
        measure_long_replies(small, results)
        measure_restart(small, results)
        small.load.kill()
        small.cluster.daemon.stop(timeout_s=60)
        measure_status(large.cluster, results, 4 * PLAN_INTERVAL_S)
        measure_long_replies(large, results)
        measure_restart(large, results)
    return int(results.missed)


if __name__ == "__main__":
    sys.exit(main())
