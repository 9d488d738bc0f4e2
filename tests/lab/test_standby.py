"""Two daemons on a real etcd, with real guests, while the leader or etcd fails. See docs/standby.md."""
import resource

from harness import DIRTY, LabTest, holds_for
from harness.chassis import Chassis, give_boot_id
from harness.etcd import Etcd
from harness.redfish import RedfishBmc
from monitoring import get, samples
from moves import Tap, ended, order_move, wait_for_end, wait_until_known
from relays import MigrationProxy
from standby import hold, pair, start_both, wait_for_hold, wait_for_lead

MARK = 0.1  # a load that marks the guest: a restart would reset it


def history(daemon):
    return [(each["vm"], each["to"], each["stage"]) for each in daemon.get("history")["operations"]]


def monitored(daemon):
    return get(daemon.http, "/healthz")[0], get(daemon.http, "/healthz?leader")[0], samples(daemon)["leader"]


class MidMove(LabTest):
    """With the default lease, and TLS."""

    def begin(self):
        one = self.cluster(hosts=2, policy="none", migration={"bandwidth": "64MiB/s"})
        self.h1, self.h2 = one.lab.hosts
        self.proxy = MigrationProxy(one, "h2")
        etcd = Etcd(one, tls=True)
        two = pair(one, etcd)
        # Nearly idle, but with more memory to send than the sockets can hold.
        self.h1.start_guest("vm1", load=DIRTY, autostart=True)
        self.h1.set_load("vm1", MARK)
        start_both(one, two)
        self.assertEqual(etcd.leader_lease_s(), 10, "the lease bounds the time that a takeover takes")
        wait_until_known(one, "vm1")
        order_move(one, "vm1", "h2")
        one.wait(lambda: self.proxy.holding, "the copy to begin")
        return one, two

    def assert_takes_over(self, two):
        two.daemon.wait_for_log("two now leads")
        self.assertFalse(any(host["warming"] for host in two.get("status")["hosts"]))

    def assert_moved_once(self, *daemons):
        for daemon in daemons:
            wait_for_end(daemon)
            self.assertEqual(history(daemon), [("vm1", "h2", "done")])
            self.assertEqual(daemon.get("status")["alarms"], [])
        self.assertEqual(self.h1.guests("--all"), [])
        self.assertEqual(self.h2.guests("--state-running", "--persistent", "--autostart"), ["vm1"])
        self.assertEqual((self.h2.load("vm1"), self.proxy.streams), (MARK, 1))

    def test_the_move_of_a_killed_leader_is_finished_once(self):
        one, two = self.begin()
        two.wait(lambda: "migrate vm1 from h1 to h2" in two.ctl("status").stdout, "the standby to show the move")
        for change in (["cancel", "vm1"], ["drain", "h1"], ["pause"]):
            self.assertIn("standby, and one leads", two.ctl(*change, status=1).stderr)
        self.assertIn("This is one, the leader", one.ctl("status").stdout)
        self.assertEqual(two.get("status")["leadership"],
                         {"shared": True, "leading": False, "leader": "one", "problem": None})
        self.assertEqual([monitored(one), monitored(two)], [(200, 200, 1), (200, 503, 0)])

        one.daemon.kill()
        self.assert_takes_over(two)
        two.wait(lambda: "still under way" in two.ctl("status").stdout, "the new leader to ask libvirt")
        self.proxy.release()
        self.assert_moved_once(two)

        one.start_daemon()
        wait_for_hold(one, "two leads")
        self.assert_moved_once(one)

    def test_a_frozen_leader_thaws_to_find_its_move_finished(self):
        one, two = self.begin()
        one.daemon.freeze()
        self.proxy.release()
        self.assert_takes_over(two)
        self.assert_moved_once(two)

        # The frozen leader still has libvirt's answer to read, and would go on to set autostart.
        self.h2.virsh("autostart", "--disable", "vm1")
        one.daemon.thaw()
        wait_for_hold(one, "two leads")
        self.assertEqual(wait_for_end(one)["stage"], "done")
        holds_for(lambda: not self.h2.guests("--autostart"), "the old leader changes nothing", 1)
        self.assertEqual((history(one), history(two), hold(two)), (history(two), [("vm1", "h2", "done")], ""))


class ExpiredLease(LabTest):
    def test_a_command_that_was_stored_is_not_sent_after_the_lease_expires(self):
        one = self.cluster(hosts=2, policy="none")
        two = pair(one, Etcd(one))
        tap = Tap(one, "h1", before_write=one.daemon.freeze)
        one.lab["h1"].start_guest("vm1")
        start_both(one, two)
        wait_until_known(one, "vm1")
        order_move(one, "vm1", "h2")
        two.wait(lambda: "rw" in tap.opened, "the leader to be frozen on its way to libvirt")

        self.assertIn("nothing changed", wait_for_end(two)["detail"])
        one.daemon.thaw()
        wait_for_hold(one, "two leads")
        holds_for(lambda: not one.lab["h2"].guests("--all"), "the guest stays", 2)
        self.assertEqual(history(one), [("vm1", "h2", "failed")])

    def test_nobody_acts_without_etcd(self):
        one = self.cluster(hosts=2, tolerance=1)
        etcd = Etcd(one)
        two = pair(one, etcd)
        one.lab["h1"].start_guest("vm1")
        start_both(one, two)
        wait_until_known(one, "vm1")

        etcd.members[0].kill()
        self.assertIn("may not have been stored", one.ctl("migrate", "vm1", "h2", status=1).stderr)
        for daemon in (one, two):
            daemon.reload(rules=[{"name": "there", "type": "only-on", "vms": ["vm1"], "hosts": ["h2"]}])
            wait_for_hold(daemon, f"no leader is known; cannot use etcd at {etcd.urls[0]}")
            self.assertIn("cannot use etcd", daemon.ctl("drain", "h1", status=1).stderr)
            self.assertEqual(monitored(daemon), (503, 503, 0))
            daemon.wait(lambda: daemon.json("plan")["actions"], "a plan to move the guest")
        holds_for(lambda: not one.lab["h2"].guests("--all"), "the guest stays", 2)

        etcd.members[0].start()
        for daemon in (one, two):
            wait_for_end(daemon)
            self.assertEqual([(each["cause"], each["stage"]) for each in ended(daemon)], [("rule", "done")])
        self.assertEqual(one.lab.placement(), {"h1": [], "h2": ["vm1"]})


class Handover(LabTest):
    def test_the_next_leader_has_the_drain_the_queue_and_the_powered_off_host(self):
        one = self.cluster(hosts=2, policy="none", power={"enabled": True, "min_hosts_on": 1, "min_off_time": "1s"})
        bmc = RedfishBmc(one.lab, Chassis.of(one, "h2"))
        one.host_config("h2")["power"] = bmc.config | {"waive_test": True}
        two = pair(one, Etcd(one), lease="5m")
        start_both(one, two)
        one.ctl("power", "off", "h2", "--wait")
        one.ctl("drain", "h1")
        one.ctl("pause", "new disks")
        one.ctl("submit", "-", "--max-wait", "forever", stdin=one.lab.domain_xml("new"))

        one.daemon.stop()
        wait_for_lead(two)
        self.assertEqual(two.host_states(), {"h1": "maintenance", "h2": "off"})
        self.assertEqual(two.get("status")["pause_reason"], "new disks")
        two.ctl("resume")
        two.wait(lambda: one.lab.placement() == {"h1": [], "h2": ["new"]}, "h2 to be powered on for the guest")

    def test_the_hosts_of_a_standby_and_of_etcd_stay_on(self):
        one = self.cluster(hosts=3, policy="none", power={"min_hosts_on": 1})
        bmcs = {name: RedfishBmc(one.lab, Chassis.of(one, name)) for name in ("h2", "h3")}
        for name, bmc in bmcs.items():
            one.host_config(name)["power"] = bmc.config | {"waive_test": True}
        one.host_config("h3")["migration_address"] = one.lab.address  # which is etcd's
        two = pair(one, Etcd(one))
        give_boot_id(one.lab, two.daemon).write_text(give_boot_id(one.lab, one.agents["h2"]).read_text())
        start_both(one, two)

        one.wait(lambda: "a standby placerd runs on it" in one.ctl("power").stdout, "the leader to know of it")
        self.assertIn("a standby placerd runs on it", one.ctl("power", "off", "h2", status=1).stderr)
        self.assertIn("a member of etcd runs on it", one.ctl("power", "off", "h3", status=1).stderr)

    def test_a_leader_whose_disk_is_full_steps_down(self):
        one = self.cluster(hosts=1)
        two = pair(one, Etcd(one), lease="5m")
        start_both(one, two)
        resource.prlimit(one.daemon.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        # The leader finds out at its next write. If one of its own comes first, it cannot acknowledge the drain.
        drain = one.ctl("drain", "h1", status=None)
        wait_for_lead(two)
        if drain.returncode != 0:
            self.assertRegex(drain.stderr, "may not have been stored|is a standby|state.db")
            two.ctl("drain", "h1")
        self.assertEqual(two.host_states(), {"h1": "maintenance"})

        resource.prlimit(one.daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_for_hold(one, "two leads")
        two.daemon.stop()
        wait_for_lead(one)
