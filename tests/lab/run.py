#!/usr/bin/python3
# Not the first python3 on PATH, which may not see the packages of tests/packages.txt.
"""Runs the lab tests, each in a process of its own: six at a time, and those with busy guests alone."""
import argparse
import os
import signal
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

HERE = Path(__file__).resolve().parent
LIMIT_S = 600


@dataclass(frozen=True)
class Test:
    name: str
    alone: bool


@dataclass(frozen=True)
class Outcome:
    test: Test
    passed: bool
    seconds: float
    output: str


def flatten(suite: unittest.TestSuite) -> Iterator[Test]:
    for case in suite:
        if isinstance(case, unittest.TestSuite):
            yield from flatten(case)
        else:
            method = getattr(case, case.id().rpartition(".")[2])
            yield Test(case.id(), any(hasattr(marked, "needs_whole_machine") for marked in (case, method)))


def select(patterns: list[str]) -> list[Test]:
    loader = unittest.TestLoader()
    tests = list(flatten(loader.discover(str(HERE))))
    if loader.errors:
        sys.exit("\n".join(map(str, loader.errors)))
    parts = [Path(pattern).name.removesuffix(".py") for pattern in patterns]
    for part in parts:
        if not any(part in test.name for test in tests):
            sys.exit(f"no lab test has {part!r} in its name; --list shows them all")
    return [test for test in tests if not parts or any(part in test.name for part in parts)]


def run(test: Test) -> Outcome:
    began = time.monotonic()
    # SIGINT, because it leaves a traceback of where the test was stuck.
    done = subprocess.run(
        ["timeout", "--foreground", "--verbose", "--signal=INT", "--kill-after=10", str(LIMIT_S),
         sys.executable, "-m", "unittest", test.name],
        env={**os.environ, "PYTHONPATH": str(HERE)}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, text=True, errors="replace")
    # A skip ends "OK (skipped=1)", and is no pass.
    passed = done.returncode == 0 and "OK" in done.stdout.splitlines()
    return Outcome(test, passed, time.monotonic() - began, done.stdout)


def run_all(tests: list[Test], jobs: int) -> Iterator[Outcome]:
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(run, test) for test in tests if not test.alone]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    yield from (run(test) for test in tests if test.alone)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="run the tests whose module.Class.method contains it")
    parser.add_argument("-j", "--jobs", type=int, default=6, help="how many to run at a time (default: 6)")
    parser.add_argument("-l", "--list", action="store_true", help="list the tests and run none")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the logs of tests that pass, too")
    options = parser.parse_args()
    tests = select(options.names)
    if options.list:
        print("\n".join(test.name for test in tests))
        return 0

    failed = []
    for outcome in run_all(tests, options.jobs):
        print(f"{'ok  ' if outcome.passed else 'FAIL'} {outcome.seconds:5.1f} s  {outcome.test.name}", flush=True)
        if options.verbose or not outcome.passed:
            print(outcome.output, flush=True)
        if not outcome.passed:
            failed.append(outcome.test.name)
    for name in failed:
        print(f"failed: {name}")
    print(f"{len(tests) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed or not tests else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
