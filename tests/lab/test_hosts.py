"""What the agent reports of hosts that are less tidy than the lab's usual ones, and a host that is renamed."""
import json
import os
import re
import signal
import struct
import threading
import xml.etree.ElementTree as ET

from harness import LabTest, domain_xml
from relays import LibvirtRelay, procedure

PROCEDURE_LIST_POOLS = 281
VIR_ERR_INTERNAL_ERROR = 1


def vm(c, name):
    return next((each for each in c.get("vms")["vms"] if each["name"] == name), {})


def facts(c, name):
    return next(host for host in c.get("snapshot")["hosts"] if host["name"] == name)["facts"]


class ModularDaemons(LibvirtRelay):
    """Debian 12 has only libvirtd. Like virtqemud, this keeps one link to the storage daemon for each client."""

    def __init__(self, lab, host):
        self._restarts = 0
        self._links = {}  # by the thread that serves a client, the count of restarts when it connected
        self.storage_is_down = False
        super().__init__(lab, host, lab.root / "virtqemud.sock")

    def restart_storage(self):
        self._restarts += 1

    def _relay(self, client):
        self._links[threading.get_ident()] = self._restarts
        super()._relay(client)

    def on_reply(self, message):
        reachable = self._links[threading.get_ident()] == self._restarts and not self.storage_is_down
        if reachable or procedure(message) != PROCEDURE_LIST_POOLS:
            return message
        text = b"client socket is closed."
        error = struct.pack(">iiii", VIR_ERR_INTERNAL_ERROR, 0, 1, len(text)) + text + struct.pack(">i28x", 2)
        return struct.pack(">i", 28 + len(error)) + message[4:24] + struct.pack(">i", 1) + error


class Reports(LabTest):
    def test_each_of_many_frozen_qemus_is_named(self):
        c = self.cluster(hosts=1)
        h1, names = c.lab["h1"], {f"vm{number}" for number in range(5)}
        for name in names:
            h1.start_guest(name)
        c.start()
        for name in names:
            os.kill(h1.guest_pid(name), signal.SIGSTOP)
        c.wait(lambda: {vm["name"] for vm in c.get("vms")["vms"] if "frozen" in vm} == names, "all to be named")
        self.assertEqual(c.host_states(), {"h1": "up"})

    def test_a_frozen_qemu_is_named_and_stays_while_its_host_is_drained(self):
        c = self.cluster()
        h1 = c.lab["h1"]
        h1.start_guest("healthy")
        h1.start_guest("frozen")
        # Without a balloon, libvirt has less reason to ask QEMU anything.
        h1.virsh("destroy", "frozen")
        h1.virsh("define", "/dev/stdin", stdin=re.sub(
            r"<memballoon.*</memballoon>", "<memballoon model='none'/>", h1.virsh("dumpxml", "frozen"), flags=re.S))
        h1.virsh("start", "frozen")
        c.start()

        def named():
            return "unresponsive" in vm(c, "frozen").get("frozen", "")

        os.kill(h1.guest_pid("frozen"), signal.SIGSTOP)
        c.wait(named, "the guest to be named")
        c.daemon.wait_for_log("frozen on h1 is unresponsive")
        self.assertIn("frozen on h1 is unresponsive", " ".join(c.json("status", status=None)["alarms"]))

        # The next agent finds libvirt still stuck in the call of the last one.
        c.agents["h1"].kill()
        c.restart_daemon()
        c.start_agent("h1")
        c.wait(named, "the guest to be named again")
        c.wait_until_reported("h1", "h2")

        c.ctl("drain", "h1", status=None)
        c.wait(lambda: c.lab["h2"].guests() == ["healthy"], "the other guest to leave")
        self.assertEqual({each["vm"] for each in c.get("history")["operations"]}, {"healthy"})
        os.kill(h1.guest_pid("frozen"), signal.SIGCONT)
        c.wait(lambda: c.lab["h2"].guests() == ["frozen", "healthy"], "the thawed guest to follow")

    def test_pools_are_seen_across_restarts_of_the_storage_daemon(self):
        c = self.cluster(hosts=1, mode="dry-run")
        h1 = c.lab["h1"]
        daemons = ModularDaemons(c.lab, h1)
        c.agent_configs["h1"].update(uri=daemons.uri, interval="100ms")
        h1.virsh("pool-create-as", "first", "dir", "--target", c.lab.storage)
        c.start()
        self.assertEqual(facts(c, "h1")["pools"], ["first"])

        daemons.restart_storage()
        h1.virsh("pool-create-as", "second", "dir", "--target", h1.home / "bin")
        c.wait(lambda: facts(c, "h1").get("pools") == ["first", "second"], "the new pool")

        daemons.storage_is_down = True
        c.wait(lambda: not facts(c, "h1").get("pools"), "the pools to go")
        daemons.restart_storage()
        daemons.storage_is_down = False
        c.wait(lambda: facts(c, "h1").get("pools") == ["first", "second"], "the pools to return")

    def test_facts_agree_with_what_libvirt_tells_an_administrator(self):
        c = self.cluster(hosts=1, mode="dry-run")
        h1 = c.lab["h1"]
        capabilities = ET.fromstring(h1.virsh("capabilities"))
        virt_type = "kvm" if capabilities.find("guest/arch/domain[@type='kvm']") is not None else "qemu"
        h1.virsh("define", "/dev/stdin", stdin=domain_xml(
            "model", c.lab.storage / "none", extra="<cpu mode='host-model'/>").replace("'qemu'", f"'{virt_type}'", 1))
        h1.virsh("secret-define", "/dev/stdin", stdin=(
            f"<secret><uuid>{h1.uuid}</uuid><usage type='ceph'><name>client.a</name></usage></secret>"))
        c.start()
        found = facts(c, "h1")

        self.assertIn(f"QEMU {found['qemu_version']}\n", h1.virsh("version"))
        self.assertIn(f"libvirt {found['libvirt_version']}\n", h1.virsh("version"))
        self.assertEqual([node["id"] for node in found["numa_nodes"]],
                         [int(cell.get("id")) for cell in capabilities.iterfind("host/topology/cells/cell")])
        self.assertEqual((set(found["secrets"]), found["secrets_known"]), ({str(h1.uuid), "client.a"}, True))

        offered = ET.fromstring(h1.virsh("hypervisor-cpu-baseline", "/dev/stdin", "--features", "--migratable",
                                         "--virttype", virt_type,
                                         stdin=h1.virsh("domcapabilities", "--virttype", virt_type)))
        self.assertEqual(found["hypervisor_features"],
                         sorted(each.get("name") for each in offered.iterfind("feature[@policy='require']")))
        self.assertNotEqual(found["hypervisor_features"], found["cpu"]["features"])


class Renaming(LabTest):
    def test_a_renamed_host_keeps_its_drain_history_and_recorded_load(self):
        c = self.cluster(window="1s")
        c.lab["h1"].start_guest("a")
        c.start()

        c.wait(lambda: c.ctl("export", "out", status=None).returncode == 0, "some recorded load")
        c.ctl("drain", "h1", "--wait")
        first = c.get("load?host=h1")["points"][0]

        c.agents["h1"].stop()
        c.host_config("h1")["name"] = "new"
        c.reload()
        c.wait_for_state("new", "unknown")
        c.agent_configs["h1"].update(name="new", tls=c.issue("new"))
        c.start_agent("h1")
        c.wait_until_reported("new")

        self.assertEqual(c.host_states()["new"], "maintenance")
        self.assertEqual([each["vm"] for each in c.json("history", "--host", "new")["operations"]], ["a"])

        # Until the next step is recorded, the new name has no load, or only its own.
        c.wait(lambda: first in json.loads(c.request("GET", "/v1/load?host=new")[1]).get("points", []),
               "the earlier load under the new name")
