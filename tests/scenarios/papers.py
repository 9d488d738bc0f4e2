#!/usr/bin/env python3
"""Runs the four papers' experiments over many seeds, and prints each paper's own measures as Markdown tables."""
import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Results = dict[str, Json]  # by policy

QUEUEING_TASKS = [50, 200, 400, 500, 600, 800, 1000]
PF_SCENARIOS = [  # each size is hosts, VMs and containers
    ("pf-fixed", [(hosts, 2 * hosts, 6 * hosts) for hosts in range(10, 91, 20)]),
    ("pf-fixed", [(100, vms, 3 * vms) for vms in range(100, 201, 20)]),
    ("pf-varied", [(5, 15, 50), (10, 30, 100), (20, 100, 500), (60, 250, 1000), (120, 500, 2000)]),
]


@dataclass
class Runner:
    placerctl: str
    seeds: int
    also: list[str]
    planetlab: str | None

    def run(self, scenario: str, policies: list[str], *options: str) -> Results:
        command = [self.placerctl, "simulate", "--scenario", str(Path(__file__).with_name(f"{scenario}.yaml")),
                   "--seeds", str(self.seeds), "--json", *options, "--policy"]

        def run_policy(policy: str) -> Json:
            done = subprocess.run([*command, policy], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                sys.exit(done.stderr.strip() or f"{scenario} under {policy} ended with status {done.returncode}")
            result: Json = json.loads(done.stdout)["results"][0]
            return result

        print(" ".join([scenario, *options]), file=sys.stderr)
        names = list(dict.fromkeys(policies + self.also))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(names, pool.map(run_policy, names)))


def cell(result: Json, key: str, decimals: int) -> str:
    spread = result.get("spread", {}).get(key)
    return f"{result['figures'][key]:.{decimals}f}" + ("" if spread is None else f" ± {spread:.{decimals}f}")


def row(title: str, results: Iterable[Json], key: str, decimals: int) -> list[str]:
    return [title, *(cell(result, key, decimals) for result in results)]


def mean_row(title: str, sizes: list[Results], key: str, decimals: int) -> list[str]:
    means = (statistics.fmean(size[policy]["figures"][key] for size in sizes) for policy in sizes[0])
    return [title, *(f"{mean:.{decimals}f}" for mean in means)]


def saving_row(title: str, sizes: list[Results], own: str, key: str) -> list[str]:
    """By how much the paper's policy lies below each other one, as a mean over the sizes."""
    savings = (statistics.fmean(1 - size[own]["figures"][key] / size[policy]["figures"][key] for size in sizes)
               for policy in sizes[0])
    return [title, *("" if policy == own else f"{100 * saving:.1f} %" for policy, saving in zip(sizes[0], savings))]


def print_table(title: str, policies: Results, rows: list[list[str]]) -> None:
    print(f"| {' | '.join([title, *policies])} |\n|---|{'--:|' * len(policies)}")
    for cells in rows:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def auction(runner: Runner) -> None:
    results = runner.run("auction", ["auction", "random"])
    measures = {"cpu_deviation_percent": "CPU deviation", "memory_deviation_percent": "RAM deviation",
                "cpu_percent": "CPU", "memory_percent": "RAM"}
    rows = [row(f"{title}, group {group + 1}, %", (result["groups"][group] for result in results.values()), key, 1)
            for key, title in measures.items() for group in range(3)]
    print_table("Auction", results, [*rows, row("Migrations", results.values(), "migrations", 0)])


def queueing(runner: Runner) -> None:
    sizes = [runner.run("queueing", ["queueing", "round-robin", "most-full"], f"--count=task={tasks}")
             for tasks in QUEUEING_TASKS]
    rows = [row(f"Hosts on, {tasks} tasks", size.values(), "hosts_on", 1) for tasks, size in zip(QUEUEING_TASKS, sizes)]
    print_table("Queueing", sizes[0], [
        *rows, saving_row("Fewer hosts on under queueing", sizes, "queueing", "hosts_on"),
        mean_row("Started in time, %", sizes, "started_percent", 2), mean_row("Mean wait, s", sizes, "mean_wait_s", 1),
        mean_row("Migrations", sizes, "migrations", 0)])


def pf(runner: Runner) -> None:
    load = ["--planetlab", runner.planetlab] if runner.planetlab else []
    for number, (scenario, counts) in enumerate(PF_SCENARIOS, 1):
        sizes = [runner.run(scenario, ["pf", "first-fit", "least-full", "most-full"], f"--count=host={hosts}",
                            f"--count=vm={vms}", f"--count=container={containers}", *load)
                 for hosts, vms, containers in counts]
        rows = [row(f"kWh, {'/'.join(map(str, count))}", size.values(), "energy_kwh", 1)
                for count, size in zip(counts, sizes)]
        print_table(f"Power Full, scenario {number}", sizes[0], [
            *rows, saving_row("Energy saved by pf", sizes, "pf", "energy_kwh"),
            mean_row("Overload, %", sizes, "overload_percent", 2),
            mean_row("Containers placed, %", sizes, "containers_percent", 1)])


def balance(runner: Runner) -> None:
    rows = []
    for servers in "equal", "unlike":
        results = runner.run(f"balance-{servers}", ["balance", "random", "round-robin", "least-full"])
        rows += [row(f"Balance factor, {servers} servers", results.values(), "balance_factor", 3),
                 row(f"Requests met, {servers} servers, %", results.values(), "started_percent", 1)]
    print_table("Balance", results, rows)


def main() -> None:
    papers = {paper.__name__: paper for paper in (auction, queueing, pf, balance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", nargs="*", help=f"any of {', '.join(papers)}; by default all")
    parser.add_argument("--placerctl", default="build/bin/placerctl")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--also", default="", help="more policies, with commas between")
    parser.add_argument("--planetlab", help="a directory of one day's PlanetLab files, for pf")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.papers if name not in papers]:
        parser.error(f"unknown paper {unknown[0]}; expected any of {', '.join(papers)}")
    also = [name for name in arguments.also.split(",") if name]
    runner = Runner(arguments.placerctl, arguments.seeds, also, arguments.planetlab)
    for name in arguments.papers or papers:
        papers[name](runner)


if __name__ == "__main__":
    main()
