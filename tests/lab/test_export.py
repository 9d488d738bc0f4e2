"""Which guests `placerctl export` writes."""
import contextlib
import json
import re
import sqlite3
import urllib.request

from harness import LabTest
from harness.product import PROJECT

TRIAL_UUID = re.findall(r'TRIAL_UUID_PREFIX "(.{30})"', (PROJECT / "lib/model/snapshot.h").read_text())[0] + "000001"


class ExportTest(LabTest):
    def test_stopped_guests_are_exported_and_the_trial_guest_is_not(self):
        c = self.cluster(hosts=2, mode="dry-run", window="1s")
        h1, h2 = c.lab.hosts
        h1.start_guest("web")
        h1.start_guest("placerd-trial", extra=f"<uuid>{TRIAL_UUID}</uuid>", transient=True)
        h1.start_guest("old-trial", transient=True)
        h2.define_guest("spare")
        c.start()
        c.wait(lambda: self.recorded(c) == {"web", "old-trial"}, "the running guests to be recorded")
        self.assertNotIn("placerd-trial", c.ctl("vms").stdout)

        # Earlier releases recorded the trial guest.
        h1.virsh("destroy", "old-trial")
        c.wait(lambda: "old-trial" not in c.ctl("vms").stdout, "its absence to be reported")
        c.daemon.stop()
        with contextlib.closing(sqlite3.connect(c.state_dir / "load.db")) as db, db:
            self.assertEqual(db.execute("UPDATE names SET key = ? WHERE name = 'old-trial'", [TRIAL_UUID]).rowcount, 1)
        c.start_daemon()
        c.wait_until_reported(*c.agents)

        summary = c.json("export", "out", "--can-power")
        self.assertEqual((summary["vms"], summary["stopped_vms"]), (2, 1))
        vms = c.json("vms", "--cluster", "out/cluster.yaml")["vms"]
        self.assertEqual({vm["name"]: (vm["host"], vm["state"]) for vm in vms},
                         {"web": ("h1", "running"), "spare": ("h2", "stopped")})
        self.assertNotIn("trial", (c.lab.root / "out/trace.csv").read_text())
        c.ctl("simulate", "--cluster", "out/cluster.yaml", "--trace", "out/trace.csv", "--policy", "none,auto")

    @staticmethod
    def recorded(c):
        with urllib.request.urlopen(f"http://{c.http}/v1/load/names", timeout=30) as reply:
            return {vm["name"] for vm in json.load(reply)["vms"]}
