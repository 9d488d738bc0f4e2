"""Submitting new VMs to real hosts."""
import concurrent.futures
import re
import uuid

from harness import LabTest, domain_xml


class Admission(LabTest):
    def write(self, c, name, **shape):
        path = c.lab.root / f"{uuid.uuid4()}.xml"
        path.write_text(domain_xml(name, c.lab.image, **shape))
        return path

    def running(self, c):
        return sorted(name for guests in c.lab.placement().values() for name in guests)

    def states(self, c):
        return {request["vm"]: request["state"] for request in c.json("queue")["requests"]}

    def test_a_submitted_vm_runs_and_a_retry_starts_no_second_copy(self):
        c = self.cluster(hosts=2, templates=[{"name": "small", "vcpus": 1, "memory": "64MiB"}])
        c.start()
        advice = c.json("place", "--template", "small")
        self.assertEqual(advice["uri"], c.lab[advice["host"]].uri)

        name = "wëb 'one'"
        file = self.write(c, name, devices="<interface type='user'><model type='virtio'/></interface>")
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        request = c.json("submit", file, "--template", "small", "--wait")
        host = c.lab[request["host"]]
        self.assertEqual((request["state"], host.guests(), host.defined()), ("started", [name], [name]))
        self.assertEqual(host.virsh("domuuid", name).strip(), request["uuid"])
        self.assertRegex(host.virsh("dumpxml", "--inactive", name), r"placerd:.*template.*small")
        [mac] = re.findall("<mac .*>", host.virsh("dumpxml", name))
        self.assertIn(mac, host.virsh("dumpxml", "--inactive", name))

        self.assertTrue(request["changed"])
        request |= {"changed": False, "message": f"{name} was already submitted"}
        self.assertEqual(c.json("submit", file, "--template", "small", "--wait"), request)
        self.assertEqual([each["outcome"] for each in c.json("history", "--kind", "submit")["entries"]],
                         ["accepted", "unchanged", "unchanged"], "a retry asks before and after the next report")
        c.restart_daemon()
        self.assertEqual(c.json("submit", file, "--template", "small", "--wait"), request)
        self.assertEqual(self.running(c), [name])

    def test_a_vm_that_was_destroyed_since_the_last_report_is_not_said_to_be_started(self):
        c = self.cluster(hosts=1)
        c.agent_configs["h1"]["interval"] = "3s"
        c.start()
        h1, file = c.lab["h1"], self.write(c, "job")
        first = c.json("submit", file, "--wait")
        h1.virsh("destroy", "job")
        h1.virsh("undefine", "job")
        second = c.json("submit", file, "--wait")
        self.assertEqual((second["state"], h1.guests()), ("started", ["job"]))
        self.assertGreater(second["id"], first["id"])

        h1.virsh("destroy", "job")
        self.assertIn("has since stopped; start it on h1", c.ctl("submit", file, status=1).stderr)

    def test_the_queue_survives_a_restart_and_can_be_cancelled(self):
        c = self.cluster(hosts=1)
        c.start()
        c.ctl("pause")
        self.assertIn("paused", c.ctl("submit", "-", stdin=c.lab.domain_xml("kept")).stderr)
        c.ctl("submit", self.write(c, "dropped"), "--max-wait", "forever")
        c.daemon.kill()
        c.start_daemon()
        self.assertEqual(self.states(c), {"kept": "waiting", "dropped": "waiting"})
        self.assertIn('did you mean "dropped"', c.ctl("queue", "cancel", "droped", status=2).stderr)
        c.ctl("queue", "cancel", "dropped")
        c.ctl("resume")
        c.wait(lambda: self.states(c) == {"kept": "started", "dropped": "cancelled"}, "the start")
        self.assertEqual(self.running(c), ["kept"])

    def race(self, c, files, states, blocker):
        """Submits all at once, and waits until the requests are in `states` and the rest wait for `blocker`."""
        with concurrent.futures.ThreadPoolExecutor(len(files)) as pool:
            requests = list(pool.map(lambda file: c.json("submit", file, "--max-wait", "forever"), files))
        c.wait(lambda: sorted(self.states(c).values()) == states, "the winners to start")
        c.wait(lambda: [blocker in item["reason"] for item in c.json("plan")["unresolved"]] ==
               [True] * states.count("waiting"), "the losers to be told why")
        return [request["id"] for request in requests]

    def test_simultaneous_requests_cannot_take_the_same_room(self):
        c = self.cluster(hosts=1)
        c.start()
        self.race(c, [self.write(c, name, memory_mib=600) for name in "abc"], ["started", "waiting", "waiting"], "MiB")
        late = c.json("submit", self.write(c, "d", memory_mib=600), "--max-wait", "2s", "--wait", status=1)
        self.assertRegex(late["detail"], r"not started within 2s.*MiB")
        self.assertEqual(len(self.running(c)), 1)

    def test_simultaneous_requests_cannot_slip_past_a_rule_or_start_twice(self):
        c = self.cluster(hosts=2, rules=[{"name": "dbs", "type": "apart", "vms": ["db*"]}])
        c.start()
        ids = self.race(c, [self.write(c, f"db{n}") for n in range(3)] * 2, ["started", "started", "waiting"], "dbs")
        self.assertEqual([len(guests) for guests in c.lab.placement().values()], [1, 1])
        self.assertEqual(ids[:3], ids[3:])

    def test_refusals_come_at_once_with_the_reason(self):
        c = self.cluster(hosts=1, templates=[{"name": "small", "vcpus": 1, "memory": "64MiB"}])
        c.lab["h1"].define_guest("taken")
        taken_uuid = c.lab["h1"].virsh("domuuid", "taken").strip()
        c.start()
        (c.lab.root / "torn.xml").write_text(c.lab.domain_xml("torn")[:-30])
        (c.lab.root / "network.xml").write_text("<network><name>n</name></network>")
        for words, status, cause in [
            ([self.write(c, "huge", memory_mib=4096)], 1, r"4 GiB"),
            ([self.write(c, "wide", vcpus=20)], 1, r"20 vCPUs"),
            ([self.write(c, "taken")], 1, r"taken on h1 already has that name"),
            ([self.write(c, "other", extra=f"<uuid>{taken_uuid.upper()}</uuid>")], 1, r"already has that UUID"),
            (["torn.xml"], 2, r"torn\.xml: .*line \d+"),
            (["network.xml"], 2, r"network\.xml: .*domain"),
            ([self.write(c, "a"), "--template", "smal"], 2, r'did you mean "small"'),
            ([self.write(c, "a"), "--max-wait", "30"], 2, r"max_wait"),
        ]:
            with self.subTest(cause):
                self.assertRegex(c.ctl("submit", *words, status=status).stderr, cause)
        self.assertEqual((self.states(c), self.running(c)), ({}, []))
