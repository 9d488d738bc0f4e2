"""What the agent reports of hosts that are less tidy than the lab's usual ones, and a host that is renamed."""
import struct
import threading
import xml.etree.ElementTree as ET

from harness import LabTest, domain_xml
from relays import LibvirtRelay, procedure

PROCEDURE_LIST_POOLS = 281
VIR_ERR_INTERNAL_ERROR = 1


def facts(c, name):
    return next(host for host in c.json("snapshot")["hosts"] if host["name"] == name)["facts"]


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
