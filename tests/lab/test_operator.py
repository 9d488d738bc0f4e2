"""What an operator does to real guests: drains, approvals, rules, moves by hand and pauses."""
import re
import threading

from harness import LabTest, holds_for
from harness.process import WAIT_S
from harness.product import program
from moves import Tap

APART = [{"name": "pair", "type": "apart", "vms": ["a", "b"]}]
ALL_DAY = [{"from": "00:00", "to": "24:00"}]


def actions(plan):
    return [(each["type"], each["vm"], each["from"], each["to"], each["reason"]) for each in plan["actions"]]


class OperatorTest(LabTest):
    def two_guests(self, **settings):
        """a and b on h1, too light to be moved for their load."""
        c = self.cluster(hosts=2, **{"tolerance": 1, **settings})
        c.lab["h1"].start_guest("a")
        c.lab["h1"].start_guest("b")
        return c

    def outcomes(self, c):
        return [(each["vm"], each["stage"]) for each in c.json("history", "--expired")["operations"]]

    def proposal(self, c):
        return c.wait(lambda: c.json("proposals")["proposals"], "a proposal")[0]

    def wait_until_apart(self, c):
        c.wait(lambda: sorted(c.lab.placement().values()) == [["a"], ["b"]], "a and b to be on separate hosts")
        c.wait(lambda: not c.get("status")["operations"], "the move to end")

    def stays_together(self, c):
        c.wait(lambda: not any(host["warming"] for host in c.get("status")["hosts"]), "full windows")
        holds_for(lambda: not c.get("status")["operations"], "nothing to begin", 2)
        self.assertEqual(c.lab.placement(), {"h1": ["a", "b"], "h2": []})


class Drain(OperatorTest):
    def test_a_host_is_emptied_and_stays_so_through_a_restart(self):
        c = self.two_guests()
        c.lab["h1"].define_guest("old")
        c.start()

        check = c.json("drain", "h1", "--check")
        self.assertEqual({(each["vm"], each["to"]) for each in check["actions"]}, {("a", "h2"), ("b", "h2")})
        self.assertEqual(check["stopped"], [{"vm": "old", "host": "h1"}])
        self.assertEqual(c.host_states()["h1"], "up")

        self.assertTrue(c.ctl("drain", "h1", "--check").stdout.endswith("Nothing blocks the drain.\n"))
        said = c.ctl("drain", "h1", "--wait").stdout
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["a", "b"]})
        self.assertRegex(said, r"(?s)migrate a from h1 to h2: done.*no VM runs on h1.*--stopped.*old")
        self.assertEqual(c.lab["h1"].defined(), ["old"])

        c.restart_daemon()
        c.ctl("drain", "h1", "--stopped", "--wait")
        self.assertEqual((c.lab["h1"].defined(), c.lab["h2"].defined()), ([], ["a", "b", "old"]))
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["a", "b"]})

        c.restart_daemon()
        c.wait_for_state("h1", "maintenance")
        c.wait_for_state("h2", "up")
        self.assertIn("maintenance", c.ctl("migrate", "a", "h1", status=1).stderr)
        c.ctl("undrain", "h1")
        self.assertEqual(c.host_states()["h1"], "up")

    def test_a_blocker_fails_the_wait_and_holds_up_no_other_guest(self):
        c = self.two_guests()
        c.lab["h1"].start_guest("local", disk=c.lab.local_disk("local"))
        c.start()
        done = c.ctl("drain", "h1", "--wait", status=1)
        self.assertEqual(c.lab.placement(), {"h1": ["local"], "h2": ["a", "b"]})
        self.assertRegex(done.stdout, r"(?s)Blockers:.*local .*local\.img")
        self.assertIn("blocked", done.stderr)
        c.wait(lambda: "local.img" in c.ctl("status").stdout, "status to show the blocker")

    def test_the_wait_outlasts_a_target_that_has_yet_to_report_and_a_restart(self):
        c = self.two_guests()
        c.start_daemon()
        c.start_agent("h1")
        c.wait_until_reported("h1")
        waiting = c.lab.process("wait", [program("placerctl"), "--socket", c.socket, "drain", "h1", "--wait"])
        waiting.start()
        waiting.wait_for_log("waiting for h2 to report")
        c.daemon.stop()
        waiting.wait_for_log("does not answer")
        c.start_daemon()
        c.start_agent("h2")
        self.assertEqual(waiting.wait(), 0)
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["a", "b"]})

    def test_modes_that_will_not_proceed_say_so(self):
        c = self.two_guests(mode="dry-run")
        c.start()
        self.assertIn("dry-run", c.ctl("drain", "h1").stderr)
        self.assertIn("dry-run", c.ctl("drain", "h1", "--wait", status=1).stderr)
        self.assertIn("dry-run", c.ctl("migrate", "a", status=1).stderr)
        self.assertIn("dry-run", c.ctl("approve", str(self.proposal(c)["batch"]), status=1).stderr)

        c.reload(mode="approve")
        c.wait(lambda: c.get("status")["mode"] == "approve", "the reload")
        self.assertIn("approve mode", c.ctl("drain", "h1", "--timeout", "500ms", status=1).stderr)
        self.assertEqual(c.lab.placement(), {"h1": ["a", "b"], "h2": []})
        c.wait(lambda: len(c.json("proposals")["proposals"]) == 2, "both proposals")
        c.ctl("approve", "--all", "--wait")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["a", "b"]})


class Approval(OperatorTest):
    def test_a_proposal_keeps_its_id_and_runs_once_approved(self):
        c = self.two_guests(mode="approve", rules=APART)
        c.start()
        first = self.proposal(c)
        self.stays_together(c)
        self.assertEqual(self.proposal(c)["id"], first["id"])
        self.assertRegex(c.ctl("status").stdout, rf"{first['batch']} +migrate {first['vm']} from h1 to h2 .*pair")

        c.ctl("approve", str(first["batch"]), "--wait")
        self.assertEqual(c.lab.placement()["h2"], [first["vm"]])
        self.assertIn("already done", c.ctl("approve", str(first["batch"])).stdout)

    def test_rejected_and_expired_proposals_never_run(self):
        c = self.two_guests(mode="approve", rules=APART)
        c.start()
        rejected = self.proposal(c)
        c.ctl("reject", str(rejected["batch"]))
        stale = self.proposal(c)
        self.assertNotEqual(stale["vm"], rejected["vm"])

        c.lab["h1"].virsh("destroy", rejected["vm"])
        c.wait(lambda: (stale["vm"], "expired") in self.outcomes(c), "the proposal to expire")
        c.ctl("approve", str(stale["batch"]), status=2)
        self.assertEqual(self.outcomes(c), [(rejected["vm"], "rejected"), (stale["vm"], "expired")])
        self.assertEqual(c.lab.placement(), {"h1": [stale["vm"]], "h2": []})


class Rules(OperatorTest):
    def test_an_apart_rule_is_repaired_and_its_kept_snapshot_gives_the_same_plan(self):
        c = self.two_guests(rules=APART, cooldown="0s")
        c.start()
        self.wait_until_apart(c)
        [move] = c.get("history")["operations"]
        self.assertEqual((move["cause"], move["stage"]), ("rule", "done"))

        for form in ([], ["--json"]):
            (c.lab.root / "kept").write_text(c.ctl("snapshot", str(move["plan"]), *form).stdout)
            self.assertEqual(actions(c.json("plan", "--cluster", "kept")), actions({"actions": [move]}))
        self.assertEqual(c.json("plan")["actions"], [])
        c.wait(lambda: re.search(r"h1 +no .*pair", c.ctl("explain", move["vm"]).stdout), "the rule to be the blocker")
        self.assertIn("pair", c.ctl("migrate", move["vm"], "h1", status=1).stderr)

    def test_an_apart_rule_from_tags_is_repaired(self):
        c = self.two_guests()
        c.start()
        for name in "ab":
            c.ctl("tag", name, "--apart", "pair")
        self.wait_until_apart(c)
        self.assertIn("pair", c.get("history")["operations"][0]["reason"])


class Control(OperatorTest):
    def test_migrate_and_cancel(self):
        name = "wëb \"1\" 主"
        c = self.cluster(hosts=2, tolerance=1)
        c.lab["h1"].start_guest(name)
        tap = Tap(c, "h2")
        c.start()
        self.assertIn(f'did you mean "{name}"', c.ctl("migrate", name.replace("ë", "e"), status=2).stderr)
        [move] = c.json("migrate", name, "--wait")["operations"]
        self.assertEqual((move["to"], move["stage"], move["cause"]), ("h2", "done", "operator"))
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": [name]})

        # The move's connection to its source is held up until it has been cancelled.
        cancelled = threading.Event()
        tap.before_write = lambda: cancelled.wait(WAIT_S)
        c.ctl("migrate", name, "h1")
        self.assertIn(f"migrate {name} from h2 to h1", c.ctl("status").stdout)
        c.ctl("cancel", name)
        cancelled.set()
        c.wait(lambda: self.outcomes(c) == [(name, "done"), (name, "cancelled")], "the move to be cancelled")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": [name]})
        self.assertIn("not being moved", c.ctl("cancel", name).stdout)
        self.assertEqual(len(c.json("history", "--vm", name, "--since", "1h", "--limit", "1")["operations"]), 1)

    def test_a_pause_holds_through_a_restart_until_resume(self):
        c = self.two_guests(rules=APART)
        c.start_daemon()
        c.ctl("pause", "storage upgrade")
        c.daemon.stop()
        c.start()
        self.assertRegex(c.ctl("status").stdout, r"\*\*\* PAUSED.*storage upgrade")
        self.stays_together(c)
        c.ctl("resume")
        self.wait_until_apart(c)

    def test_quiet_hours_let_only_drains_run(self):
        c = self.two_guests(rules=[{**APART[0], "hard": False}], quiet_hours=ALL_DAY)
        c.start()
        self.assertIn("Quiet hours", c.ctl("status").stdout)
        self.stays_together(c)
        c.ctl("drain", "h1", "--wait")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["a", "b"]})
