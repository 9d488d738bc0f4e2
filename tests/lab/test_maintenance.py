"""Rolling maintenance, and the orders around it, on real hosts."""
import signal
import uuid

from harness import LabTest
from harness.chassis import give_boot_id
from harness.product import STRICT, check_output, program
from moves import wait_until_known
from scripted_load import MARK, ScriptedLoad

# Each notes what libvirt runs on the host at that moment.
PATCH = 'echo patch $PLACERD_HOST $(virsh -c "$PLACERD_URI" list --name) >>calls; echo patching'
HEALTH = 'echo health $PLACERD_HOST >>calls; test ! -e "ill-$PLACERD_HOST"'


def stages(cluster):
    maintenance = cluster.get("status")["maintenance"] or {"state": None, "hosts": []}
    return maintenance["state"], [host["stage"] for host in maintenance["hosts"]]


def calls(cluster):
    path = cluster.lab.root / "calls"
    return path.read_text().splitlines() if path.exists() else []


class MaintenanceTest(LabTest):
    def test_three_hosts_are_patched_under_load_and_one_fails_its_health_check(self):
        c = self.cluster(hosts=3, failover=1, tolerance=1)
        ScriptedLoad(c, a=0.3, b=0.3, c=0.3)
        for host, guest in zip(c.lab.hosts, "abc"):
            host.start_guest(guest, load=MARK)
            c.agent_configs[host.name]["interval"] = "500ms"
        c.start()
        wait_until_known(c, "a", "b", "c")
        command = ("maintain", "--all", "--exec", PATCH, "--health", HEALTH, "--reason", "new kernel")

        c.ctl("tag", "c", "--movable", "never")
        c.wait(lambda: c.ctl("maintain", "--all", "--check", status=None).returncode, "c to be tied")
        self.assertIn("no host was touched, because h3 cannot be drained", c.ctl(*command, status=1).stderr)
        self.assertEqual((stages(c), calls(c)), ((None, []), []))
        c.ctl("tag", "c", "--movable", "always")
        c.wait(lambda: not c.ctl("maintain", "--all", "--check", status=None).returncode, "c to be free")

        (c.lab.root / "ill-h2").touch()
        failed = c.ctl(*command, status=1)
        self.assertIn("h2: the health command exited with status 1; h2 stays drained", failed.stderr)
        self.assertRegex(failed.stdout,
                         r"(?s)h1 \(1 of 3\): draining.*migrate a from h1.*patching.*h1 \(1 of 3\): done")
        self.assertEqual(calls(c), ["patch h1", "health h1", "patch h2", "health h2"])
        self.assertEqual(c.host_states(), {"h1": "up", "h2": "maintenance", "h3": "up"})
        shown = c.ctl("status").stdout
        self.assertIn("drained (new kernel)", shown)
        self.assertIn("failed, 1 of 3 hosts done", shown)
        self.assertIn("add --resume", c.ctl(*command, status=1).stderr)

        (c.lab.root / "ill-h2").unlink()
        c.restart_daemon()
        c.wait_until_reported(*c.agents)
        self.assertEqual(c.json(*command, "--resume")["maintenance"]["state"], "done")
        self.assertEqual(calls(c)[4:], ["health h2", "patch h3", "health h3"])
        self.assertEqual(set(c.host_states().values()), {"up"})
        for guest in "abc":
            self.assertEqual(c.lab.host_of(guest).load(guest), MARK)
        drains = c.json("history", "--kind", "drain")["entries"]
        self.assertEqual(sorted((row["summary"], row["reason"], bool(row["user"])) for row in drains),
                         [(f"drain {name}", "new kernel", True) for name in ("h1", "h2", "h3")])

    def test_it_is_resumed_after_a_lost_terminal_and_waits_for_the_reboot(self):
        c = self.cluster(hosts=1)
        boot_id = give_boot_id(c.lab, c.agents["h1"])
        c.start()
        command = [program("placerctl"), "--socket", c.socket, "maintain", "h1", "--reboot", "--exec",
                   "echo begun >>calls; test -e quick || exec sleep 600"]
        client = c.lab.process("maintain", command, {**STRICT, "HOME": str(c.lab.root)})
        client.start()
        client.wait_until(lambda: calls(c), "the command")
        self.assertIn("another placerctl is running", c.ctl("maintain", "h1", "--exec", "true", status=1).stderr)
        self.assertIn("is at work on h1", c.ctl("undrain", "h1", status=1).stderr)
        client.send(signal.SIGHUP)
        self.assertEqual(client.wait(), 1)
        self.assertEqual(stages(c), ("interrupted", ["exec"]))

        (c.lab.root / "quick").touch()
        client.start("--resume")
        client.wait_for_log("h1: waiting for it to reboot")
        c.agents["h1"].stop()
        boot_id.write_text(f"{uuid.uuid4()}\n")
        c.start_agent("h1")
        self.assertEqual(client.wait(), 0)
        check_output("placerctl", client.log())
        self.assertEqual((calls(c), c.host_states()), (["begun", "begun"], {"h1": "up"}))

    def test_a_guest_returns_after_a_drain_and_starts_on_another_host(self):
        c = self.cluster(hosts=2, tolerance=1)
        h1, h2 = c.lab.hosts
        c.start()
        (c.lab.root / "a.xml").write_text(c.lab.domain_xml("a"))
        c.ctl("drain", "h2")
        c.ctl("submit", "a.xml", "--autostart", "--wait")
        self.assertEqual(h1.guests("--autostart"), ["a"])
        c.ctl("undrain", "h2")

        c.ctl("drain", "h1", "--reason", "new disks", "--wait")
        self.assertEqual(c.get("status")["hosts"][0]["drain_reason"], "new disks")
        self.assertIn("new disks", c.ctl("explain", "h1").stdout)
        self.assertIn("h1 is being drained (new disks)", c.ctl("history", "--kind", "migrate").stdout)
        moves = c.json("undrain", "h1", "--restore", "--wait")["operations"]
        self.assertEqual([(move["vm"], move["stage"]) for move in moves], [("a", "done")])
        self.assertEqual(c.lab.placement(), {"h1": ["a"], "h2": []})
        self.assertFalse(c.json("start", "a", "--wait")["changed"])

        h1.virsh("destroy", "--domain", "a")
        c.ctl("start", "a", "h2", "--wait")
        self.assertEqual((h1.defined(), h2.guests(), h2.guests("--autostart")), ([], ["a"], ["a"]))
