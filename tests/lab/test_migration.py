"""What a move does to a real guest, and what becomes of one that goes wrong."""
import time

import qemu_tls
from harness import DIRTY, LabTest, busy, holds_for
from harness.process import chown_tree
from local_storage import LocalStorage, define
from moves import Tap, ended, move, order_move, wait_for_end, wait_for_progress, wait_until_known

TRICKLE = {"bandwidth": "1MiB/s", "auto_converge": False}


class Moves(LabTest):
    def start(self, c, *names):
        c.start()
        wait_until_known(c, *names)

    def assert_outcome(self, operation, stage, detail=None):
        self.assertEqual(operation["stage"], stage, operation)
        if detail:
            self.assertRegex(operation["detail"], detail)


class Definitions(Moves):
    def test_definition_autostart_and_transience_go_with_the_guest(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        h1.start_guest("auto", autostart=True)
        h1.start_guest("plain")
        h1.start_guest("temporary", transient=True)
        h1.define_guest("stopped")
        h1.virsh("autostart", "stopped")
        names = ("auto", "plain", "temporary", "stopped")
        self.start(c, *names)
        for name in names:
            self.assert_outcome(move(c, name, "h2"), "done")

        self.assertEqual(h1.guests("--all"), [])
        self.assertEqual(h2.guests(), ["auto", "plain", "temporary"])
        self.assertEqual(h2.defined(), ["auto", "plain", "stopped"])
        self.assertEqual(h2.guests("--all", "--autostart"), ["auto", "stopped"])

    def test_a_definition_does_not_leave_its_state_behind(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        h1.start_guest("saved")
        h1.virsh("managedsave", "saved")
        for name, folder in (("uefi-local", c.lab.root), ("uefi-shared", c.lab.storage)):
            firmware = f"<loader readonly='yes' type='pflash'>{c.lab.image}</loader><nvram>{folder}/vars</nvram>"
            h1.virsh("define", "/dev/stdin",
                     stdin=c.lab.domain_xml(name).replace("</os>", f"{firmware}</os><features><acpi/></features>"))
        self.start(c, "saved", "uefi-local", "uefi-shared")

        self.assertIn("saved state", c.ctl("migrate", "saved", "h2", status=1).stderr)
        self.assertIn("has UEFI variables outside", c.ctl("migrate", "uefi-local", "h2", status=1).stderr)
        self.assert_outcome(move(c, "uefi-shared", "h2"), "done")
        self.assertEqual((h1.defined(), h2.defined()), (["saved", "uefi-local"], ["uefi-shared"]))
        self.assertEqual(h1.guests("--all", "--with-managed-save"), ["saved"])

    def test_a_live_move_does_not_overwrite_the_uefi_variables_of_another_guest(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        storage = LocalStorage(c.lab)
        variables = {"web": b"w" * 4096, "renamed": b"r" * 4096}
        for host, name in ((h1, "web"), (h2, "renamed")):
            (storage.folder(host) / "web_VARS.fd").write_bytes(variables[name])
            chown_tree(storage.folder(host))
            define(host, name, "", f"<loader readonly='yes' type='pflash'>{c.lab.image}</loader>"
                                   f"<nvram>{storage.path}/web_VARS.fd</nvram>")
        h1.virsh("start", "web")
        self.start(c, "web", "renamed")

        refused = move(c, "web", "h2")
        self.assertEqual((storage.folder(h2) / "web_VARS.fd").read_bytes(), variables["renamed"])
        self.assert_outcome(refused, "failed", "renamed on the target keeps its UEFI variables in .*web_VARS.fd")

        h2.virsh("undefine", "renamed", "--keep-nvram")
        self.assert_outcome(move(c, "web", "h2"), "done")
        self.assertEqual((storage.folder(h2) / "web_VARS.fd").read_bytes(), variables["web"])

    def test_changes_at_the_last_moment_stop_the_move(self):
        c = self.cluster(hosts=2, policy="none")
        h1, h2 = c.lab.hosts
        changes = {
            "disk": (lambda: h1.virsh("attach-disk", "disk", c.lab.local_disk("late"), "vdb", "--mode", "readonly"),
                     "outside shared_storage .*late.img"),
            "conflict": (lambda: h2.define_guest("conflict"), "another guest called conflict"),
            "undefined": (lambda: h1.virsh("undefine", "undefined"), "has been undefined"),
        }
        for name in changes:
            h1.start_guest(name, extra="<features><acpi/></features>")  # for hot-plugging
        tap = Tap(c, "h1")
        self.start(c, *changes)
        for name, (tap.before_write, why) in changes.items():
            self.assert_outcome(move(c, name, "h2"), "failed", why)
        self.assertEqual(c.lab.placement(), {"h1": sorted(changes), "h2": []})


class Transport(Moves):
    def test_memory_goes_over_tls_to_the_migration_address(self):
        c = self.cluster(hosts=2, policy="none", migration={"tls": True})
        h1, h2 = c.lab.hosts
        # h2's certificate is good for this address alone, so a move by any other way would fail.
        c.host_config("h2")["migration_address"] = c.lab.address
        qemu_tls.certify(c, h1, c.lab.address)
        qemu_tls.certify(c, h2, c.lab.address)
        h1.start_guest("vm1")
        self.start(c, "vm1")
        self.assert_outcome(move(c, "vm1", "h2"), "done")
        self.assert_outcome(move(c, "vm1", "h1"), "failed", "TLS|[Cc]ertificate")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["vm1"]})


class Restarts(Moves):
    def rule(self, host):
        return [{"name": "home", "type": "only-on", "vms": ["vm1"], "hosts": [host]}]

    def test_a_pair_that_failed_is_left_alone_across_a_restart(self):
        c = self.cluster(hosts=2, rules=self.rule("h2"))
        c.host_config("h2")["peer_uri"] = f"qemu+unix:///session?socket={c.lab.root}/nobody-listens"
        c.lab["h1"].start_guest("vm1")
        c.start()
        self.assert_outcome(wait_for_end(c), "failed", "nobody-listens")

        c.restart_daemon()
        c.wait(lambda: [each for each in c.get("status")["unresolved"] if "last attempt" in each["reason"]],
               "the back-off to be given as the reason")
        holds_for(lambda: len(c.get("history")["operations"]) == 1, "there is no second attempt", 2)
        self.assertEqual(c.lab.placement(), {"h1": ["vm1"], "h2": []})

    def test_a_cooldown_survives_a_crash(self):
        c = self.cluster(hosts=2, cooldown="1h")
        c.lab["h1"].start_guest("vm1")
        self.start(c, "vm1")
        self.assert_outcome(move(c, "vm1", "h2"), "done")
        c.ctl("pause")  # returns once the pause is stored, and so every earlier change too
        c.daemon.kill()
        c.start_daemon()
        c.wait_until_reported("h1", "h2")
        self.assertRegex(c.ctl("explain", "vm1").stdout, r"cool.*5\dm|5\dm.*cool")
        self.assert_outcome(ended(c)[0], "done")


class NonConverging(Moves):
    def begin(self, load=0.1, **migration):
        """At a TRICKLE, the memory that the guest has rewritten once takes most of a minute to copy."""
        c = self.cluster(hosts=2, policy="none", migration=TRICKLE | migration)
        c.lab["h1"].start_guest("vm1", load=DIRTY, autostart=True)
        c.lab["h1"].set_load("vm1", load)
        self.taps = [Tap(c, name) for name in ("h1", "h2")]
        c.start("--verbose")
        wait_until_known(c, "vm1")
        order_move(c, "vm1", "h2")
        return c

    def assert_unharmed(self, c, host, other):
        self.assertEqual(c.lab[other].guests("--all"), [])
        self.assertEqual(c.lab[host].guests("--state-running", "--persistent", "--autostart"), ["vm1"])
        self.assertEqual(c.lab[host].load("vm1"), 0.1)

    def test_a_move_is_aborted_at_its_deadline(self):
        c = self.begin(timeout="15s")
        progress = wait_for_progress(c)["progress"]
        self.assertGreaterEqual(progress["total_bytes"], 64 << 20)
        self.assertEqual(c.lab["h1"].virsh("migrate-getmaxdowntime", "vm1").strip(), "100")
        self.assert_outcome(wait_for_end(c), "failed", "deadline")
        self.assert_unharmed(c, "h1", "h2")
        self.assertEqual(c.lab["h1"].virsh("migrate-getmaxdowntime", "vm1").strip(), "300")

    @busy
    def test_downtime_rises_and_the_guest_is_throttled(self):
        c = self.begin(DIRTY, bandwidth="48MiB/s", auto_converge=True, max_downtime="50ms")
        c.daemon.wait_for_log("vm1 may now pause for 50 ?ms")
        c.wait(lambda: wait_for_progress(c)["progress"]["throttle_percent"] > 0, "throttling")
        self.assertEqual(c.lab["h1"].virsh("migrate-getmaxdowntime", "vm1").strip(), "50")

    def test_a_move_left_by_a_crash_is_aborted_but_not_in_dry_run(self):
        c = self.begin(timeout="15s")
        wait_for_progress(c)
        c.daemon.kill()
        deadline = time.monotonic() + 15
        for tap in self.taps:
            tap.opened.clear()
        c.start_daemon("--dry-run")
        c.wait(lambda: time.monotonic() > deadline, "the deadline to pass")
        inspections = len(self.taps[1].opened)
        c.wait(lambda: len(self.taps[1].opened) >= inspections + 2, "dry-run to watch the move past its deadline")
        self.assertEqual({kind for tap in self.taps for kind in tap.opened}, {"ro"})

        c.restart_daemon()
        self.assert_outcome(wait_for_end(c), "failed", "deadline")
        self.assert_unharmed(c, "h1", "h2")

    def test_a_move_outlives_a_stop_and_is_finished_afterwards(self):
        c = self.begin()
        wait_for_progress(c)
        c.daemon.stop()
        c.lab["h1"].virsh("migrate-setmaxdowntime", "vm1", "10000")
        c.lab["h1"].virsh("migrate-setspeed", "vm1", "1000")
        c.wait(lambda: c.lab["h2"].guests() == ["vm1"], "the guest to arrive")
        c.start_daemon()
        self.assert_outcome(wait_for_end(c), "done")
        self.assert_unharmed(c, "h2", "h1")


class Frozen(Moves):
    def test_a_frozen_libvirtd_holds_up_neither_other_hosts_nor_a_stop(self):
        c = self.cluster(hosts=4, policy="none")
        h1, _, h3, h4 = c.lab.hosts
        h1.start_guest("vm1")
        h3.start_guest("vm3")
        tap = Tap(c, "h1", before_write=h1.freeze)
        self.start(c, "vm1", "vm3")
        order_move(c, "vm1", "h2")
        c.wait(lambda: "rw" in tap.opened, "the move to reach the frozen host")

        self.assert_outcome(move(c, "vm3", "h4"), "done")
        self.assertEqual(h4.guests(), ["vm3"])
        c.daemon.stop()  # h1 stays frozen, so a daemon that waited for it would never end
        h1.thaw()
        self.assertEqual(h1.guests(), ["vm1"])

    def test_a_move_cancelled_while_unreachable_does_not_begin_after_the_thaw(self):
        c = self.cluster(hosts=2, policy="none")
        h1 = c.lab["h1"]
        h1.start_guest("vm1")
        tap = Tap(c, "h1", before_write=h1.freeze)
        self.start(c, "vm1")
        order_move(c, "vm1", "h2")
        c.wait(lambda: "rw" in tap.opened, "the move to reach the frozen host")
        c.ctl("cancel", "vm1")
        self.assert_outcome(wait_for_end(c), "cancelled")

        h1.thaw()
        c.wait(lambda: tap.opened.count("rw") == 2, "the blocked thread to carry on")
        holds_for(lambda: c.lab["h2"].guests("--all") == [], "the guest stays", 2)
