"""From agents' reports to a real move."""
from harness import LabTest, holds_for
from moves import Tap, ended, wait_for_end, wait_until_known
from scripted_load import MARK, ScriptedLoad

# One guest is under the threshold and two are over it.
LOAD = 0.55
# Balancing is off, so that only the overload can be the cause of a move.
SETTINGS = {"tolerance": 1}


def overloaded_cluster(test, **settings):
    cluster = test.cluster(hosts=2, **SETTINGS, **settings)
    ScriptedLoad(cluster, vm1=LOAD, vm2=LOAD)
    for name in ("vm1", "vm2"):
        cluster.lab["h1"].start_guest(name, load=MARK)
    return cluster


def unresolved(cluster):
    return {(each["kind"], each["subject"]): each["reason"] for each in cluster.get("status")["unresolved"]}


class Overload(LabTest):
    def test_dry_run_proposes_once_and_changes_nothing(self):
        # There is only one guest to propose.
        c = overloaded_cluster(self, rules=[{"name": "pin", "type": "only-on", "vms": ["vm1"], "hosts": ["h1"]}])
        taps = [Tap(c, name) for name in ("h1", "h2")]
        c.start("--dry-run")
        proposal = c.daemon.wait_for_log("proposed")
        self.assertRegex(proposal, r"dry-run.*migrate vm2 from h1 to h2.*\d+%")

        holds_for(lambda: c.lab.placement() == {"h1": ["vm1", "vm2"], "h2": []}, "nothing moves", 5)
        self.assertEqual(c.daemon.lines("proposed"), [proposal])
        self.assertEqual(len(c.get("status")["proposals"]), 1)
        self.assertEqual(c.lab["h2"].defined(), [])
        self.assertEqual([kind for tap in taps for kind in tap.opened if kind != "ro"], [])

        # The taps do see a connection that can write, once there is one.
        c.restart_daemon()
        c.wait(lambda: c.lab["h2"].guests() == ["vm2"], "the move")
        self.assertIn("rw", taps[0].opened)

    def test_active_moves_one_of_two_busy_guests_exactly_once(self):
        c = overloaded_cluster(self, cooldown="0s")
        c.start()
        move = wait_for_end(c)
        moved = move["vm"]
        stayed, = {"vm1", "vm2"} - {moved}
        self.assertEqual([move[key] for key in ("stage", "cause", "from", "to")], ["done", "overload", "h1", "h2"])

        h2 = c.lab["h2"]
        used_s = h2.cpu_time_s(moved)
        holds_for(lambda: c.lab.placement() == {"h1": [stayed], "h2": [moved]}, "each has its own host", 5)
        self.assertEqual(len(c.get("history")["operations"]), 1)
        self.assertEqual(h2.load(moved), MARK)
        c.wait(lambda: h2.cpu_time_s(moved) > used_s + 0.5, "the moved guest to work on")

        kept = c.state_dir / f"plans/{move['plan']}.yaml"
        action, = c.json("plan", "--cluster", kept)["actions"]
        self.assertEqual((action["vm"], action["to"], action["reason"]), (moved, "h2", move["reason"]))

    def test_a_guest_on_a_local_disk_counts_as_load_and_stays(self):
        c = self.cluster(hosts=2, **SETTINGS)
        ScriptedLoad(c, local=LOAD, free=LOAD)
        c.lab["h1"].start_guest("local", disk=c.lab.local_disk("local"))
        c.lab["h1"].start_guest("free")
        c.start()
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.assertEqual(c.lab.placement(), {"h1": ["local"], "h2": ["free"]})
        self.assertIn("local.img", c.ctl("migrate", "local", "h2", status=1).stderr)

    def test_a_silent_host_is_no_target_until_it_reports_again(self):
        c = self.cluster(hosts=2, **SETTINGS)
        load = ScriptedLoad(c)
        for name in ("vm1", "vm2"):
            c.lab["h1"].start_guest(name)
        c.start()
        wait_until_known(c, "vm1", "vm2")
        c.agents["h2"].kill()
        c.wait_for_state("h2", "unknown")
        load.set(vm1=LOAD, vm2=LOAD)
        c.wait(lambda: ("overload", "h1") in unresolved(c), "an overload that cannot be relieved")
        self.assertEqual(ended(c), [])

        c.start_agent("h2")
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.assertEqual(len(c.lab["h2"].guests()), 1)
