"""What the default policy learns and measures on real guests."""
import json
import re
import tempfile
from pathlib import Path

from harness import DIRTY, LabTest, busy, run_program
from scripted_load import ScriptedLoad


def vms(cluster):
    return {vm["name"]: vm for vm in cluster.get("snapshot").get("vms", [])}


def history_s(cluster, name):
    observed = vms(cluster).get(name, {}).get("forecast", {}).get("observed", "0s")
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
    return sum(float(number) * units[unit] for number, unit in re.findall(r"([\d.]+)(ms|s|m|h)", observed))


class Auto(LabTest):
    def test_a_forecast_survives_a_restart(self):
        c = self.cluster(hosts=1)
        c.lab["h1"].start_guest("vm1")
        c.start()
        c.wait(lambda: history_s(c, "vm1") >= 5, "five seconds of history")
        self.assertRegex(c.ctl("explain", "vm1").stdout, r"vm1 is forecast to use [\d.]+ threads")

        c.daemon.stop()
        c.start_daemon()
        c.wait(lambda: "vm1" in vms(c), "a report")
        self.assertGreaterEqual(history_s(c, "vm1"), 5)

    @busy
    def test_a_candidate_is_sampled_and_stays_if_its_move_would_not_converge(self):
        c = self.cluster(hosts=2, mode="approve", tolerance=1, migration={"bandwidth": "1MiB/s"})
        ScriptedLoad(c, writer=1, bystander=0.1)
        c.host_config("h2")["cpus"] = 4
        c.lab["h1"].start_guest("writer", load=DIRTY)
        c.lab["h2"].start_guest("bystander")

        # Until h2 reports there is no target, so the dirty rate is measured before any move.
        c.start_daemon()
        c.start_agent("h1")
        c.wait(lambda: vms(c).get("writer", {}).get("dirty_bytes_per_s"), "the writer's dirty rate")
        c.start_agent("h2")
        c.wait(lambda: any(host["name"] == "h2" and host.get("state", "up") == "up" and not host.get("warming")
                           for host in c.get("snapshot")["hosts"]), "h2's window to fill")

        plan = c.json("plan")
        self.assertEqual(plan["actions"], [])
        self.assertRegex(plan["unresolved"][0]["reason"], "writer rewrites its memory at .* would not converge")
        self.assertNotIn("dirty_bytes_per_s", vms(c)["bystander"])

        c.reload(migration={"bandwidth": "100GiB/s"})
        proposal, = c.wait(lambda: c.get("status")["proposals"], "a proposal, given a faster link")
        self.assertIn("writer", str(proposal))


class Simulated(LabTest):
    def test_the_daily_cycle_avoids_most_of_the_overload_for_little_energy(self):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))

        def figures(forecast):
            done = run_program("placerctl", "simulate", "--scenario", Path(__file__).parents[1] / "scenarios/week.yaml",
                               "--count=h=20", "--count=office=50", "--count=batch=10", "--count=steady=15",
                               "--set=interval=5m", f"--set=auto.forecast={forecast}", "--json", home=home,
                               timeout_s=280)
            return json.loads(done.stdout)["results"][0]["figures"]

        on, off = figures("true"), figures("false")
        self.assertLess(on["overload_percent"], off["overload_percent"] / 2)
        self.assertLess(on["energy_kwh"], off["energy_kwh"] * 1.05)
