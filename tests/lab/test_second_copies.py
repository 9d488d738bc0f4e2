"""Two copies of one guest, two guests on one disk, and the guests of a host that has fallen silent."""
import datetime
import shutil
import socket
import uuid

from harness import LabTest, domain_xml, holds_for
from harness.process import chown_tree
from moves import wait_until_known


def alarms(c):
    return c.get("status")["alarms"]


def wait_for_alarm(c, text):
    c.wait(lambda: any(text in alarm for alarm in alarms(c)), f"an alarm with: {text}")
    c.daemon.wait_for_log(text)


def vms(c):
    return {vm["name"]: vm for vm in c.get("vms")["vms"]}


def file_disk(path, extra=""):
    return f"<disk type='file'><source file='{path}'/><target dev='vdb' bus='virtio'/>{extra}</disk>"


def writable_disk(lab, name):
    path = shutil.copy(lab.image, lab.storage / name)
    chown_tree(lab.storage)
    return path


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def submit(c, name, *words, status=0, **shape):
    return c.ctl("submit", "-", *words, stdin=domain_xml(name, c.lab.image, **shape), status=status)


class Disks(LabTest):
    def test_submit_refuses_a_disk_that_another_guest_can_write_to(self):
        c = self.cluster(hosts=2, policy="none")
        taken, common, queued = (writable_disk(c.lab, name) for name in ("taken.img", "common.img", "queued.img"))
        (c.lab.storage / "link.img").symlink_to(taken)
        (c.lab.storage / "other-link.img").symlink_to(taken)
        c.lab["h1"].start_guest("db1", devices=file_disk(c.lab.storage / "link.img"))
        c.lab["h1"].define_guest("node1", devices=file_disk(common, "<shareable/>"))
        c.start()
        wait_until_known(c, "db1", "node1")
        c.ctl("pause")
        submit(c, "first", devices=file_disk(queued))
        for devices, cause in [
            (file_disk(taken), f"db1 on h1 already has the disk {taken}"),
            (file_disk(f"{c.lab.storage}/./link.img", "<shareable/>"), "db1 on h1 already has the disk"),
            (file_disk(c.lab.storage / "other-link.img"), "db1 on h1 already has the disk"),
            (file_disk(common), "node1 on h1 already has the disk"),
            (file_disk(c.lab.image), "already has the disk"),
            (file_disk(queued), "for first, already has the disk"),
        ]:
            with self.subTest(devices):
                self.assertIn(cause, submit(c, "second", devices=devices, status=1).stderr)
        c.ctl("resume")
        submit(c, "node2", "--wait", devices=file_disk(common, "<shareable/>"))
        self.assertIsNotNone(c.lab.host_of("node2"))

    def test_two_guests_on_one_nbd_disk_raise_an_alarm(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        port = c.lab.free_port()
        server = c.lab.process("nbd", ["qemu-nbd", "--format=raw", "--shared=4", "--persistent",
                                       f"--bind={c.lab.address}", f"--port={port}", writable_disk(c.lab, "nbd.img")])
        server.start()
        server.wait_until(lambda: listens(c.lab.address, port), "the NBD server")
        disk = (f"<disk type='network'><source protocol='nbd'><host name='{c.lab.address}' port='{port}'/></source>"
                "<target dev='vdb' bus='virtio'/></disk>")
        h1.start_guest("a", devices=disk)
        h2.start_guest("b", devices=disk)
        c.start()
        wait_for_alarm(c, f"can both write to nbd://{c.lab.address}:{port}/")
        self.assertIn("already has the disk nbd://", submit(c, "third", devices=disk, status=1).stderr)
        h2.virsh("destroy", "b")
        c.wait(lambda: not alarms(c), "the alarm to end")


class Duplicates(LabTest):
    def test_two_guests_of_one_name_raise_an_alarm(self):
        c = self.cluster(hosts=2, policy="none")
        for host in c.lab.hosts:
            host.start_guest("web1")
        c.start()
        wait_for_alarm(c, "two guests are called web1")
        c.lab["h2"].virsh("destroy", "web1")
        c.wait(lambda: not alarms(c), "the alarm to end")

    def test_autostart_on_another_host_raises_an_alarm_before_the_second_copy_does(self):
        c = self.cluster(hosts=3, policy="none")
        h1, h2, _ = c.lab.hosts
        h1.start_guest("vm1", autostart=True, data_disk=None)  # A disk's lock would stop the second copy.
        h1.virsh("migrate", "--live", "--p2p", "--persistent", "vm1", h2.uri)
        c.start()
        wait_for_alarm(c, "vm1 runs on h2 and has autostart on h1")
        h1.virsh("autostart", "--disable", "vm1")
        c.wait(lambda: not alarms(c), "the alarm to end")

        h1.virsh("start", "vm1")
        wait_for_alarm(c, "vm1 is running on more than one host")
        for name in ("h1", "h2"):
            [blocker] = c.json("drain", name, "--check", status=1)["blockers"]
            self.assertEqual((blocker["host"], blocker["transient"]), (name, False))
            self.assertIn("it runs on two hosts", blocker["reason"])
        vm = vms(c)["vm1"]
        self.assertEqual(({vm["host"], vm["also_on"]}, vm.get("migrating_to")), ({"h1", "h2"}, None))


class SilentHosts(LabTest):
    def test_a_pause_and_a_resume_start_no_second_copy(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        c.start()
        c.agents["h1"].stop()
        c.wait_for_state("h1", "unknown")
        identity = f"<uuid>{uuid.uuid4()}</uuid>"
        h1.start_guest("vm1", extra=identity)
        submit(c, "vm1", "--max-wait", "forever", extra=identity)
        submit(c, "vm2", "--max-wait", "forever", devices=file_disk(writable_disk(c.lab, "vm2.img")))
        c.ctl("pause")
        c.ctl("resume")
        c.wait(lambda: c.ctl("queue").stdout.count("resume --accept-silence") == 2, "the reasons for waiting")
        holds_for(lambda: not h2.guests(), "nothing is started", 2)

        c.ctl("queue", "cancel", "vm1")
        c.ctl("resume", "--accept-silence")
        c.wait(lambda: h2.guests() == ["vm2"], "the start")

    def test_a_silent_hosts_guests_are_shown_as_last_seen_even_after_a_crash(self):
        c = self.cluster(hosts=2, policy="none")
        h1 = c.lab["h1"]
        h1.start_guest("vm1", devices=file_disk(writable_disk(c.lab, "vm1.img")))
        h1.define_guest("spare")
        began = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
        c.start()
        wait_until_known(c, "vm1", "spare")
        c.agents["h1"].stop()
        c.daemon.wait_for_log("h1 has not reported")
        before = vms(c)
        self.assertEqual({name: (vm["host"], vm["state"], vm["last_state"]) for name, vm in before.items()},
                         {"vm1": ("h1", "unknown", "running"), "spare": ("h1", "unknown", "stopped")})
        seen = datetime.datetime.fromisoformat(before["vm1"]["last_seen"])
        self.assertTrue(began <= seen <= datetime.datetime.now(datetime.timezone.utc), seen)

        c.ctl("resume", "--accept-silence")
        c.daemon.kill()
        c.start_daemon()
        c.wait_until_reported("h2")
        for key in ("uuid", "host", "state", "last_state", "last_seen", "memory_bytes"):
            self.assertEqual(vms(c)["vm1"][key], before["vm1"][key], key)
        self.assertRegex(c.ctl("vms").stdout, r"vm1 +h1 +unknown .* last seen running at \d{4}-")
        self.assertIn("vm1, last seen on h1, already has the disk",
                      submit(c, "other", devices=file_disk(c.lab.storage / "vm1.img"), status=1).stderr)

        h1.virsh("undefine", "spare")
        c.start_agent("h1")
        c.wait(lambda: {name: vm["state"] for name, vm in vms(c).items()} == {"vm1": "running"}, "h1's report")
