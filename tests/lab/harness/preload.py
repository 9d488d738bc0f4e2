"""Libraries that make one machine look like several to the programs that they are preloaded into."""
import shutil
import subprocess
from pathlib import Path

from .process import Process

BUILT = Path(__file__).resolve().parents[3] / "build/lab/libraries"


def preload(process: Process, name: str, root: Path, **variables: str) -> None:
    """From its next start, the process has NAME.c preloaded. The library goes in `root`, where any user can read it."""
    source, built, library = Path(__file__).with_name(f"{name}.c"), BUILT / f"{name}.so", root / f"{name}.so"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        BUILT.mkdir(parents=True, exist_ok=True)
        draft = BUILT / f"{root.name}.draft"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", draft, source], check=True)
        draft.replace(built)
    if not library.exists():
        shutil.copy(built, library)
    process.env |= {"LD_PRELOAD": f"{process.env.get('LD_PRELOAD', '')} {library}".strip(), **variables}
    if "ASAN_OPTIONS" in process.env:
        process.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
