"""`drain --check` and the drain agree on guests that real hosts have."""
import os
import re
import subprocess
import uuid

from harness import LabTest
from harness.preload import preload
from harness.process import chown_tree, holds_for
from moves import ended, move, wait_until_known

QEMU_ARGUMENTS = ("<commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'>"
                  "<arg value='-device'/><arg value='{}'/></commandline>")
MOVABLE = "<metadata><vm xmlns='{}' movable='always'/></metadata>"
METADATA = "urn:placerd:vm:1"


def qemu_img(lab, *words):
    subprocess.run(["qemu-img", "create", "-q", *words], check=True)
    chown_tree(lab.storage)


def disk(source, kind="file", driver="raw", extra=""):
    return (f"<disk type='{kind}'><driver type='{driver}'/><source {source}/>"
            f"<target dev='vdb' bus='virtio'/>{extra}</disk>")


def define_secret(host, path):
    secret = uuid.uuid4()
    host.virsh("secret-define", "/dev/stdin",
               stdin=f"<secret><uuid>{secret}</uuid><usage type='volume'><volume>{path}</volume></usage></secret>")
    return secret


def check(c, *words):
    """The answer of `drain --check`, once nothing in it is transient."""
    def settled():
        answer = c.json("drain", "h1", "--check", *words, status=None)
        return None if any(each["transient"] for each in answer["blockers"]) else answer
    return c.wait(settled, "the check to have no transient blockers")


def blockers(answer):
    return {each["vm"]: each["reason"] for each in answer["blockers"]}


class MixedGuests(LabTest):
    def start_movable_guests(self, c):
        h1, h2 = c.lab.hosts
        h1.start_guest("plain")

        (pool := c.lab.storage / "pool").mkdir()
        chown_tree(pool)
        c.config["shared_storage"].append("pool:shared")
        for host in c.lab.hosts:
            host.virsh("pool-create-as", "shared", "dir", "--target", pool)
        h1.virsh("vol-create-as", "shared", "new.img", "1M")
        h1.start_guest("new-volume", devices=disk("pool='shared' volume='new.img'", "volume"))

        h2.start_guest("left-behind")
        h2.virsh("migrate", "--live", "--p2p", "left-behind", h1.uri)

        (c.lab.storage / "shared.json").write_text("{}")
        h1.start_guest("shared-fwcfg", extra=self.fwcfg(c.lab.storage / "shared.json"))
        h1.start_guest("harmless-argument", extra=MOVABLE.format(METADATA) + QEMU_ARGUMENTS.format("pvpanic"))
        h1.define_guest("stopped", extra=MOVABLE.format(METADATA) + QEMU_ARGUMENTS.format("pvpanic"))
        h1.define_guest("reenlightenment", extra="<features><hyperv><vpindex state='on'/><frequencies state='on'/>"
                                                 "<reenlightenment state='on'/></hyperv></features>")
        return {"plain", "new-volume", "left-behind", "shared-fwcfg", "harmless-argument", "stopped", "reenlightenment"}

    @staticmethod
    def fwcfg(path):
        return f"<sysinfo type='fwcfg'><entry name='opt/org.example/config' file='{path}'/></sysinfo>"

    def start_blocked_guests(self, c):
        lab, h1 = c.lab, c.lab["h1"]
        nvme = QEMU_ARGUMENTS.format("nvme,serial=1,addr=0x10")
        h1.start_guest("arguments", extra=nvme)
        h1.start_guest("tagged-nvme", extra=MOVABLE.format(METADATA) + nvme)
        h1.start_guest("local-fwcfg", extra=self.fwcfg(lab.local_disk("fwcfg")))
        h1.start_guest("local-disk", disk=lab.local_disk("local"))

        # It is listed as shared, as an NFS server's own export is, but it is on a local file system.
        (export := lab.root / "export").mkdir()
        c.config["shared_storage"].append(export)
        qemu_img(lab, export / "data.img", "1M")
        chown_tree(export)
        h1.start_guest("on-the-server", devices=disk(f"file='{export}/data.img'"))

        server = lab.process("nbd", ["qemu-nbd", "-r", "-t", "-f", "raw", "-k", h1.home / "nbd", lab.image],
                             unprivileged=True)
        server.start()
        server.wait_until((h1.home / "nbd").exists, "qemu-nbd")
        h1.start_guest("socket", devices=(
            f"<disk type='network'><source protocol='nbd'><host transport='unix' socket='{h1.home}/nbd'/></source>"
            "<target dev='vdb' bus='virtio'/><readonly/></disk>"))

        h1.start_guest("backup")
        h1.virsh("backup-begin", "backup", "/dev/stdin", stdin=(
            f"<domainbackup mode='pull'><server transport='unix' socket='{h1.home}/backup'/><disks>"
            f"<disk name='vdz' type='file'><scratch file='{h1.home}/scratch'/></disk></disks></domainbackup>"))

        # A block pull does not show in the XML. At a byte a second, it does not end.
        (base := lab.storage / "base.img").write_bytes(os.urandom(8 << 20))
        qemu_img(lab, "-f", "qcow2", "-F", "raw", "-b", base, lab.storage / "top.qcow2")
        h1.start_guest("block-pull", devices=disk(f"file='{lab.storage}/top.qcow2'", driver="qcow2"))
        h1.virsh("blockpull", "block-pull", "vdb", "--bandwidth", "1", "--bytes")

        secret = define_secret(h1, lab.storage / "luks.img")
        h1.define_guest("secret", devices=disk(
            f"file='{lab.storage}/luks.img'",
            extra=f"<encryption format='luks'><secret type='passphrase' uuid='{secret}'/></encryption>"))
        h1.define_guest("3d", devices="<graphics type='vnc'/>"
                                      "<video><model type='virtio'><acceleration accel3d='yes'/></model></video>")
        h1.define_guest("cpu", extra="<cpu mode='maximum' migratable='off'/>")
        h1.define_guest("numa", extra="<numatune><memory mode='strict' nodeset='63'/></numatune>")
        h1.define_guest("console", devices="<graphics type='vnc' listen='192.0.2.11'/>")
        h1.define_guest("tpm", devices="<tpm><backend type='emulator' version='2.0'/></tpm>")
        return {
            "arguments": "has a qemu:commandline, which may tie it to its host",
            "tagged-nvme": r"has a qemu:commandline, and cannot migrate \(libvirt: .*non-migratable device",
            "local-fwcfg": r"outside shared_storage \(.*fwcfg.img\)",
            "local-disk": r"outside shared_storage \(.*local.img\)",
            "on-the-server": r"calls unsafe to migrate \(.*data.img\), and cannot migrate \(libvirt: Unsafe",
            "socket": r"outside shared_storage \(.*/nbd\)",
            "backup": "backup",
            "block-pull": "has a block job running",
            "secret": f"h2 lacks the secret {secret}",
            "3d": "has 3D video",
            "cpu": "migratable='off'",
            "numa": "is bound to NUMA node 63",
            "console": "h2 lacks the address 192.0.2.11",
            "tpm": "has TPM state that would be left behind",
        }

    def test_the_drain_moves_exactly_the_guests_that_the_check_said(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        movable, blocked = self.start_movable_guests(c), self.start_blocked_guests(c)
        running = h1.guests()
        c.start()
        wait_until_known(c, *movable, *blocked)

        answer = check(c, "--stopped")
        self.assertEqual({action["vm"] for action in answer["actions"]}, movable)
        self.assertEqual(blockers(answer).keys(), blocked.keys())
        for name, cause in blocked.items():
            self.assertRegex(blockers(answer)[name], cause)
        self.assertRegex("\n".join(answer["warnings"]), "reenlightenment has Hyper-V re-enlightenment with no fixed")
        self.assertRegex(c.ctl("vms").stdout, r"(?m)^local-disk .* has a disk outside shared_storage \(.*local.img\)")

        left = c.json("drain", "h1", "--stopped", "--wait", status=1, timeout_s=200)
        self.assertEqual(blockers(left), blockers(answer))
        self.assertEqual(set(h2.guests("--all")), movable)
        self.assertEqual(set(h1.guests("--all")), blocked.keys())
        self.assertEqual(sorted(h1.guests() + h2.guests()), running)
        self.assertEqual(sorted((each["vm"], each["stage"]) for each in ended(c)),
                         sorted((name, "done") for name in movable))


class Refusals(LabTest):
    def test_a_refusal_that_lies_with_the_guest_is_recorded_once_and_ends_with_its_cause(self):
        c = self.cluster(hosts=3, policy="none")
        h1 = c.lab["h1"]
        h1.start_guest("vm1", extra="<features><acpi/></features>")
        # Neither the agent nor libvirt knows of a device that was added through QEMU's monitor.
        complaint = h1.virsh("qemu-monitor-command", "vm1", "--hmp", "device_add nvme,id=extra,serial=1")
        self.assertEqual(complaint.strip(), "")
        c.start()
        wait_until_known(c, "vm1")
        c.ctl("drain", "h1")
        c.wait(lambda: "cannot migrate (libvirt: " in c.ctl("vms").stdout, "the refusal to show")
        self.assertRegex(blockers(check(c))["vm1"], "vm1 cannot migrate .*non-migratable device")
        holds_for(lambda: len(ended(c)) == 1, "one attempt", 3)
        self.assertNotIn("barriers", c.ctl("snapshot").stdout)

        # The guest never acknowledges the removal, but a reset completes it.
        h1.virsh("qemu-monitor-command", "vm1", "--hmp", "device_del extra")
        h1.virsh("reset", "vm1")
        c.wait(lambda: not h1.guests(), "the guest to leave")

    def test_libvirt_has_the_last_word_on_a_file_system(self):
        c = self.cluster(hosts=2, policy="none", mode="dry-run")
        h1, h2 = c.lab.hosts
        # Only libvirt now takes the storage to be shared, as with shared_filesystems in qemu.conf.
        del c.agents["h1"].env["LAB_NFS"]
        h1.start_guest("vm1")
        h1.start_guest("paused")
        h1.set_load("paused", 0)
        h1.define_guest("stopped")
        c.start()
        wait_until_known(c, "vm1", "paused")
        h1.virsh("suspend", "paused")
        self.assertIn("dry-run cannot ask libvirt", blockers(check(c))["vm1"])

        c.reload(mode="active")
        c.wait(lambda: not check(c)["blockers"], "libvirt to allow both")
        self.assertEqual((h1.guests(), h1.guests("--state-paused")), (["vm1"], ["paused"]))
        c.ctl("drain", "h1", "--stopped", "--wait")
        self.assertEqual((h2.guests(), h2.guests("--state-paused")), (["vm1"], ["paused"]))

    def test_a_console_address_from_qemu_conf_ties_no_guest_to_its_host(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        preload(h1.libvirtd, "names", c.lab.root)
        with open(h1.home / "config/libvirt/qemu.conf", "a") as config:
            config.write('vnc_listen = "h1.lab.test"\n')
        h1.libvirtd.kill()
        h1.start()
        h1.start_guest("persistent", devices="<graphics type='vnc'/>")
        h1.start_guest("transient", transient=True, devices="<graphics type='vnc'/>")
        h1.start_guest("bound", transient=True, devices="<graphics type='vnc' listen='h1.lab.test'/>")
        c.start()
        wait_until_known(c, "persistent", "transient", "bound")
        self.assertEqual(list(blockers(check(c))), ["bound"])
        c.ctl("drain", "h1", "--wait", status=1)
        self.assertEqual(h2.guests(), ["persistent", "transient"])

    def test_the_last_check_asks_the_targets_hypervisor_about_the_cpu(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        h1.start_guest("vm1", extra="<cpu mode='custom'><model>qemu64</model><feature policy='require' name='popcnt'/>"
                                    "</cpu>")
        h2.libvirtd.kill()
        for cached in (h2.home / "cache/libvirt/qemu/cache/capabilities").glob("*.xml"):
            cached.write_text(re.sub("(name='popcnt' type='boolean' value=)'true'", r"\1'false'", cached.read_text()))
        h2.start()
        c.start()
        wait_until_known(c, "vm1")
        self.assertIn("the hypervisor on the target cannot provide the guest's CPU", move(c, "vm1", "h2")["detail"])
        self.assertEqual(h1.guests(), ["vm1"])
