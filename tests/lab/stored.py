"""For tests of what a daemon stores, which need no hosts."""
import contextlib
import shutil
import sqlite3
import time
from pathlib import Path
from typing import Any

from harness import Cluster

FIXTURES = Path(__file__).resolve().parents[1] / "state"


def absent_hosts(cluster: Cluster, count: int = 3) -> list[dict[str, str]]:
    return [{"name": f"h{n}", "uri": f"qemu+unix:///session?socket={cluster.lab.root}/none{n}"}
            for n in range(1, count + 1)]


def drained(daemon: Cluster) -> list[str]:
    return [host["name"] for host in daemon.get("status")["hosts"] if host["drained"]]


def run_sql(path: Path, sql: str, *values: Any) -> list[Any]:
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, values).fetchall()


def add_history(daemon: Cluster, first: int, last: int) -> None:
    """Adds migrations with those ids, which have just ended, to the state.db of a stopped daemon."""
    run_sql(daemon.state_dir / "state.db",
            "WITH ids(id) AS (SELECT ?1 UNION ALL SELECT id + 1 FROM ids WHERE id < ?2) INSERT INTO history"
            " (id, batch_id, plan_id, type, cause, stage, vm, vm_key, source, target, reason, detail,"
            " created_ms, started_ms, ended_ms)"
            " SELECT id, id, 0, 'migrate', 'operator', 'done', 'vm', 'vm', 'h1', 'h2', 'asked', NULL, ?3, ?3, ?3"
            " FROM ids", first, last, int(time.time() * 1000))


def move_state_away(daemon: Cluster) -> None:
    folder = daemon.lab.root / f"old-{time.monotonic_ns()}"
    folder.mkdir()
    for path in daemon.state_dir.glob("state.db*"):
        shutil.move(path, folder)
