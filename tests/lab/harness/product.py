"""Running placerd's own programs, from $PLACERD_BIN, so that no sanitizer report goes unnoticed."""
import os
import re
import subprocess
from pathlib import Path
from typing import Mapping

from .process import WAIT_S, environment

PROJECT = Path(__file__).resolve().parents[3]

STRICT = {
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_DEBUG": "fatal-criticals",
    "G_SLICE": "always-malloc",
}


def program(name: str) -> Path:
    return Path(os.environ.get("PLACERD_BIN", PROJECT / "build/asan/bin")).resolve() / name


def check_output(name: str, output: str) -> None:
    if report := re.search(r"^.*(ERROR: \w+Sanitizer|runtime error:|-CRITICAL \*\*|GLib-WARNING)", output, re.M):
        raise AssertionError(f"{name} reported a bug:\n{output[report.start():][:8000]}")


def run_program(name: str, *words: str | Path, home: Path, status: int | None = 0, stdin: str = "",
                env: Mapping[str, str] = {}, timeout_s: float = 2 * WAIT_S) -> subprocess.CompletedProcess[str]:
    """Runs it to its end in `home`. Fails unless it exits with `status`; None accepts any but a crash."""
    done = subprocess.run([program(name), *words], cwd=home, env={**environment(home), **STRICT, **env}, input=stdin,
                          capture_output=True, text=True, errors="replace", timeout=timeout_s)
    check_output(name, done.stderr)
    assert done.returncode == status or (status is None and done.returncode >= 0), (
        f"{name} {' '.join(map(str, words))} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done
