#!/usr/bin/env python3
"""What agents cost: placerd under thousands of simulated ones, or one real agent with real guests."""
import argparse
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))
from harness import Cluster, Lab  # noqa: E402
from harness.product import program  # noqa: E402


def cpu_time_s(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def private_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def print_cost(name: str, pid: int, seconds: float) -> None:
    before = cpu_time_s(pid)
    time.sleep(seconds)
    print(f"{name}: {(cpu_time_s(pid) - before) / seconds:.3%} of a core, {private_mib(pid):.1f} MiB private")


def measure_daemon(c: Cluster, hosts: int, guests: int, seconds: float) -> None:
    c.config |= {"window": "5m", "interval": "30s", "shared_storage": ["/srv/images"],
                 "hosts": [{"name": f"h{n}", "uri": f"qemu+unix:///session?socket={c.lab.root}/none{n}"}
                           for n in range(hosts)]}
    load = c.lab.process("load", [program("../tests/agent-load"), c.pki, c.listen, str(hosts), str(guests)])
    c.start_daemon()
    load.start()
    load.wait_for_log(f"^connected {hosts}$", timeout_s=600)

    c.daemon.stop()
    began = time.monotonic()
    c.start_daemon()
    slowest_s = 0.0
    while len(load.lines(f"^connected {hosts}$")) < 2:
        load.check_alive()
        asked = time.monotonic()
        c.ctl("proposals")
        slowest_s = max(slowest_s, time.monotonic() - asked)
        time.sleep(0.3)
    print(f"{hosts} agents of {guests} guests reconnected {time.monotonic() - began:.1f} s after a restart, "
          f"for {cpu_time_s(c.daemon.pid):.1f} s of CPU; the slowest placerctl call took {slowest_s * 1000:.0f} ms")
    print_cost("placerd", c.daemon.pid, seconds)


def measure_agent(c: Cluster, guests: int, seconds: float) -> None:
    host = c.lab["h1"]
    for n in range(guests):
        host.start_guest(f"vm{n}")
    c.agent_configs["h1"]["interval"] = "10s"
    c.config["window"] = "5m"
    c.start()
    print_cost(f"placer-agent with {guests} guests", c.agents["h1"].pid, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["daemon", "agent"])
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--guests", type=int, help="on each host (default: 20 for daemon, 50 for agent)")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    os.environ.setdefault("PLACERD_BIN", str(Path(__file__).resolve().parents[2] / "build/bin"))
    with Lab(1 if options.what == "agent" else 0) as lab:
        c = Cluster(lab, mode="dry-run")
        try:
            if options.what == "agent":
                measure_agent(c, options.guests or 50, options.seconds)
            else:
                measure_daemon(c, options.hosts, options.guests or 20, options.seconds)
        finally:
            c.close()


if __name__ == "__main__":
    main()
