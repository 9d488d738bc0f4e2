"""A paused guest is moved only where that is known to be safe. See docs/migration.md."""
import re

from harness import DIRTY, LabTest, holds_for
from moves import Tap, ended, move, order_move, wait_for_end, wait_until_known
from relays import MigrationProxy

NOT_RUN = "may not have run since it came to its host.*resume it first"


def blockers(c):
    return {vm["name"]: " ".join(vm["blockers"]) for vm in c.get("vms")["vms"] if "blockers" in vm}


def state(host, name):
    return host.virsh("domstate", "--reason", name).strip()


def start_and_pause(host, name):
    host.start_guest(name, load=0.1)
    host.virsh("suspend", name)


def serve_disk(lab):
    path, image = lab.storage / "nbd", lab.local_disk("served")
    image.chmod(0o666)
    server = lab.process("qemu-nbd", ["qemu-nbd", "--persistent", "--shared=2", "--format=raw", f"--socket={path}",
                                      image], unprivileged=True)
    server.start()
    server.wait_until(path.exists, "qemu-nbd")
    return server


def nbd_guest(lab, name):
    """XML for a guest that can write to the disk of `serve_disk`, pauses on a read error, and has an empty drive."""
    source = f"<source protocol='nbd'><host transport='unix' socket='{lab.storage}/nbd'/></source>"
    xml = lab.domain_xml(name).replace("type='file'", "type='network'").replace("<readonly/>", "")
    xml = xml.replace("type='raw'", "type='raw' rerror_policy='stop'").replace(f'<source file="{lab.image}"/>', source)
    return xml.replace("</devices>", "<disk type='file' device='cdrom'><target dev='hdc'/></disk></devices>")


class Paused(LabTest):
    def test_it_is_drained_once_and_then_blocks_until_it_is_resumed(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        start_and_pause(h1, "vm1")
        c.start()
        wait_until_known(c, "vm1")
        c.ctl("drain", "h1")
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.assertEqual(state(h2, "vm1"), "paused (user)", "the same state as on its source")
        c.wait(lambda: blockers(c), "the blocker")
        c.ctl("undrain", "h1")

        self.assertRegex(c.ctl("drain", "h2", "--check", status=1).stdout, NOT_RUN)
        self.assertRegex(c.ctl("vms").stdout, NOT_RUN)
        self.assertRegex(c.ctl("explain", "vm1").stdout, NOT_RUN)
        self.assertRegex(c.ctl("migrate", "vm1", "h1", status=1).stderr, NOT_RUN)
        c.ctl("drain", "h2", status=None)
        holds_for(lambda: len(c.get("history")["operations"]) == 1, "the guest is left alone", 2)

        h2.virsh("resume", "vm1")
        self.assertEqual(wait_for_end(c, 2)["stage"], "done")
        self.assertEqual((h1.guests(), h1.load("vm1")), (["vm1"], 0.1))

    def test_each_kind_of_pause_is_recognised_even_after_libvirtd_restarts(self):
        c = self.cluster(hosts=2, policy="none")
        lab = c.lab
        h1, h2 = lab.hosts
        start_and_pause(h1, "ran")
        start_and_pause(h2, "arrived")
        h2.migrate("arrived", h1)
        h1.define_guest("unstarted")
        h1.virsh("start", "--paused", "unstarted")
        start_and_pause(h1, "restored")
        h1.virsh("save", "restored", h1.home / "saved")
        h1.virsh("restore", h1.home / "saved")
        h1.start_guest("crashed", load=0.1, extra="<on_crash>preserve</on_crash>", devices="<panic model='isa'/>")
        h1.virsh("qemu-monitor-command", "crashed", "--hmp", "o /b 0x505 1")
        h1.start_guest("asleep", load=0.1, extra="<features><acpi/></features><pm><suspend-to-mem enabled='yes'/></pm>")
        h1.virsh("qemu-monitor-command", "asleep", "--hmp", "o /h 0x604 0x2400")
        server = serve_disk(lab)
        h1.virsh("create", "--paused", "/dev/stdin", stdin=nbd_guest(lab, "failing"))
        server.kill()
        h1.virsh("resume", "failing")

        expected = {"arrived": NOT_RUN, "unstarted": NOT_RUN, "restored": "a migration or a restore; resume it",
                    "crashed": "has crashed", "asleep": "dompmwakeup", "failing": "disk error"}

        def check_blockers():
            # Until its QEMU has answered the agent, "ran" has a blocker too.
            c.wait(lambda: set(blockers(c)) == set(expected), "the blockers")
            for name, blocker in blockers(c).items():
                self.assertRegex(blocker, expected[name])

        c.start()
        check_blockers()
        c.daemon.stop()
        h1.libvirtd.kill()
        h1.start()
        c.start_daemon()
        c.wait_until_reported("h1", "h2")
        check_blockers()
        self.assertEqual(move(c, "ran", "h2")["stage"], "done")

    def test_a_cancelled_move_leaves_it_safe_to_move(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        proxy = MigrationProxy(c, "h2")
        serve_disk(c.lab)
        h1.virsh("create", "/dev/stdin", stdin=nbd_guest(c.lab, "vm1"))
        h1.set_load("vm1", DIRTY)
        h1.set_load("vm1", 0.1)
        h1.virsh("suspend", "vm1")
        c.start()
        wait_until_known(c, "vm1")
        order_move(c, "vm1", "h2")
        c.wait(lambda: proxy.holding, "the copy to begin")
        c.ctl("cancel", "vm1")
        self.assertEqual(wait_for_end(c)["stage"], "cancelled")
        proxy.release()
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        self.assertEqual((state(h2, "vm1"), h2.load("vm1")), ("paused (user)", 0.1))

    def test_the_last_check_asks_qemu_after_a_move_that_failed_at_its_switch_over(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        proxy = MigrationProxy(c, "h2")
        proxy.release()
        proxy.at_switch_over = lambda: h2.virsh("destroy", "vm1")
        start_and_pause(h1, "vm1")
        c.start()
        wait_until_known(c, "vm1")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "failed")
        proxy.at_switch_over = None
        h2.virsh("undefine", "vm1")

        # QEMU 10 passes placerd's checks, and then refuses the move itself.
        refuses_itself = h1.qemu_major_version() >= 10

        def wait_for_check_after_failure():
            c.wait(lambda: refuses_itself or re.search(f"cannot migrate .*{NOT_RUN}", blockers(c).get("vm1", "")),
                   "the check that follows a failed move")

        wait_for_check_after_failure()
        # That check would drop the next move early. A new placerd knows only that the agent has seen the guest run.
        c.restart_daemon()
        c.wait_until_reported("h1", "h2")
        second = move(c, "vm1", "h2")
        self.assertEqual(second["stage"], "failed")
        self.assertRegex(second["detail"], "paused due to previous migration" if refuses_itself else NOT_RUN)
        wait_for_check_after_failure()
        h1.virsh("resume", "vm1")
        c.wait(lambda: not blockers(c), "the blocker to end")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        self.assertEqual(h2.load("vm1"), 0.1)

    def test_an_optional_move_is_refused_if_the_guest_is_paused_at_the_last_moment(self):
        c = self.cluster(hosts=2, rules=[{"name": "home", "type": "only-on", "vms": ["vm1"], "hosts": ["h2"]}],
                         mode="approve")
        h1, h2 = c.lab.hosts
        h1.start_guest("vm1")
        tap = Tap(c, "h1")
        c.start()
        c.daemon.wait_for_log("awaiting approval")
        tap.before_write = lambda: h1.virsh("suspend", "vm1")
        c.ctl("proposals")
        c.ctl("approve", "--all", "--wait", status=1)
        self.assertIn("only a drain or the operator may move it", ended(c)[0].get("detail") or "")
        self.assertEqual((h1.guests("--state-paused"), h2.guests("--all")), (["vm1"], []))
