#!/usr/bin/env python3
"""Simulates auto on a synthetic week and on days of PlanetLab load, and prints Markdown tables."""
import argparse
import csv
import json
import statistics
import tempfile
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
    """Each quarter of the files is one kind of VM. They start packed by their full speed, with the other hosts off."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", nargs="*", type=Path, metavar="DAY", help="a folder of one day's PlanetLab files")
    parser.add_argument("--build", type=Path, default="build")
    arguments = parser.parse_args()
    if missing := [day for day in arguments.days if not day.is_dir()]:
        parser.error(f"{missing[0]} is not a folder")
    week(arguments.build)
    if arguments.days:
        planetlab(arguments.build, arguments.days)
    else:
        print("\nPlanetLab was not run: name its folders in PLANETLAB. See docs/benchmarks.md.")


if __name__ == "__main__":
    main()
