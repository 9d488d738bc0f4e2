#!/usr/bin/env python3
"""Times auto on large clusters and against Ganeti's hbal, and prints Markdown tables."""
import argparse
import json
import math
import random
import re
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from measure import print_header, print_row, run

Json = dict[str, Any]

GIB = 1 << 30
HOST_SIZES = [(32, 256), (48, 384), (64, 512)]  # threads and GiB
VM_GIB = [2, 4, 8, 8, 16, 32, 64]
VM_VCPUS = [1, 2, 4, 8]

# A vCPU's utilisation, and the settings. Each situation needs at least as many moves as there are hosts.
SITUATIONS: dict[str, tuple[float, Json]] = {
    "Uneven load": (0.25, {"tolerance": 0.05}),
    "Overload": (0.42, {}),
    "Hosts to power off": (0.1, {"power": {"enabled": True}}),
}


def random_cluster(host_count: int, vm_count: int, busy: float, settings: Json) -> Json:
    """Hosts of three sizes, some far likelier than others to have been given a VM."""
    rng = random.Random(1)
    hosts: list[Json] = [{"name": f"h{n}", "cpus": cpus, "memory": gib * GIB, "can_power": True}
                         for n, (cpus, gib) in enumerate(rng.choices(HOST_SIZES, k=host_count))]
    room = [0.9 * host["memory"] for host in hosts]
    weights = [rng.uniform(0.2, 1) ** 2 for _ in hosts]
    vms: list[Json] = []
    while len(vms) < vm_count:
        for home in rng.choices(range(host_count), weights, k=vm_count - len(vms)):
            memory, vcpus = rng.choice(VM_GIB) * GIB, rng.choice(VM_VCPUS)
            if memory <= room[home]:
                room[home] -= memory
                vms.append({"name": f"v{len(vms)}", "host": f"h{home}", "vcpus": vcpus, "memory": memory,
                            "cpu_used": busy * vcpus})
    return {"settings": {"failover": 1, **settings}, "hosts": hosts, "vms": vms}


def save(cluster: Json, folder: Path) -> Path:
    def with_units(items: list[Json]) -> list[Json]:
        return [{**item, "memory": f"{item['memory'] // GIB}GiB"} for item in items]

    path = folder / "cluster.json"
    path.write_text(json.dumps({**cluster, "hosts": with_units(cluster["hosts"]), "vms": with_units(cluster["vms"])}))
    return path


def large(build: Path, folder: Path) -> None:
    print_header("10,000 hosts, 200,000 VMs", "Actions", "Planning, s", "Times a tenth", "Peak, MiB")
    for title, (busy, settings) in SITUATIONS.items():
        tenth, whole = (
            json.loads(run(build / "tests/plan-time",
                           save(random_cluster(hosts, 20 * hosts, busy, {**settings, "max_moves": hosts}), folder),
                           "auto")[0])
            for hosts in (1000, 10000))
        print_row(title, whole["actions"], f"{whole['seconds']:.2f}", f"{whole['seconds'] / tenth['seconds']:.1f}",
                  whole["peak_mib"])


def capacity(build: Path, folder: Path) -> None:
    print_header("Hosts", "VMs", "More that fit", "Upper bound", "Could retire", "The whole command, s")
    for hosts in (10, 100, 1000, 5000):
        output, seconds = run(build / "bin/placerctl", "capacity", "--vcpus", "4", "--memory", "8GiB", "--json",
                              "--cluster", save(random_cluster(hosts, 12 * hosts, 0.2, {}), folder))
        answer = json.loads(output)
        print_row(hosts, 12 * hosts, answer["fits"], answer["fits_at_most"], answer["can_retire"], f"{seconds:.2f}")


def ganeti_text(cluster: Json) -> str:
    """The text format of htools(1), with every disk on shared storage."""
    nodes = []
    for n, host in enumerate(cluster["hosts"]):
        free = host["memory"] - sum(vm["memory"] for vm in cluster["vms"] if vm["host"] == host["name"])
        nodes.append([host["name"], host["memory"] >> 20, 0, free >> 20, 10**6, 10**6, host["cpus"], "N" if n else "M",
                      "group", 1000, "", "N", 0, 0, 1.0])
    instances = [[vm["name"], vm["memory"] >> 20, 0, vm["vcpus"], "running", "Y", vm["host"], "", "sharedfile", "", 1,
                  "-", "N"] for vm in cluster["vms"]]
    least, most = "128,1,0,1,1,1", "1048576,128,1048576,16,8,12"
    policies = [[owner, least, f"{least};{most}", "sharedfile", 16.0, 32.0] for owner in ("", "default")]
    sections: list[list[list[Any]]] = [[["default", "group", "preferred", "", ""]], nodes, instances, [], policies]
    return "\n".join("".join("|".join(map(str, row)) + "\n" for row in rows) for rows in sections)


def spread(cluster: Json, moves: Iterable[tuple[str, str]]) -> float:
    """The standard deviation of the hosts' memory load plus that of their CPU load, after some moves."""
    homes = {vm["name"]: vm["host"] for vm in cluster["vms"]} | dict(moves)
    return math.fsum(statistics.pstdev(sum(vm[used] for vm in cluster["vms"] if homes[vm["name"]] == host["name"])
                                       / host[total] for host in cluster["hosts"])
                     for used, total in (("memory", "memory"), ("cpu_used", "cpus")))


def hbal(build: Path, folder: Path) -> None:
    cluster = random_cluster(30, 300, 0.25, {"tolerance": 0.005})
    (folder / "ganeti.txt").write_text(ganeti_text(cluster))
    output, their_seconds = run("hbal", "--ignore-dynu", "-t", folder / "ganeti.txt")
    theirs = re.findall(r"^ *\d+\. (\S+) +\S+ *=> (\S+)", output, re.M)

    cluster["settings"]["max_moves"] = len(theirs)
    path = save(cluster, folder)
    runs = [run(build / "bin/placerctl", "plan", "--cluster", path, "--policy", "auto", "--json") for _ in range(11)]
    ours = [(action["vm"], action["to"]) for action in json.loads(runs[0][0])["actions"]]
    our_seconds = statistics.median(seconds for _, seconds in runs)
    planning_seconds = json.loads(run(build / "tests/plan-time", path, "auto")[0])["seconds"]

    # The whole command also loads its libraries and reads the file. hbal does not report its planning time.
    print_header("30 hosts, 300 VMs", "Moves", "Spread", "Planning, s", "Whole command, s")
    print_row("Before", "", f"{spread(cluster, []):.4f}", "", "")
    print_row("hbal", len(theirs), f"{spread(cluster, theirs):.4f}", "", f"{their_seconds:.1f}")
    print_row("auto", len(ours), f"{spread(cluster, ours):.4f}", f"{planning_seconds:.4f}", f"{our_seconds:.4f}")
    print_row("Ratio", "", f"{spread(cluster, ours) / spread(cluster, theirs):.2f}", "",
              f"1/{their_seconds / our_seconds:.0f}")


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (large, capacity, hbal)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(benchmarks)}; by default all")
    parser.add_argument("--build", type=Path, default="build")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in benchmarks]:
        parser.error(f"unknown benchmark {unknown[0]}; expected any of {', '.join(benchmarks)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names or benchmarks:
            benchmarks[name](arguments.build, Path(folder))


if __name__ == "__main__":
    main()
