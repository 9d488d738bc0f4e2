"""Recorded load: its routes, and its way through export into the simulator."""
import csv
import json
import statistics
import urllib.error
import urllib.request

from harness import LabTest
from scripted_load import ScriptedLoad

ODD_NAMES = ["=1+1", "007", "mar1"]


class LoadTest(LabTest):
    def get(self, target):
        try:
            with urllib.request.urlopen(f"http://{self.c.http}/v1/load{target}", timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            with refusal:
                return {"status": refusal.code, **json.load(refusal)["error"]}

    def wait_for_points(self, count, active_vms):
        def recorded():
            return [point["active_vms"] for point in self.get("")["points"][-count:]] == [active_vms] * count
        self.c.wait(recorded, f"{count} points with {active_vms} VMs")

    def export(self, *words):
        summary = self.c.json("export", "out", *words)
        with open(self.c.lab.root / summary["trace"], newline="") as trace:
            return summary, list(csv.DictReader(trace))

    def simulate(self, policy):
        events = self.c.lab.root / "events.jsonl"
        self.c.ctl("simulate", "--cluster", "out/cluster.yaml", "--trace", "out/trace.csv", "--policy", policy,
                   "--events", events)
        return [json.loads(line) for line in events.read_text().splitlines()]

    def test_the_simulator_relieves_an_overload_that_was_recorded_in_dry_run(self):
        c = self.c = self.cluster(hosts=2, mode="dry-run", window="2s", thresholds={"cpu": {"low": 0.1, "high": 0.3}})
        ScriptedLoad(c, a=0.2, b=0.2)
        for name in ("a", "b"):
            c.lab["h1"].start_guest(name)
        c.start()

        def overloaded_points():
            points = self.get("")["points"][-5:]
            # The cluster has two threads, so h1's load is twice the cluster's.
            return points if sum(point["hosts_on"] == 2 and point["cpu"] > 0.16 for point in points) == 5 else None
        points = c.wait(overloaded_points, "five points of overload")
        c.restart_daemon()
        c.wait_until_reported("h1", "h2")

        summary, rows = self.export("--since", points[0]["time"])
        self.assertEqual((summary["hosts"], summary["vms"], summary["step_s"]), (2, 2, 2))
        loads = [float(row["cpu_used"]) for row in rows if row["vm"] == "a" and row["cpu_used"]]
        self.assertAlmostEqual(statistics.median(loads), 0.2, delta=0.08)
        series = self.get(f"?vm=a&since={summary['since']}&until={summary['until']}")
        self.assertEqual(loads, [point["cpu_used"] for point in series["points"] if point["cpu_used"] is not None])
        self.assertEqual(self.simulate("none"), [])
        self.assertEqual([(event["type"], event["from"], event["to"]) for event in self.simulate("balance")][:1],
                         [("migrate", "h1", "h2")])

    def test_export_keeps_names_as_text_and_vms_that_came_or_went(self):
        c = self.c = self.cluster(hosts=2, mode="dry-run", window="1s")
        h1, h2 = c.lab.hosts
        for name in ODD_NAMES:
            h1.start_guest(name)
        h2.start_guest("gone", transient=True)
        c.start()
        self.wait_for_points(2, active_vms=4)
        h2.virsh("destroy", "gone")
        self.wait_for_points(1, active_vms=3)
        h2.start_guest("late")
        self.wait_for_points(2, active_vms=4)

        summary, rows = self.export("--can-power")
        uuids = {vm["uuid"] for vm in c.get("vms")["vms"] if vm["name"] in ODD_NAMES}
        self.assertEqual({row["vm"] for row in rows}, uuids | {"gone", "late"})
        last = [row for row in rows if row["vm"] == "gone"][-1]
        self.assertEqual((last["cpu_used"], last["memory_used"]), ("0.000", "0"))
        self.assertEqual((summary["rows"], summary["waiting_vms"]), (len(rows), 0))
        vms = c.json("vms", "--cluster", "out/cluster.yaml")["vms"]
        self.assertEqual({vm["name"]: vm["host"] for vm in vms},
                         {**dict.fromkeys(ODD_NAMES, "h1"), "gone": "h2", "late": "h2"})
        self.assertEqual(self.simulate("none"), [])

        series = self.get("")
        self.assertEqual(series["points"][-1]["hosts_on"], 2)
        self.assertAlmostEqual(series["used_kwh"], sum(point["watts"] for point in series["points"]) / 3.6e6, 3)
        self.assertEqual(self.get("?host=h1")["points"][-1]["active_vms"], 3)
        self.assertIn("--force", c.ctl("export", "out", status=2).stderr)
        self.assertLessEqual(self.export("--force", "--step", "1d")[0]["rows"], 10)

    def test_an_empty_recording_and_bad_periods(self):
        c = self.c = self.cluster(hosts=0, window="1h")
        c.config["hosts"] = [{"name": "h1", "uri": f"qemu+unix:///session?socket={c.lab.root}/none"}]
        c.start_daemon()
        self.assertEqual(self.get("")["points"], [])
        for target, status, cause in [
            ("?since=soon", 400, "since: expected a duration"), ("?since=1h&until=2h", 400, "before until"),
            ("?step=0s", 400, "step:"), ("?host=h1&vm=a", 400, "not both"), ("?vm=a", 404, '"a"'),
            ("/frames?of=racks", 400, "hosts or vms"),
        ]:
            reply = self.get(target)
            self.assertEqual(reply["status"], status, target)
            self.assertIn(cause, reply["message"])
        self.assertIn("no load is recorded", c.ctl("export", "out", status=1).stderr)
        self.assertFalse((c.lab.root / "out").exists())
