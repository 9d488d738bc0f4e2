"""Which guests `placerctl export` writes."""
import json
import re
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
        h2.define_guest("spare")
        c.start()
        c.wait(lambda: self.recorded(c) == {"web", "placerd-trial"}, "both running guests to be recorded")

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
