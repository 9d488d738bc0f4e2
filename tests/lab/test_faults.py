"""Processes, links and disks that fail while a real guest is half copied. See docs/failures.md."""
import resource

from harness import DIRTY, LabTest, holds_for
from moves import ended, move, order_move, wait_for_end, wait_for_progress, wait_until_known
from relays import MigrationProxy

MARK = 0.1  # a load that marks the guest: a restart would reset it


def alarms(c):
    return "\n".join(c.get("status")["alarms"])


def inventory(c):
    return [(vm["name"], vm["host"], vm["state"]) for vm in c.get("vms")["vms"]]


class MidCopy(LabTest):
    def begin(self, shape={}, **migration):
        """Returns once vm1 is migrating from h1 to h2, and `proxy` holds it up."""
        c = self.c = self.cluster(hosts=2, policy="none", migration={"bandwidth": "64MiB/s", **migration})
        self.h1, self.h2 = c.lab.hosts
        self.proxy = MigrationProxy(c, "h2")
        # Nearly idle, but with more memory to send than the sockets can hold.
        self.h1.start_guest("vm1", load=DIRTY, autostart=True, **shape)
        self.h1.set_load("vm1", MARK)
        c.start()
        wait_until_known(c, "vm1")
        order_move(c, "vm1", "h2")
        c.wait(lambda: self.proxy.holding, "the copy to begin")
        wait_for_progress(c)
        return c

    def assert_ends(self, stage, detail, home):
        """Checks the move's outcome, and that one guest remains, never restarted, with its definition and autostart."""
        c = self.c
        operation = wait_for_end(c)
        self.assertEqual(operation["stage"], stage, operation)
        self.assertRegex(operation.get("detail") or "", detail)
        other = self.h1 if home is self.h2 else self.h2
        self.assertEqual(other.guests("--all"), [])
        self.assertEqual(home.guests("--state-running", "--persistent", "--autostart"), ["vm1"])
        self.assertEqual(home.load("vm1"), MARK)
        c.wait(lambda: inventory(c) == [("vm1", home.name, "running")], "placerd to agree")
        self.assertEqual((self.proxy.streams, alarms(c)), (1, ""))


class Kills(MidCopy):
    def test_a_new_placerd_watches_the_move_to_its_end(self):
        c = self.begin()
        c.daemon.kill()
        c.start_daemon()
        c.wait(lambda: "still under way" in c.ctl("status").stdout, "placerd to ask libvirt")
        self.proxy.release()
        self.assert_ends("done", "^$", self.h2)

    def test_a_new_placerd_finds_that_the_move_has_failed(self):
        c = self.begin()
        c.daemon.kill()
        self.proxy.cut()
        c.wait(lambda: not self.h2.guests("--all"), "the move to fail")
        c.start_daemon()
        self.assert_ends("failed", "libvirt says that nothing changed", self.h1)

    def test_a_move_needs_neither_agent(self):
        c = self.begin()
        for agent in c.agents.values():
            agent.kill()
        c.wait(lambda: set(c.host_states().values()) == {"unknown"}, "both hosts to fall silent")
        self.proxy.release()
        wait_for_end(c)
        for name in c.agents:
            c.start_agent(name)
        self.assert_ends("done", "^$", self.h2)

    def lose_libvirtd(self, name):
        c = self.begin()
        c.lab[name].libvirtd.kill()
        c.wait(lambda: "the outcome is unknown" in alarms(c), "the alarm")
        self.assertEqual(ended(c), [])
        c.lab[name].start()
        self.assert_ends("failed", "libvirt", self.h1)

    def test_nothing_is_guessed_without_the_sources_libvirtd(self):
        self.lose_libvirtd("h1")

    def test_nothing_is_guessed_without_the_targets_libvirtd(self):
        self.lose_libvirtd("h2")

    def test_a_source_that_dies_at_the_switch_over_keeps_its_paused_copy(self):
        c = self.begin()
        self.proxy.at_switch_over = self.h1.libvirtd.kill
        self.proxy.release()
        c.wait(lambda: "the outcome is unknown" in alarms(c), "the alarm")
        self.h1.start()
        self.assertEqual(wait_for_end(c)["detail"], "the guest is on both hosts, and is left alone")
        c.wait_until_reported("h1")
        c.ctl("drain", "h2")
        holds_for(lambda: (self.h1.guests("--state-paused"), self.h2.guests()) == (["vm1"], ["vm1"]),
                  "neither copy is touched", 2)
        self.assertIn(f"#{wait_for_end(c)['id']} left vm1 paused on h1", alarms(c))
        c.wait(lambda: "it is seen on two hosts" in c.ctl("vms").stdout, "the reason that it stays")
        c.ctl("undrain", "h2")

        self.h1.virsh("destroy", "vm1")
        c.wait(lambda: "has autostart on h1" in alarms(c), "the alarm about the definition that is left")
        self.h1.virsh("undefine", "vm1")
        c.wait(lambda: not alarms(c), "the alarms to end")
        self.assertEqual(self.h2.load("vm1"), MARK)


class Freezes(MidCopy):
    def test_a_frozen_placerd_finishes_the_move_when_it_thaws(self):
        c = self.begin()
        c.daemon.freeze()
        self.proxy.release()
        c.wait(lambda: not self.h1.guests("--all"), "the guest to leave")
        c.daemon.thaw()
        self.assert_ends("done", "^$", self.h2)

    def test_a_frozen_source_does_not_keep_placerd_from_stopping(self):
        c = self.begin()
        self.h1.freeze()
        c.wait_for_state("h1", "unknown")
        c.daemon.stop(timeout_s=25)  # libvirt itself would give up after 30 s
        self.h1.thaw()
        c.start_daemon()
        self.proxy.release()
        self.assert_ends("done", "^$", self.h2)

    def test_a_move_to_a_frozen_target_is_aborted_before_the_switch_over(self):
        c = self.begin()
        self.h2.freeze()
        c.daemon.wait_for_log("aborting the move of vm1")
        self.proxy.release()
        holds_for(lambda: self.h1.guests() == ["vm1"], "the guest is not paused for a switch-over", 1.5)
        self.h2.thaw()
        self.assert_ends("failed", "libvirt on its target has stopped answering", self.h1)


class Links(MidCopy):
    def test_after_a_cut_the_guest_runs_on_and_can_move_again(self):
        c = self.begin()
        self.proxy.cut()
        self.assert_ends("failed", "libvirt", self.h1)
        self.assertEqual(move(c, "vm1", "h2")["stage"], "done")

    def test_cancel_stops_a_copy_that_has_stalled(self):
        c = self.begin()
        c.ctl("cancel", "vm1")
        self.assert_ends("cancelled", "by the operator", self.h1)

    def test_a_guest_that_libvirt_leaves_on_both_hosts_is_left_alone(self):
        # The lock on a writable disk would keep the source from resuming.
        c = self.begin(shape={"data_disk": None})
        self.proxy.at_switch_over = lambda: None
        self.proxy.release()
        operation = wait_for_end(c)
        self.assertEqual((operation["stage"], operation["detail"]),
                         ("failed", "the guest is on both hosts, and is left alone"))
        c.wait(lambda: "vm1 is running on more than one host" in alarms(c), "the alarm")
        self.assertIn("two hosts", c.ctl("migrate", "vm1", status=1).stderr)
        c.ctl("drain", "h1")
        holds_for(lambda: c.lab.placement() == {"h1": ["vm1"], "h2": ["vm1"]}, "both copies run", 2)
        self.assertEqual((self.h1.defined(), len(c.get("history")["operations"])), (["vm1"], 1))

        self.h2.virsh("destroy", "vm1")
        c.wait(lambda: not alarms(c), "the alarm to end")


class State(MidCopy):
    def test_a_move_is_finished_on_a_full_disk_and_not_repeated_after_a_crash(self):
        c = self.begin()
        _, most = resource.prlimit(c.daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(c.daemon.pid, resource.RLIMIT_FSIZE, ((c.state_dir / "state.db-wal").stat().st_size, most))
        self.proxy.release()
        self.assert_ends("done", "^$", self.h2)
        self.assertIn("full", c.get("status")["hold"])
        c.daemon.kill()
        c.start_daemon()
        self.assert_ends("done", "^$", self.h2)


class Partition(LabTest):
    def test_when_half_the_hosts_fall_silent_nothing_moves_until_the_operator_says_so(self):
        c = self.cluster(hosts=4, policy="none")
        c.lab["h1"].start_guest("vm1")
        c.start()
        wait_until_known(c, "vm1")
        for name in ("h3", "h4"):
            c.agents[name].freeze()
        c.wait(lambda: "2 of 4 hosts" in (c.get("status")["hold"] or ""), "the hold")
        c.ctl("drain", "h1")
        holds_for(lambda: not c.get("history")["operations"], "nothing begins", 3)

        c.ctl("resume")
        self.assertIn("2 of 3 hosts", c.get("status")["hold"])
        c.ctl("resume", "--accept-silence")
        self.assertEqual(wait_for_end(c)["stage"], "done")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["vm1"], "h3": [], "h4": []})
