"""Aborting a move harms no guest. tests/lab/cancels.py tries the race itself, thousands of times."""
import os
import signal
import socket
import time

from harness import DIRTY, LabTest
from moves import ended, move, order_move, wait_for_end, wait_for_progress, wait_until_known
from relays import MigrationProxy


class SwitchOver(LabTest):
    def begin(self):
        """Returns once vm1 is paused, with its disks inactive, and its QEMU waits for the target's reply."""
        c = self.cluster(hosts=2, policy="none")
        self.h1, self.h2 = c.lab.hosts
        self.proxy = MigrationProxy(c, "h2")
        self.proxy.release()
        self.proxy.replies.clear()
        self.h1.start_guest("vm1", load=0.1)
        c.start()
        wait_until_known(c, "vm1")
        order_move(c, "vm1", "h2")
        c.wait(lambda: self.h1.guests("--state-paused"), "the switch-over")
        return c

    def assert_arrives_though_cancelled(self, c):
        c.ctl("cancel", "vm1")
        c.wait(lambda: c.daemon.lines("vm1 is already switching over") or ended(c), "the abort")
        self.proxy.replies.set()
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.assertEqual((self.h1.guests("--all"), self.h2.load("vm1")), ([], 0.1))

    def test_a_move_that_is_switching_over_arrives(self):
        self.assert_arrives_though_cancelled(self.begin())

    def test_a_move_that_is_switching_over_arrives_after_a_restart(self):
        c = self.begin()
        c.daemon.kill()
        c.start_daemon()
        c.wait(lambda: "still under way" in c.ctl("status").stdout, "placerd to ask libvirt")
        self.assert_arrives_though_cancelled(c)

    def test_a_switch_over_that_stalls_is_aborted(self):
        c = self.begin()
        c.ctl("cancel", "vm1")
        self.assertEqual(wait_for_end(c)["stage"], "cancelled")
        self.assertEqual(c.lab.placement(), {"h1": ["vm1"], "h2": []})
        self.proxy.replies.set()
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        self.assertEqual(self.h2.load("vm1"), 0.1)


class InactiveDisks(LabTest):
    def test_a_guest_that_runs_with_inactive_disks_survives_its_next_move(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        h1.start_guest("vm1", load=0.1)
        # A debugger starts the processors and leaves the disks as they are, as an unlucky abort does.
        h1.virsh("suspend", "vm1")
        h1.migrate("vm1", h2)
        h2.virsh("qemu-monitor-command", "vm1", "--hmp", f"gdbserver unix:{h2.home}/gdb,server=on,wait=off")
        with socket.socket(socket.AF_UNIX) as debugger:
            debugger.connect(f"{h2.home}/gdb")
            debugger.sendall(b"$c#63")
            c.start()
            c.wait(lambda: [vm["state"] for vm in c.get("vms")["vms"]] == ["running"], "the guest to run")
            self.assertEqual(move(c, "vm1", "h1")["stage"], "done")
        self.assertEqual(h1.load("vm1"), 0.1)
        # QEMU 10 does not show placerd such disks, and moves the guest unharmed.
        warnings = int(h1.qemu_major_version() < 10)
        self.assertEqual(len(c.daemon.lines("vm1 was running with inactive disks")), warnings)

        h1.virsh("suspend", "vm1")
        h1.virsh("resume", "vm1")
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")
        self.assertEqual(len(c.daemon.lines("inactive disks")), warnings)


class Tunnel(LabTest):
    def begin(self):
        """Returns with vm1 in the tunnel, and most of a minute's copying to go."""
        c = self.cluster(hosts=2, policy="none", migration={"bandwidth": "1MiB/s"})
        self.h1, self.h2 = c.lab.hosts
        self.h1.start_guest("vm1", load=DIRTY)
        self.h1.set_load("vm1", 0.1)
        self.speed = self.h1.virsh("migrate-getspeed", "vm1")
        c.start()
        wait_until_known(c, "vm1")
        order_move(c, "vm1", "h2")
        wait_for_progress(c)
        return c

    def has_stopped_sending(self):
        before = self.h1.qmp("vm1", "query-migrate")["ram"]["transferred"]
        time.sleep(2)
        return self.h1.qmp("vm1", "query-migrate")["ram"]["transferred"] == before

    def assert_stays(self, c, stage, detail):
        operation = wait_for_end(c)
        self.assertEqual(operation["stage"], stage, operation)
        self.assertIn(detail, operation["detail"])
        self.assertEqual((self.h1.guests(), self.h2.guests("--all"), self.h1.load("vm1")), (["vm1"], [], 0.1))
        self.assertEqual(self.h1.virsh("migrate-getspeed", "vm1"), self.speed)

    def test_a_tunnel_into_a_frozen_qemu_can_be_cancelled(self):
        c = self.begin()
        os.kill(self.h2.guest_pid("vm1"), signal.SIGSTOP)
        # Only a full tunnel holds up libvirt's keepalives, whose time-out ends the move. See docs/migration.md.
        c.wait(self.has_stopped_sending, "the tunnel to fill")
        c.ctl("cancel", "vm1")
        self.assert_stays(c, "cancelled", "by the operator")

    def test_a_tunnel_to_a_frozen_libvirtd_is_aborted(self):
        c = self.begin()
        self.h2.freeze()
        c.wait(lambda: "cancel" in self.h1.qmp("vm1", "query-migrate")["status"], "the abort")
        self.h2.thaw()
        self.assert_stays(c, "failed", "libvirt on its target has stopped answering")
