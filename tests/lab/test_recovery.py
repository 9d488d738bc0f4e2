"""Hosts that die, are fenced and come back. Each test is one long story, because a set-up is slow."""
import re
import signal
import threading
import uuid

import yaml

from harness import DIRTY, holds_for, wait_for
from harness.chassis import SECRET, Chassis, give_boot_id
from harness.etcd import Etcd
from harness.hooks import install_hooks
from harness.ipmi import IpmiBmc
from harness.process import WAIT_S, accepts
from harness.product import PROJECT
from harness.redfish import RedfishBmc, fault
from monitoring import get, samples
from moves import order_move
from recovery import STAMP, RecoveryTest, add_bmc, operations, seconds_to_restart, wait_until_protected
from relays import DaemonRelay, MigrationProxy, procedure
from standby import pair, start_both, wait_for_lead

CONSOLE_PASSWORD = "vncw0rd"
CONSOLE = (f"<graphics type='vnc' passwd='{CONSOLE_PASSWORD}'><listen type='none'/></graphics>"
           "<video><model type='none'/></video>")

# Of libvirt's remote protocol.
CREATE_XML, DEFINE_XML, LOOKUP_BY_UUID, SET_AUTOSTART, UNDEFINE_FLAGS = 10, 11, 24, 29, 231

ETCD_UUID = "0d5c2f1e-8a47-4b9e-b1c3-6f2e7a90d415"
QEMU_ARGUMENT = ("<commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'>"
                 "<arg value='-no-reboot'/></commandline>")


class ManualTest(RecoveryTest):
    def assert_no_secret_shows(self):
        c = self.c
        paths = yaml.safe_load((PROJECT / "docs/openapi.yaml").read_text())["paths"]
        shown = {f"{path}{query}": get(c.http, f"{path}{query}")[1] for path in paths if "get" in paths[path]
                 for query in ("", "?host=h1", "?vm=db")}
        c.ctl("backup", "backup.db", "--force")
        shown |= {"backup": (c.lab.root / "backup.db").read_text(errors="replace"),
                  "doctor": c.ctl("doctor", "--json", status=None).stdout,
                  **{process.name: process.log() for process in (c.daemon, *c.agents.values())}}
        self.assertEqual([where for where, text in shown.items() if CONSOLE_PASSWORD in text or SECRET in text], [])

    def test_a_dead_hosts_guests_are_restarted_and_it_cannot_start_them_again(self):
        c = self.site()
        h1, h2 = c.lab.hosts
        bmc, other_bmc = add_bmc(c, IpmiBmc, "h1"), add_bmc(c, IpmiBmc, "h2")
        self.start_guest("h1", "db", CONSOLE, autostart=True)
        self.start_guest("h2", "web", autostart=True)
        h1.define_guest("idle")
        c.ctl("tag", "web", "--priority", "10", "--uri", h2.uri)
        c.start()
        self.wait_for_reason("db", "has not passed `placerctl fence test h1`")
        for name in ("h1", "h2"):
            self.assertIn(f"Passed: placerd may fence {name}", c.ctl("fence", "test", name).stdout)
        wait_until_protected(c, 2)
        self.assertEqual(bmc.requests() + other_bmc.requests(), [])

        # The target's hook lets a stamped guest in, and it is protected there too.
        c.ctl("migrate", "web", "h1", "--wait")
        self.wait_until_protected_on("h1", "db", "web")
        self.assertIn("Recovery: manual. Protected: 2 of 2 VMs.", c.ctl("status").stdout)
        self.assert_no_secret_shows()

        self.assertIn("its libvirt answers", self.refusal("recover", "h1"))
        c.agents["h1"].freeze()
        c.wait_for_state("h1", "unknown")
        self.assertIn("its libvirt answers", self.refusal("recover", "h1", "--confirm-down"))
        # A libvirtd that refuses placerd is alive too.
        settings = h1.home / "config/libvirt/libvirtd.conf"
        usual = settings.read_text()
        settings.write_text(usual + 'auth_unix_rw = "sasl"\n')
        h1.libvirtd.kill()
        h1.libvirtd.start()
        h1.libvirtd.wait_until(lambda: accepts(h1.socket), "h1's libvirtd")
        settings.write_text(usual)
        self.assertIn("its libvirt answers", self.refusal("recover", "h1"))
        self.assertEqual(bmc.requests(), [])

        c.stop_host("h1")
        self.assertRegex(c.ctl("recover", "h1", "--check").stdout, r"(?s)1. start web on h2.*2. start db on h2")
        self.assertEqual(h2.guests(), [])
        self.assertIn("db runs on h2.", c.ctl("recover", "h1", "--wait").stdout)
        self.assertEqual((bmc.requests(), bmc.chassis.on), (["power 0"], False))
        self.assertEqual((h2.guests(), h2.defined(), h2.guests("--all", "--autostart")), (["db", "web"],) * 3)
        self.assertIn(CONSOLE_PASSWORD, h2.virsh("dumpxml", "--security-info", "db"))
        self.assertEqual([each["vm"] for each in sorted(operations(c, type="start"), key=lambda each: each["id"])],
                         ["web", "db"])
        print(f"The guests ran {seconds_to_restart(c):.1f} s after the proof of off.")
        self.assertEqual(samples(c)["fenced_hosts"], 1)
        self.assert_no_secret_shows()

        c.daemon.stop()
        bmc.chassis.set_power(True)
        h1.libvirtd.wait_for_log("Failed to autostart VM 'db'.*stamped in another boot")
        self.assert_hook_refuses("h1", "web")
        self.assertEqual((h1.guests(), h1.defined()), ([], ["db", "idle", "web"]))

        c.start_daemon()
        c.wait(lambda: h1.defined() == ["idle"], "the stale definitions to be removed")
        c.wait_for_state("h1", "up")
        self.wait_until_protected_on("h2", "db", "web")
        c.wait(lambda: not self.alarms(), "the alarms to end")
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["db", "web"]})
        # Any live migration has two QEMUs for a moment.
        self.assert_starts(db=["h1", "h2"], web=["h2", "h1 twice", "h2"], idle=[])

    def assert_no_proof(self, why):
        self.assertRegex(self.refusal("recover", "h1", "--wait"), f"({why}).*no guest is restarted")
        self.assertRegex(self.alarms(), f"h1 could not be fenced: .*({why}).*`placerctl recover h1 --confirm-down`")
        self.assertEqual(self.c.lab["h2"].guests("--all"), [])

    def test_with_no_proof_nothing_is_restarted_until_the_operator_confirms(self):
        c = self.site()
        h1, h2 = c.lab.hosts
        bmc = add_bmc(c, IpmiBmc, "h1")
        chassis, overlay = bmc.chassis, c.lab.storage / "overlay.qcow2"
        h1.start_guest("files")
        h1.start_guest("local", disk=c.lab.local_disk("local"))
        c.start()
        c.ctl("fence", "test", "h1")
        self.wait_until_protected_on("h1", "files")
        self.wait_for_reason("local", "local.img")
        self.assertFalse(self.is_stamped("h1", "local"))

        # libvirt raises no event for this, and a definition from before it would lose the overlay's writes.
        h1.virsh("snapshot-create-as", "files", "nightly", "--disk-only", "--diskspec", "vda,snapshot=no",
                 "--diskspec", f"vdz,file={overlay}")
        c.wait(lambda: str(overlay) in c.ctl("snapshot").stdout, "the overlay to be reported")
        self.wait_until_protected_on("h1", "files")

        c.stop_host("h1")
        bmc.swap(Chassis(system_uuid=uuid.uuid4()))
        self.assert_no_proof("it gives another system UUID")
        self.assertEqual(bmc.requests(), [])
        bmc.swap(chassis)
        chassis.responsive = False
        self.assert_no_proof("did not read off")
        bmc.simulator.freeze()
        self.assert_no_proof("no answer|Unable to establish")
        bmc.simulator.thaw()

        # As NFS keeps the locks of a dead client.
        holder = c.lab.process("holder", ["qemu-nbd", "--persistent", f"--socket={c.lab.root}/holder", overlay])
        holder.start()
        holder.wait_until((c.lab.root / "holder").exists, "the lock")
        c.ctl("recover", "h1", "--confirm-down")
        self.wait_for_reason("files", "its disk is locked")
        holder.kill()
        done = c.ctl("recover", "h1", "--confirm-down", "--wait", status=1)
        self.assertRegex(done.stdout, r"local is blocked: .*local\.img")
        self.assertEqual(h2.guests(), ["files"])
        self.assertIn(str(overlay), h2.virsh("domblklist", "files"))
        self.assertEqual([each["kind"] for each in c.get("status")["unresolved"]], ["recovery"])
        c.ctl("cancel", "local")
        c.wait(lambda: not c.get("status")["unresolved"], "placerd to give up on local")

        chassis.responsive, chassis.on = True, False
        c.ctl("power", "on", "h1", "--wait")
        c.wait(lambda: h1.defined() == ["local"], "the stale definition to be removed")
        self.assertEqual(h2.virsh("snapshot-list", "--name", "files").split(), ["nightly"])
        self.assertTrue(overlay.exists())
        self.assertEqual(c.lab.placement(), {"h1": [], "h2": ["files"]})

    def test_after_a_mere_reboot_a_host_gets_its_guests_back(self):
        c = self.site(unguarded="h2", service_guests=[ETCD_UUID.upper()])
        h1, h2 = c.lab.hosts
        chassis = add_bmc(c, RedfishBmc, "h1").chassis
        h1.start_guest("etcd1", autostart=True, extra=f"<uuid>{ETCD_UUID}</uuid>")
        for name in ("auto", "urgent"):
            h1.start_guest(name, autostart=True)
        for name in ("plain", "saved"):
            h1.start_guest(name)
        h2.start_guest("bare")
        h2.start_guest("custom", extra=QEMU_ARGUMENT)
        c.start()
        c.wait(lambda: all(self.is_stamped("h1", name) for name in ("auto", "urgent", "plain", "saved")), "the stamps")
        self.wait_for_reason("plain", "its guest etcd1 runs placerd or etcd")
        self.wait_for_reason("bare", "hook has not been proved", "h2")
        self.wait_for_reason("custom", "has a qemu:commandline", "h2")
        self.assertRegex(c.ctl("doctor", status=None).stdout, r"h2.*its libvirt hook is not proved")
        self.assertFalse(self.is_stamped("h1", "etcd1") or self.is_stamped("h2", "bare"))
        install_hooks(c, "h2")
        c.reload()
        c.wait(lambda: self.is_stamped("h2", "bare"), "bare's stamp")
        h1.virsh("managedsave", "saved")
        c.wait(lambda: "saved" not in self.vms_of("h1"), "saved to be reported as stopped")

        # A hook that failed as libvirtd reconnects would kill the guests.
        h1.libvirtd.kill()
        h1.start()
        self.assertEqual(h1.guests(), ["auto", "etcd1", "plain", "urgent"])

        c.daemon.stop()
        chassis.cut_power()
        chassis.set_power(True)
        h1.libvirtd.wait_for_log("Failed to autostart VM .*stamped in another boot", 2)
        h1.virsh("metadata", "urgent", STAMP, "--config", "--remove")
        h1.virsh("start", "urgent")
        h1.libvirtd.wait_until(lambda: h1.guests() == ["etcd1", "urgent"], "etcd1 to start by itself")
        c.start_daemon()
        c.wait(lambda: h1.guests() == ["auto", "etcd1", "plain", "urgent"], "the guests to be given back")
        boot_id = give_boot_id(c.lab, c.agents["h1"]).read_text().strip()
        c.wait(lambda: boot_id in h1.virsh("dumpxml", "--inactive", "saved"), "saved's new stamp")
        h1.virsh("start", "saved")
        self.assertIn("restored", h1.virsh("domstate", "--reason", "saved"))
        self.assert_starts(**{name: ["h1", "h1"] for name in h1.defined()})

        c.reload(recovery={"mode": "off"})
        c.wait(lambda: not any(self.is_stamped("h1", name) for name in h1.defined()), "the stamps to be removed")
        self.assertIn("recovery.mode is off", self.refusal("recover", "h1"))


class AutomaticTest(RecoveryTest):
    def test_a_frozen_host_is_fenced_by_its_second_device(self):
        c = self.site()
        h1, h2 = c.lab.hosts
        redfish = add_bmc(c, RedfishBmc, "h1")
        ipmi = IpmiBmc(c.lab, redfish.chassis)
        c.host_config("h1")["fence"].append(ipmi.fence_agent())
        c.start()
        c.ctl("fence", "test", "h1")
        self.assertEqual((redfish.resets, ipmi.requests()), (["ForceOff", "On"], ["power 0", "power 1"]))
        self.start_guest("h1", "db", autostart=True)
        self.wait_until_protected_on("h1", "db")
        c.wait(lambda: not any(each["problem"] for each in self.recovery_of("h1")["fence_devices"]),
               "both devices to read on")

        c.reload(recovery={"mode": "auto", "after": "2s", "start_delay": "0s"})
        c.wait(lambda: c.get("status")["recovery"]["mode"] == "auto", "the reload")
        c.agents["h1"].freeze()
        c.wait_for_state("h1", "unknown")
        holds_for(lambda: not self.host("h1").get("suspect"), "a host whose libvirt answers is not suspect", 4)

        c.ctl("pause")
        self.freeze_host("h1")
        c.wait(lambda: re.search("h1 seems to be dead, and is not fenced: .*paused.*`placerctl recover h1`",
                                 self.alarms()), "the alarm")
        self.assertEqual((redfish.chassis.on, samples(c)["suspect_hosts"]), (True, 1))
        redfish.quirks.refusals.append(fault(403, "Not licensed"))
        c.ctl("resume")
        c.wait(lambda: operations(c, type="start", stage="done"), "db to be restarted")
        print(f"The guests ran {seconds_to_restart(c):.1f} s after the proof of off.")
        self.assertIn("device 2 reads off", operations(c, type="fence")[0]["detail"])
        self.assertEqual((redfish.resets[2:], ipmi.requests()[2:]), (["ForceOff"], ["power 0"]))
        self.assertEqual((self.host("h1")["fenced"], h2.guests()), (True, ["db"]))

        c.ctl("power", "on", "h1", "--wait")
        c.wait(lambda: h1.defined() == [], "the stale definition to be removed")
        self.assert_starts(db=["h1", "h2"])
        self.assertNotIn(SECRET, c.daemon.log())


class KillingRelay(DaemonRelay):
    """Stands between placerd and a libvirtd, and kills placerd before or after the calls in `steps`, in turn."""

    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.steps = []
        self._daemon = cluster.daemon
        self._deciding = threading.Lock()

    def _pass(self, when, message):
        with self._deciding:
            if self.steps[:1] == [(when, procedure(message))] and b"placerd-hook-trial" not in message:
                self.steps.pop(0)
                self._daemon.send(signal.SIGKILL)
                raise ConnectionResetError

    def on_call(self, message):
        self._pass("before", message)

    def on_reply(self, message):
        self._pass("after", message)
        return message


class InterruptedTest(RecoveryTest):
    def restart_after_each_kill(self, count, what):
        daemon = self.c.daemon
        for _ in range(count):
            wait_for(lambda: not daemon.running, f"the next step of {what}")
            self.assertEqual(daemon.wait(), -signal.SIGKILL)
            daemon.start()

    def test_placerd_is_killed_at_each_step_and_carries_on(self):
        c = self.site()
        h1, h2 = c.lab.hosts
        bmc = add_bmc(c, RedfishBmc, "h1")
        source, target = KillingRelay(c, "h1"), KillingRelay(c, "h2")
        self.start_guest("h1", "db", autostart=True)
        c.start()
        c.ctl("fence", "test", "h1")
        self.wait_until_protected_on("h1", "db")
        c.stop_host("h1")
        c.wait_for_state("h1", "unknown")

        # Once with the request ignored, and once with the power cut and the proof not yet read.
        def kill_in_fence():
            if len(bmc.resets) == 2:
                bmc.chassis.cut_power()
            if len(bmc.resets) <= 2:
                c.daemon.send(signal.SIGKILL)
        bmc.on_reset = kill_in_fence
        bmc.quirks.refusals.append(fault(500, "Lost"))
        target.steps = [("before", LOOKUP_BY_UUID), ("before", CREATE_XML), ("after", CREATE_XML),
                        ("before", DEFINE_XML), ("before", SET_AUTOSTART), ("after", SET_AUTOSTART)]

        # The first kill must come before the fence, so the BMC does not answer until then.
        killed, answer = threading.Event(), bmc.answer
        bmc.answer = lambda *request: answer(*request) if killed.wait(WAIT_S) else None
        self.assertEqual(c.request("POST", "/v1/recover", {"host": "h1"})[0], 200)
        c.daemon.send(signal.SIGKILL)
        killed.set()
        self.restart_after_each_kill(9, "the restart")
        c.wait(lambda: accepts(c.socket) and operations(c, type="start", stage="done"), "the restart to end")
        self.assertEqual(target.steps, [])
        self.assertEqual((bmc.resets, bmc.chassis.on), (["ForceOff"] * 2, False))
        self.assertEqual(h2.guests("--autostart", "--persistent", "--state-running"), ["db"])

        source.steps = [("before", UNDEFINE_FLAGS), ("after", UNDEFINE_FLAGS)]
        bmc.chassis.set_power(True)
        self.restart_after_each_kill(2, "the stale definition's removal")
        c.wait(lambda: accepts(c.socket), "placerd")
        c.wait_for_state("h1", "up")
        c.wait(lambda: not self.alarms(), "the alarms to end")
        self.assertEqual((source.steps, h1.defined()), ([], []))
        self.assert_starts(db=["h1", "h2"])

    def test_either_end_of_a_migration_dies_and_the_standby_recovers(self):
        one = self.site()
        h1, h2 = one.lab.hosts
        for host in one.lab.hosts:
            add_bmc(one, RedfishBmc, host.name)
        proxy = MigrationProxy(one, "h2")
        two = pair(one, Etcd(one))
        self.addCleanup(two.close)
        self.start_guest("h1", "db", autostart=True)
        h1.set_load("db", DIRTY)
        h1.set_load("db", 0)
        start_both(one, two)
        for host in one.lab.hosts:
            one.ctl("fence", "test", host.name)
        self.wait_until_protected_on("h1", "db")
        one.wait(lambda: not self.recovery_of("h2")["fence_problem"], "h2's BMC to read on")

        order_move(one, "db", "h2")
        one.wait(lambda: proxy.holding, "the migration to be under way")
        one.stop_host("h2")
        one.ctl("recover", "h2", "--wait")
        one.wait(lambda: operations(one, type="migrate", stage="failed"), "the migration to end")
        self.assertEqual((h1.guests(), h1.load("db")), (["db"], 0))
        one.ctl("power", "on", "h2", "--wait")

        proxy.holding = False
        order_move(one, "db", "h2")
        one.wait(lambda: proxy.holding, "the migration to be under way")
        one.daemon.kill()
        one.stop_host("h1")
        wait_for_lead(two)
        self.assertIn("db runs on h2.", two.ctl("recover", "h1", "--wait").stdout)
        self.assertEqual(h2.guests("--autostart", "--persistent", "--state-running"), ["db"])
        two.ctl("power", "on", "h1", "--wait")
        two.wait(lambda: h1.defined() == [], "the stale definition to be removed")
        # The two migrations each began beside the source's QEMU.
        self.assert_starts(db=["h1", "h2 twice", "h2 twice", "h2"])
