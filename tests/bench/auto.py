#!/usr/bin/env python3
"""Simulates auto on a synthetic week, on days of PlanetLab load and on enterprise weeks, and prints the tables."""
import argparse
import csv
import json
import statistics
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import print_header, print_row, run

Json = dict[str, Any]

WEEK = Path(__file__).parents[1] / "scenarios/week.yaml"
WEEK_SEEDS = 5

# Beloglazov and Buyya's cluster, with speeds in GHz.
HOSTS = 800
HOST_MODELS = {"HpProLiantMl110G4Xeon3040": 1.86, "HpProLiantMl110G5Xeon3075": 2.66}
VM_KINDS = [(2.5, "870MiB"), (2.0, "1740MiB"), (1.0, "1740MiB"), (0.5, "613MiB")]
SAMPLE_S = 300
SETTINGS = {"failover": 0, "thresholds": {"cpu": {"low": 0.3, "high": 0.9}},
            "power": {"enabled": True, "min_hosts_on": 1},
            "migration": {"per_host": 2, "per_cluster": 200, "bandwidth": "62.5MiB/s"}}
POLICIES = ["auto", "lr-mmt", "thr-mmt", "pf", "balance"]
COLUMNS = {"x_floor": "Times the floor", "overload_percent": "Overload, %", "moves_per_vm": "Moves a VM",
           "seconds": "Time, s"}

# The enterprise sites. Larger VMs would need hosts of their own.
LARGEST_MIB = 128 * 1024
SITE_SAMPLES = 14 * 86400 // SAMPLE_S
WATTS_OF_32_THREADS = [140, 205, 240, 270, 298, 325, 352, 380, 408, 438, 470]
SITE_COLUMNS = {"migrations": ("Moves", 0), "copied_tib": ("Copied, TiB", 2),
                "most_moves_of_one_vm": ("Most of one VM", 0), "overload_percent": ("Overload, %", 3),
                "energy_kwh": ("Energy, kWh", 0), "seconds": ("Time, s", 1)}


@dataclass(frozen=True)
class Site:
    hosts: int
    threads: int
    allocated: float  # the share of the hosts' memory that the VMs have
    power: bool


SITES = {"tight": Site(16, 32, 0.75, False), "roomy": Site(14, 48, 0.75, False), "power": Site(24, 32, 0.45, True)}


def simulate(build: Path, *options: str | Path) -> Json:
    output, seconds = run(build / "bin/placerctl", "simulate", "--json", *options)
    return {**json.loads(output)["results"][0]["figures"], "seconds": seconds}


def week(build: Path) -> None:
    on, off = (simulate(build, "--scenario", WEEK, f"--seeds={WEEK_SEEDS}", f"--set=auto.forecast={forecast}")
               for forecast in ("true", "false"))
    keys = ["overload_percent", "energy_kwh", "migrations"]
    print_header("A week", "Overload, %", "Energy, kWh", "Migrations")
    for title, figures in ("Forecast off", off), ("Forecast on", on):
        print_row(title, *(f"{figures[key]:.{decimals}f}" for key, decimals in zip(keys, (2, 0, 0))))
    print_row("Ratio", *(f"{on[key] / off[key]:.3f}" for key in keys))


def write_day(day: Path, folder: Path) -> None:
    """Each quarter of the files is one kind of VM. VMs start packed by their full speed, and unused hosts are off."""
    files = sorted(day.iterdir())
    models = list(HOST_MODELS.items()) * (HOSTS // len(HOST_MODELS))
    hosts: list[Json] = [{"name": f"h{n}", "cpus": 2, "cpu_speed": speed, "memory": "1024GiB", "watts": model,
                          "can_power": True, "boot_time": "2m", "state": "off"}
                         for n, (model, speed) in enumerate(models)]
    spare = {host["name"]: host["cpus"] * host["cpu_speed"] for host in hosts}
    quarter = -(-len(files) // len(VM_KINDS))
    vms = []
    with open(folder / "trace.csv", "w", newline="") as stream:
        trace = csv.writer(stream)
        trace.writerow(["time", "vm", "cpu_used"])
        for n, file in enumerate(files):
            speed, memory = VM_KINDS[n // quarter]
            home = next(host for host in hosts if spare[host["name"]] >= speed)
            home["state"] = "up"
            spare[home["name"]] -= speed
            vms.append({"name": f"v{n}", "host": home["name"], "vcpus": 1, "memory": memory})
            trace.writerows((sample * SAMPLE_S, f"v{n}", f"{float(percent) * speed / 100:.5f}")
                            for sample, percent in enumerate(file.read_text().split()))
    (folder / "cluster.json").write_text(json.dumps({"settings": SETTINGS, "hosts": hosts, "vms": vms}))


def planetlab(build: Path, days: list[Path]) -> None:
    results: dict[str, list[Json]] = {policy: [] for policy in POLICIES}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for day in days:
            write_day(day, folder)
            for policy, figures in results.items():
                figures.append(simulate(build, "--cluster", folder / "cluster.json", "--trace", folder / "trace.csv",
                                        "--policy", policy))
    print_header(f"PlanetLab, median of {len(days)} days", *COLUMNS.values())
    for policy, figures in results.items():
        print_row(policy, *(f"{statistics.median(day[key] for day in figures):.2f}" for key in COLUMNS))


def write_weeks(archive: Path, path: Path) -> dict[str, tuple[int, int]]:
    """Writes the trace, and returns each VM's vCPUs and MiB.

    A VM's file has those on its first line, then the threads and MiB in use at each sample.
    """
    sizes = {}
    with tarfile.open(archive) as tar, open(path, "w", newline="") as stream:
        trace = csv.writer(stream)
        trace.writerow(["time", "vm", "cpu_used", "memory_used"])
        for member in tar:
            if not (file := tar.extractfile(member)):
                continue
            (vcpus, mib), *samples = (line.split() for line in file.read().decode().splitlines())
            if int(mib) <= LARGEST_MIB:
                sizes[member.name] = int(vcpus), int(mib)
                trace.writerows((n * SAMPLE_S, member.name, cpu, int(used) << 20)
                                for n, (cpu, used) in enumerate(samples[:SITE_SAMPLES]))
    return sizes


def site_cluster(site: Site, sizes: dict[str, tuple[int, int]]) -> Json:
    """From the largest down, each VM starts on the host that has least memory allocated."""
    host_mib = round(sum(mib for _, mib in sizes.values()) / site.allocated / site.hosts)
    allocated = {f"h{n + 1}": 0 for n in range(site.hosts)}
    vms = []
    for name in sorted(sizes, key=lambda name: (-sizes[name][1], name)):
        vcpus, mib = sizes[name]
        home = min(allocated, key=allocated.__getitem__)
        allocated[home] += mib
        vms.append({"name": name, "host": home, "vcpus": min(vcpus, site.threads), "memory": f"{mib}MiB"})
    hosts = [{"name": name, "cpus": site.threads, "memory": f"{host_mib}MiB", "can_power": True, "boot_time": "5m",
              "watts": [watts * site.threads / 32 for watts in WATTS_OF_32_THREADS]} for name in allocated]
    return {"settings": {"power": {"enabled": site.power}, "migration": {"bandwidth": "1000MiB/s"}},
            "hosts": hosts, "vms": vms}


def enterprise(build: Path, archive: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        cluster, trace = Path(name, "cluster.json"), Path(name, "trace.csv")
        sizes = write_weeks(archive, trace)
        print_header("Enterprise weeks", *(title for title, _ in SITE_COLUMNS.values()))
        for title, site in SITES.items():
            cluster.write_text(json.dumps(site_cluster(site, sizes)))
            for policy in "none", "thr-mmt", "auto":
                figures = simulate(build, "--cluster", cluster, "--trace", trace, "--warm-up=2d", "--policy", policy)
                print_row(f"{title}, {policy}",
                          *(f"{figures[key]:.{decimals}f}" for key, (_, decimals) in SITE_COLUMNS.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", nargs="*", type=Path, metavar="DAY", help="a folder of one day's PlanetLab files")
    parser.add_argument("--enterprise", type=Path, metavar="ARCHIVE", help="a tar file of Bitbrains load")
    parser.add_argument("--build", type=Path, default="build")
    arguments = parser.parse_args()
    if missing := [day for day in arguments.days if not day.is_dir()]:
        parser.error(f"{missing[0]} is not a folder")
    if arguments.enterprise and not (arguments.enterprise.is_file() and tarfile.is_tarfile(arguments.enterprise)):
        parser.error(f"{arguments.enterprise} is not a tar file")
    week(arguments.build)
    if arguments.days:
        planetlab(arguments.build, arguments.days)
    else:
        print("\nPlanetLab was not run: name its folders in PLANETLAB. See docs/benchmarks.md.")
    if arguments.enterprise:
        enterprise(arguments.build, arguments.enterprise)
    else:
        print("\nThe enterprise weeks were not run: name their archive in ENTERPRISE. See docs/benchmarks.md.")


if __name__ == "__main__":
    main()
