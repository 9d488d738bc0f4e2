"""The files in state_dir: a lost write-ahead log, damage, backups, and a wrong clock."""
import getpass
import os
import re
import subprocess
import time
from pathlib import Path

from harness import LabTest
from harness.product import PROJECT
from standby import hold
from stored import absent_hosts, add_history, drained, run_sql

YEAR_S = 365 * 24 * 3600
RUBBISH = b"rubbish " * 1000


def orders(c):
    return (drained(c), c.get("status")["pause_reason"], hold(c),
            [(each["vm"], each["state"]) for each in c.json("queue")["requests"]],
            [each["id"] for each in c.get("history")["operations"]])


class StateFiles(LabTest):
    def setUp(self):
        self.c = self.cluster(hosts=0)
        self.c.config["hosts"] = absent_hosts(self.c)
        self.c.start_daemon()

    def give_orders(self):
        c = self.c
        c.daemon.stop()
        add_history(c, 101, 102)
        c.start_daemon()
        c.ctl("drain", "h1")
        c.ctl("submit", "-", "--max-wait", "1h", stdin=c.lab.domain_xml("new"))
        c.wait(lambda: c.json("queue")["requests"][0]["detail"], "the request to be tried")
        c.ctl("pause", "new disks")
        return ["h1"], "new disks", "", [("new", "waiting")], [101, 102]

    def test_acknowledged_orders_survive_a_kill_and_the_loss_of_the_log(self):
        c, log = self.c, self.c.state_dir / "state.db-wal"
        for n, harm in enumerate([log.unlink, lambda: log.write_bytes(b""), lambda: log.write_bytes(RUBBISH)], 1):
            c.ctl("drain", f"h{n}")
            c.ctl("pause", f"round {n}")
            c.daemon.kill()
            harm()
            c.start_daemon()
            self.assertEqual(orders(c)[:3], (["h1", "h2", "h3"][:n], f"round {n}", ""))
        self.assertIn(RUBBISH, [path.read_bytes() for path in c.state_dir.glob("damaged-*/state.db-wal")])
        c.daemon.wait_for_log("state.db-wal is damaged")

    def test_a_backup_is_restored_as_the_manual_says(self):
        c, backup = self.c, self.c.lab.root / "backup.db"
        given = self.give_orders()
        self.assertEqual(c.json("backup", backup), {"file": str(backup), "size_bytes": backup.stat().st_size})
        self.assertEqual(backup.stat().st_mode & 0o777, 0o600)
        self.assertIn("--force", c.ctl("backup", backup, status=2).stderr)
        self.assertIn("not a regular file", c.ctl("backup", c.lab.root, "--force", status=2).stderr)
        self.assertIn("cannot write", c.ctl("backup", "no/such/folder", status=1).stderr)
        c.ctl("drain", "h2")
        c.daemon.kill()

        damaged = {"state.db": b"", "state.db-wal": RUBBISH}
        for name, content in damaged.items():
            (c.state_dir / name).write_bytes(content)
        c.start_daemon()
        self.assertRegex(hold(c), "state.db is damaged.*placerctl backup")
        self.assertIn("state.db is damaged", c.ctl("backup", backup, "--force", status=1).stderr)
        c.daemon.stop()

        steps = re.search(r"```sh\n(systemctl stop.*?)```", (PROJECT / "docs/failures.md").read_text(), re.S)[1]
        steps = re.sub("systemctl.*", "", steps).replace("/var/lib/placerd", str(c.state_dir))
        steps = steps.replace("/var/backups/placerd.db", str(backup))
        steps = steps.replace("-o placerd -g placerd", f"-o {getpass.getuser()} -g {os.getgid()}")
        subprocess.run(["sh", "-ec", steps], cwd=c.lab.root, check=True)
        c.start_daemon()
        self.assertEqual(orders(c), given)
        c.ctl("drain", "h3")
        aside, = c.state_dir.glob("old-*")
        self.assertEqual({name: (aside / name).read_bytes() for name in damaged}, damaged)

    def test_starts_with_the_clock_a_year_off_expire_nothing(self):
        c, library = self.c, self.c.lab.root / "clock.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        Path(__file__).with_name("harness") / "clock.c"], check=True)
        given = self.give_orders()
        c.daemon.env["LD_PRELOAD"] = str(library)
        c.daemon.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        for years in (1, 1, 0, -1, 0):
            c.daemon.env["LAB_CLOCK_SHIFT_S"] = str(years * YEAR_S)
            c.restart_daemon()
            c.ctl("resume")
            c.ctl("pause", "new disks")
            self.assertEqual(orders(c), given)
        self.assertEqual(len(c.daemon.lines("the clock is .* (ahead of|behind) the stored state")), 4)
        self.assertEqual(len(c.json("history", "--kind", "resume")["entries"]), 5)
        c.daemon.stop()
        (stored_ms,), = run_sql(c.state_dir / "state.db", "SELECT wall_ms FROM clock")
        self.assertAlmostEqual(stored_ms / 1000, time.time(), delta=3600)
