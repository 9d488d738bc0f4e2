"""Guests that a move would cut off from their network or their disks."""
import shutil
import subprocess

from harness import LabTest
from moves import ended, move, wait_until_known

USER_MODE = "<interface type='user'><model type='virtio'/></interface>"
ON_LAN = "<interface type='network'><source network='lan'/><model type='virtio'/></interface>"
NAT = "<network><name>lan</name><forward mode='nat'/><ip address='192.0.2.1' prefix='24'/></network>"
BRIDGED = ("<network><name>lan</name><forward mode='bridge'/><bridge name='br0'/>"
           "<virtualport type='openvswitch'/></network>")

# Each libvirtd runs in its own folder, so this one path leads to another place on each host.
UNSHARED = "/proc/self/cwd"


def disk(path, kind="raw"):
    return f"<disk type='file'><driver type='{kind}'/><source file='{path}'/><target dev='vdb' bus='virtio'/></disk>"


def make_overlay(path, backing, kind):
    subprocess.run(["qemu-img", "create", "-q", "-u", "-f", "qcow2", "-F", kind, "-b", backing, path, "1M"], check=True)


def blockers(c, *words):
    answer = c.json("drain", "h1", "--check", *words, status=1)
    return {each["vm"]: each["reason"] for each in answer["blockers"]}


def add_at_next_boot(host, name, device):
    host.virsh("attach-device", "--config", name, "/dev/stdin", stdin=device)


class Networks(LabTest):
    def test_a_guest_on_a_user_mode_network_stays_until_it_is_tagged_movable(self):
        c = self.cluster(hosts=2, policy="none")
        c.lab["h1"].start_guest("vm1", devices=USER_MODE)
        c.start()
        wait_until_known(c, "vm1")
        c.ctl("tag", "vm1", "web")
        c.wait(lambda: "tag web" in c.ctl("vms").stdout, "the tag")
        self.assertRegex(blockers(c)["vm1"], "is on a user-mode network, so a move would cut it off")
        self.assertIn("--movable always", c.ctl("migrate", "vm1", status=1).stderr)

        c.ctl("tag", "vm1", "--movable", "always")
        c.wait(lambda: "user-mode" not in c.ctl("vms").stdout, "the blocker to go")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        c.ctl("tag", "vm1", "--movable", "")
        c.wait(lambda: "user-mode" in c.ctl("vms").stdout, "the blocker to return")

    def test_a_network_counts_by_its_forward_mode_on_each_host(self):
        c = self.cluster(hosts=3, policy="none")
        h1, h2, h3 = c.lab.hosts
        for host, network in ((h1, NAT), (h2, BRIDGED), (h3, BRIDGED)):
            host.virsh("net-define", "/dev/stdin", stdin=network)
        for host in (h2, h3):
            host.virsh("net-start", "lan")
        h1.define_guest("stopped", devices=ON_LAN)
        h1.start_guest("running")
        add_at_next_boot(h1, "running", ON_LAN)
        h2.define_guest("bridged", devices=ON_LAN)
        c.start()
        wait_until_known(c, "stopped", "running", "bridged")

        found = blockers(c, "--stopped")
        self.assertEqual(sorted(found), ["running", "stopped"])
        for reason in found.values():
            self.assertIn("is on the NAT network lan", reason)
        self.assertEqual(move(c, "bridged", "h3")["stage"], "done")


class Disks(LabTest):
    def unshared_cluster(self):
        c = self.cluster(hosts=2, policy="none")
        c.config["shared_storage"].append(UNSHARED)
        shutil.copy(c.lab.image, c.lab["h1"].home / "data.img")
        return c

    def assert_refused(self, c, name, cause):
        operation = move(c, name, "h2")
        self.assertEqual(operation["stage"], "failed", operation)
        self.assertRegex(operation["detail"], cause)
        # The check that follows a failure defines a domain for a moment, too.
        c.wait(lambda: [host.guests("--all") for host in c.lab.hosts] == [[name], []], "only the guest to be defined")

    def test_a_definition_goes_only_where_its_disks_are(self):
        c = self.unshared_cluster()
        h1, h2 = c.lab.hosts
        h1.define_guest("vm1", devices=disk(f"{UNSHARED}/data.img"))
        c.start()
        wait_until_known(c, "vm1")
        self.assert_refused(c, "vm1", "the target cannot open the guest's disk .*/data.img")

        (h2.home / "data.img").write_bytes(b"an old copy")
        self.assert_refused(c, "vm1", "data.img has another size on the target")

        (h2.home / "data.img").unlink()
        (h2.home / "data.img").hardlink_to(h1.home / "data.img")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        self.assertEqual([host.guests("--all") for host in c.lab.hosts], [[], ["vm1"]])

    def test_a_stopped_guest_does_not_leave_the_socket_that_serves_its_disk(self):
        c = self.cluster(hosts=2, policy="none")
        c.lab["h1"].define_guest("vm1", devices=(
            f"<disk type='network'><source protocol='nbd'><host transport='unix' socket='{c.lab['h1'].home}/nbd'/>"
            "</source><target dev='vdb' bus='virtio'/></disk>"))
        c.start()
        wait_until_known(c, "vm1")
        self.assertIn("has a disk on a Unix socket", blockers(c, "--stopped")["vm1"])

    def test_a_stopped_guests_backing_chain_counts(self):
        c = self.unshared_cluster()
        middle, top = c.lab.storage / "middle.qcow2", c.lab.storage / "top.qcow2"
        make_overlay(top, middle.name, "qcow2")
        c.lab["h1"].define_guest("vm1", devices=disk(top, "qcow2"))
        c.start()
        wait_until_known(c, "vm1")
        make_overlay(middle, c.lab.local_disk("base"), "raw")
        self.assert_refused(c, "vm1", "middle.qcow2 is backed by .*/base.img, which is outside shared_storage")
        make_overlay(middle, f"{UNSHARED}/data.img", "raw")
        self.assert_refused(c, "vm1", "the target cannot open the guest's disk .*/data.img")
        make_overlay(middle, c.lab.image, "raw")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")

    def test_a_disk_that_is_only_in_the_saved_definition_counts(self):
        c = self.unshared_cluster()
        h1 = c.lab["h1"]
        h1.start_guest("vm1")
        local = c.lab.local_disk("local")
        add_at_next_boot(h1, "vm1", disk(local))
        c.start()
        wait_until_known(c, "vm1")
        self.assertIn(str(local), blockers(c)["vm1"])
        self.assertEqual(ended(c), [])

        h1.virsh("detach-disk", "--config", "vm1", "vdb")
        add_at_next_boot(h1, "vm1", disk(f"{UNSHARED}/data.img"))
        c.wait(lambda: "data.img" in c.ctl("snapshot").stdout, "the agent to read the definition again")
        self.assert_refused(c, "vm1", "the target cannot open the guest's disk .*/data.img")

        (h1.home / "data.img").unlink()
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done", "a file that both hosts lack is no blocker")
