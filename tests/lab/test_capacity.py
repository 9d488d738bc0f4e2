"""Capacity planning with a daemon, with files, and in the simulator's report."""
import json

from browser import Browser
from harness import LabTest
from monitoring import get

POLICIES = ["none", "auto", "balance", "pf", "queueing", "auction", "thr-mmt"]


class CapacityTest(LabTest):
    def test_from_the_room_that_is_left_to_a_week_without_a_host(self):
        c = self.cluster(hosts=3, mode="dry-run", window="1s", failover=1)
        for name in ("h1", "h2"):
            c.lab[name].start_guest(f"on-{name}")
        c.start()
        c.wait(lambda: c.json("capacity")["resources"][2]["peak"], "the allocations to be recorded")
        c.wait(lambda: len(json.loads(get(c.http, "/v1/load/names")[1])["vms"]) == 2, "both guests to be recorded")

        # Each host has 1 GiB, and without h3 each of the others holds its guest and four more.
        size = ("--vcpus", "1", "--memory", "200MiB")
        answer = c.json("capacity", *size)
        self.assertEqual([answer[key] for key in ("fits", "limited_by", "can_lose", "can_retire", "retire")],
                         [8, "memory", 2, 1, ["h3"]])
        self.assertIn("Room for:      8 more VMs of 1 vCPU and 200 MiB", c.ctl("capacity", *size).stdout)
        (c.lab.root / "now.yaml").write_text(c.ctl("snapshot").stdout)
        self.assertEqual(c.json("capacity", "--cluster", "now.yaml", *size)["fits"], 8)

        placements = c.json("place", "--count", "8", *size)["placements"]
        self.assertEqual([each["uri"] for each in placements],
                         [c.host_config(each["host"])["uri"] for each in placements])
        self.assertEqual(len(placements), 8)
        self.assertIn("room for 8 of the 9 VMs", c.ctl("place", "--count", "9", *size, status=1).stderr)

        runs = [c.json("simulate", "--policy", "none", *change)
                for change in (("--without", "h1"), ("--add-host", "h1=2"))]
        self.assertEqual([(run["hosts"], run["vms"], run["results"][0]["figures"]["hosts_on"]) for run in runs],
                         [(2, 2, 2), (5, 2, 5)])

        self.check_trend_of_a_trace(c)
        self.check_report(c)

    def check_trend_of_a_trace(self, c):
        """Two threads may be 80% busy. The load ends at 0.6 threads and grows by 0.02 a day."""
        (c.lab.root / "small.yaml").write_text(json.dumps({
            "hosts": [{"name": name, "cpus": 1, "memory": "1GiB"} for name in ("a", "b")],
            "vms": [{"name": "web", "host": "a", "vcpus": 1, "memory": "64MiB"}]}))
        series = [{"metric": {"domain": name}, "values": [[1893456000 + day * 86400, f"{0.2 + 0.02 * day:.2f}"]
                                                          for day in range(21)]} for name in ("web", "gone")]
        (c.lab.root / "cpu.json").write_text(json.dumps({"status": "success", "data": {"result": series}}))
        words = ("capacity", "--cluster", "small.yaml", "--trace", "cpu.json")
        self.assertIn('unknown VM "gone"', c.ctl(*words, status=2).stderr)
        answer = c.json(*words, "--skip-unknown")
        self.assertEqual((answer["resources"][0]["used"], answer["resources"][0]["days_left"]), (0.6, 50))
        self.assertEqual(answer["trend"]["full_at"][:10], "2030-03-12")

    def check_report(self, c):
        answer = c.json("simulate", "--since", "1h", "--policy", ",".join(POLICIES), "--set", "tolerance=0.25",
                        "--report", "report.html")
        browser = Browser(c)
        browser.driver.get((c.lab.root / "report.html").as_uri())
        self.assertEqual(browser.texts("h2")[0], f"Choose {answer['recommendation']['policy']}")
        self.assertIn("--set tolerance=0.25", browser.texts("code"))
        for width in (1400, 800, 320):
            browser.resize(width, 800)
            edges = browser.evaluate("[...document.querySelectorAll('tbody tr:first-child td')]"
                                     ".map(cell => cell.getBoundingClientRect().right)")
            self.assertEqual(len(edges), len(POLICIES))
            self.assertLessEqual(max(edges), width)
            self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), width)
        self.assertEqual(browser.evaluate("getComputedStyle(document.querySelector('td'), '::before').content"),
                         '"none"')
