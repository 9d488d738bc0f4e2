"""Tags, priorities and reservations that are set through the API, and what placerd then does with them."""
import json

from harness import LabTest
from monitoring import get
from moves import wait_until_known
from scripted_load import ScriptedLoad


class TagApiTest(LabTest):
    def tag(self, status=200, **body):
        got, text = self.c.request("POST", "/v1/tag", body)
        self.assertEqual(got, status, text)
        return json.loads(text)

    def test_a_host_is_kept_for_a_tenant_whose_reservation_counts(self):
        rule = {"name": "acme", "type": "never-on", "except_tags": ["acme"], "hosts": ["h1"]}
        c = self.c = self.cluster(hosts=2, mode="dry-run")
        ScriptedLoad(c)
        h1 = c.lab["h1"]
        for name in ("ours", "theirs"):
            h1.start_guest(name)
        c.start()
        wait_until_known(c, "ours", "theirs")
        self.assertIn("dry-run", self.tag(409, vm="ours", tags=["acme"])["error"]["message"])
        c.reload(mode="active")
        c.wait(lambda: c.get("status")["mode"] == "active", "the new mode")

        before = h1.virsh("dumpxml", "ours")
        for mistake, message in [({"priority": 1.5}, "a whole number"), ({"priority": [1]}, "expected a number"),
                                 ({"reserved_cpu": 2000}, "reserves 2000 threads but has only 1 vCPU"),
                                 ({"reserved_cpu": -1}, "a number of threads"),
                                 ({"reserved_memory": "1GiB"}, "reserves 1GiB of memory but has only 64MiB"),
                                 ({"reserved_memory": "64"}, "a size with a unit"),
                                 ({"movable": "nevr"}, 'did you mean "never"'), ({"soft": True}, "go with")]:
            self.assertIn(message, self.tag(400, vm="ours", tags=["acme"], **mistake)["error"]["message"])
        self.assertIn('did you mean "ours"', self.tag(404, vm="our", tags=["acme"])["error"]["message"])
        self.assertEqual(h1.virsh("dumpxml", "ours"), before)

        edits = [{"tags": ["acme", "<é&'>"], "priority": -3, "reserved_cpu": 0.5, "reserved_memory": "32MiB"},
                 {"apart": ["db"]}, {"never_on": ["h9"], "soft": True}]
        self.assertEqual([self.tag(vm="ours", reason="new tenant", **edit)["changed"] for edit in edits * 2],
                         [True] * 3 + [False] * 3)
        self.assertFalse(self.tag(vm="ours", remove=["absent"])["changed"])
        self.assertIn("reserved_cpu", h1.virsh("dumpxml", "--inactive", "ours"))
        self.assertIn("priority: -3\nreserved CPU: 0.5\nreserved memory: 32 MiB\n", c.ctl("tag", "ours").stdout)
        self.assertRegex(c.ctl("history", "--kind", "tag").stdout, "tag ours --apart db.*new tenant")

        def reported():
            vm, = json.loads(get(c.http, "/v1/vms?name=ours")[1])["vms"]
            return [vm.get(key) for key in ("tags", "priority", "reserved_cpu", "reserved_memory_bytes")]

        c.wait(lambda: reported() == [["acme", "<é&'>"], -3, 0.5, 32 << 20], "the agent's report")
        self.assertGreaterEqual(c.json("plan")["hosts"][0]["before"]["cpu"], 0.5)

        c.reload(rules=[rule])
        c.wait(lambda: c.lab.placement() == {"h1": ["ours"], "h2": ["theirs"]}, "the other tenant to leave")
        self.assertTrue(c.json("tag", "ours", "--reserved-cpu", "0", "--reserved-memory", "")["changed"])
        c.wait(lambda: reported()[2:] == [None, None], "the reservations to end")
