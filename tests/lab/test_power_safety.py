"""BMCs that are wrong about a host's power or belong to another machine, and guests that get in the way."""
import struct
import uuid

from harness import holds_for
from harness.chassis import Chassis
from harness.ipmi import IpmiBmc
from harness.redfish import RedfishBmc
from moves import wait_until_known
from power import WAIVED, PowerTest
from relays import DaemonRelay, procedure

PROCEDURE_GET_SYSINFO = 203


class Smbios(DaemonRelay):
    """Answers for a host's libvirtd as a privileged one would, with that UUID in its SMBIOS tables."""

    def __init__(self, cluster, name, system_uuid):
        super().__init__(cluster, name)
        self._xml = f"<sysinfo type='smbios'><system><entry name='uuid'>{system_uuid}</entry></system></sysinfo>"

    def on_reply(self, message):
        if procedure(message) != PROCEDURE_GET_SYSINFO:
            return message
        text = struct.pack(">I", len(self._xml)) + self._xml.encode() + bytes(-len(self._xml) % 4)
        reply = message[4:24] + bytes(4) + text  # the same header, with the status "OK"
        return struct.pack(">I", 4 + len(reply)) + reply


class SafetyTest(PowerTest):
    def alarms(self):
        return self.c.get("status")["alarms"]

    def wait_for_alarm(self, pattern):
        """Waits for the alarm in the log, and checks that the status shows it."""
        line = self.c.daemon.wait_for_log(f"error: .*{pattern}")
        self.assertRegex("\n".join(self.alarms()), pattern, line)

    def wait_for_readings(self, bmc, count=3):
        goal = bmc.readings + count
        self.c.wait(lambda: bmc.readings >= goal, "placerd to ask the BMC")

    def begin_slow_shutdown(self, may_have_guests=False, **power):
        """h2 has been asked to power off, and runs on until `finish_shutdown`. h1 has the guest vm1."""
        c = self.site(enabled=False, **power)
        bmc = RedfishBmc(c.lab, Chassis.of(c, "h2", may_have_guests))
        c.host_config("h2")["power"] = bmc.config | WAIVED
        bmc.chassis.responsive = False
        c.lab["h1"].start_guest("vm1")
        c.start()
        c.ctl("power", "off", "h2")
        c.wait(lambda: bmc.resets, "the request to reach the BMC")
        return c, bmc

    def finish_shutdown(self, bmc):
        bmc.chassis.responsive = True
        bmc.chassis.set_power(False)


class ReadingTest(SafetyTest):
    def test_a_false_off_does_not_return_a_host_that_is_shutting_down(self):
        c, bmc = self.begin_slow_shutdown()
        # Even with libvirt out of reach at that very moment.
        c.lab["h2"].libvirtd.kill()
        bmc.quirks.state = "Off"
        self.wait_for_power("h2", "off")
        bmc.quirks.state = None
        c.lab["h2"].start()
        c.wait(lambda: self.host("h2")["power"] != "off", "h2 to report again")
        self.assertEqual(self.host("h2")["power"], "stopping")
        c.ctl("drain", "h1")
        self.wait_for_readings(bmc)
        self.assertEqual(c.lab.placement(), {"h1": ["vm1"], "h2": []})

        self.finish_shutdown(bmc)
        self.wait_for_power("h2", "off")
        bmc.chassis.set_power(True)
        c.wait(c.lab["h2"].guests, "the rebooted host to take the guest")

    def test_a_bmc_that_does_not_read_off_leaves_the_host_stopping(self):
        c, bmc = self.begin_slow_shutdown()
        bmc.quirks.state = "PoweringOff"
        self.finish_shutdown(bmc)
        c.wait(lambda: self.host("h2")["report_age_s"] > 4, "h2 to fall silent")
        for state in ("PoweringOff", ""):
            bmc.quirks.state = state
            holds_for(lambda: self.host("h2")["power"] == "stopping", f'"{state}" is not off', 2)
        bmc.quirks.state = None
        self.wait_for_power("h2", "off")

    def test_the_reports_outweigh_a_bmc_that_is_stuck_at_off(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h2", **WAIVED)
        c.start()
        self.power("off", "h2")
        bmc.quirks.state = "Off"
        bmc.chassis.set_power(True)
        c.lab["h2"].start_guest("vm1")
        c.wait_for_state("h2", "up")
        self.wait_for_alarm("driver of h2 reads off, but the host reports")
        self.assertIn("reads off while it runs", self.power("off", "h2", status=1))
        c.ctl("drain", "h2", "--wait")
        self.assertEqual(c.lab.placement(), {"h1": ["vm1"], "h2": []})

        bmc.quirks.state = None
        c.wait(lambda: not self.alarms(), "the alarm to end")

    def test_a_guest_that_is_started_during_the_shutdown_raises_an_alarm(self):
        c, bmc = self.begin_slow_shutdown(may_have_guests=True)
        events = c.lab.root / "events"
        c.reload(on_event={"command": ["sh", "-c", 'echo "$PLACERD_EVENT $PLACERD_HOST $PLACERD_VM" >>"$0"', events]})
        c.daemon.wait_for_log("reloaded")
        c.lab["h2"].start_guest("late")
        self.wait_for_alarm("late was started on h2 .* will go down with it")
        c.wait(lambda: events.exists() and events.read_text() == "alarm h2 late\n", "the event command")

        self.finish_shutdown(bmc)
        self.wait_for_power("h2", "off")
        self.assertEqual({vm["name"]: vm["state"] for vm in c.get("vms")["vms"]},
                         {"vm1": "running", "late": "stopped"})
        c.wait(lambda: self.host("h2")["report_age_s"] > 4, "the last report to grow old")
        self.assertEqual([vm["state"] for vm in c.json("vms", "h2")["vms"]], ["stopped"])
        c.restart_daemon()
        self.assertRegex("\n".join(self.alarms()), "late was started on h2 .* has gone down with it")
        self.power("on", "h2")
        self.assertEqual(self.alarms(), [])

    def test_an_operation_that_runs_out_of_time_raises_an_alarm(self):
        c, bmc = self.begin_slow_shutdown(sleep_timeout="4s", wake_timeout="3s")
        self.wait_for_alarm("h2: it did not power off within 4s; .* no shutdown is pending")
        c.reload(power=c.config["power"] | {"sleep_timeout": "5m"})
        c.daemon.wait_for_log("reloaded")
        bmc.chassis.responsive = True
        self.power("off", "h2")
        self.assertEqual(self.alarms(), [])
        bmc.chassis.responsive = False
        self.power("on", "h2", status=1)
        self.wait_for_alarm("h2: it did not power on: .* start it by hand")
        c.ctl("drain", "h2")
        self.assertEqual(self.alarms(), [])


class IdentityTest(SafetyTest):
    def test_the_bmc_of_another_machine_is_asked_for_nothing(self):
        c = self.site(enabled=False)
        other = Chassis(system_uuid=c.lab["h1"].uuid)
        redfish, ipmi = RedfishBmc(c.lab, other), IpmiBmc(c.lab, other)
        c.host_config("h2").update(nested=True, power=redfish.config | WAIVED)
        c.start()
        self.assertIn(f"gives the system UUID {other.uuid}, but the host's is {c.lab['h2'].uuid}",
                      self.power("off", "h2", status=1))
        c.host_config("h2")["power"] = ipmi.config
        c.restart_daemon()
        c.wait_until_reported("h1", "h2")
        self.assertIn("may be another machine's BMC", self.power("test", "h2", "--force", status=1))
        self.assertEqual((redfish.resets, ipmi.requests(), self.host("h2")["state"]), ([], [], "up"))

    def test_the_smbios_uuid_counts_where_libvirt_has_been_given_another(self):
        c = self.site(enabled=False)
        smbios_uuid = uuid.uuid4()
        Smbios(c, "h2", smbios_uuid)
        bmc = self.add_bmc(RedfishBmc, "h2")
        c.start()
        self.assertIn(f"the host's is {smbios_uuid}", self.power("test", "h2", status=1))
        bmc.chassis.uuid = uuid.UUID(bytes=smbios_uuid.bytes_le)
        self.power("test", "h2")

    def test_a_bmc_with_a_configured_uuid_is_checked_against_it(self):
        c = self.site(enabled=False)
        own = uuid.uuid4()
        bmc = self.add_bmc(RedfishBmc, "h2", system_uuid=own, **WAIVED)
        c.start()
        self.assertIn(f"`system_uuid` is {own}", self.power("off", "h2", status=1))
        bmc.chassis.uuid = own
        self.power("off", "h2")

    def test_a_first_test_does_not_risk_the_guests_of_other_hosts(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h2")
        c.lab["h1"].start_guest("vm1")
        c.start()
        wait_until_known(c, "vm1")
        for bmc.chassis.uuid in (None, uuid.UUID("03000200-0400-0500-0006-000700080009")):
            self.assertIn("with --force", self.power("test", "h2", status=1))
        self.assertEqual(bmc.resets, [])
        self.power("test", "h2", "--force")
        self.power("off", "h2")

    def test_a_test_fails_if_it_was_another_host_that_went_down(self):
        c = self.site(enabled=False, sleep_timeout="15s")
        bmc = RedfishBmc(c.lab, Chassis.of(c, "h1"))
        bmc.chassis.uuid = None
        c.host_config("h2").update(nested=True, power=bmc.config)
        c.start()
        self.power("test", "h2", status=1)
        self.assertFalse(self.host("h2")["wake_proved"])
        self.wait_for_alarm("h1 fell silent meanwhile, so check that the `power:` of h2 does not lead to h1")

    def test_a_test_fails_if_the_host_comes_back_with_the_same_boot_id(self):
        c = self.site(enabled=False)
        bmc = RedfishBmc(c.lab, Chassis(lambda: c.stop_host("h2"), lambda: c.start_host("h2")))
        c.host_config("h2").update(nested=True, power=bmc.config)
        c.start()
        self.assertIn("reports with the same boot id", self.power("test", "h2", status=1))
        self.assertEqual((self.host("h2")["power"], self.host("h2")["wake_proved"]), ("stopping", False))
