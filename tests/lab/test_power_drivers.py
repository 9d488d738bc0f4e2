"""Each driver by itself, against ipmi_sim, a Redfish server and a real libvirtd."""
import time

from harness import LabTest, run_program, wait_for
from harness.chassis import PASSWORD, SECRET, Chassis, password_file
from harness.cluster import write_yaml
from harness.ipmi import IpmiBmc
from harness.redfish import SYSTEMS, Certificate, Quirks, RedfishBmc, Reply, fault
from harness.suspend import MAGIC_PACKET, SuspendMock


class DriverTest(LabTest):
    uri = "unused"

    def call(self, verb, status=0, env={}, **changes):
        path = self.site.root / "power.yaml"
        write_yaml(path, self.device.config | changes)
        done = run_program("../tests/power-driver", path, verb, self.uri, home=self.site.root, status=status, env=env)
        self.assertNotIn(SECRET, done.stdout + done.stderr)
        return (done.stdout + done.stderr).strip()

    def failure(self, verb, **changes):
        return self.call(verb, status=1, **changes)


class IpmiTest(DriverTest):
    def setUp(self):
        self.site = self.lab()
        self.device = IpmiBmc(self.site, Chassis())

    def test_off_is_graceful_and_the_state_reads_back(self):
        self.assertEqual(self.call("read", env={"IPMITOOL_PASSWORD": "stale", "IPMI_PASSWORD": "stale"}), "on")
        for state in ("off", "on"):
            self.call(state)
            wait_for(lambda: self.call("read") == state, f"the BMC to read {state}")
        self.assertEqual(self.device.requests(), ["shutdown 1", "power 1"])

    def test_the_password_is_on_no_command_line(self):
        spy = self.site.root / "ipmitool"
        spy.write_text('#!/bin/sh\necho "$@" >"$0.words"\nexec /usr/bin/ipmitool "$@"\n')
        spy.chmod(0o755)
        self.assertEqual(self.call("read", env={"PATH": str(self.site.root)}), "on")
        words = spy.with_suffix(".words").read_text()
        self.assertIn("-C 3 chassis power status", words)
        self.assertNotIn(SECRET, words)

    def test_the_guid_is_optional_but_an_answer_is_not(self):
        self.device = IpmiBmc(self.site, Chassis(), guid=bytes(range(16)))
        self.assertEqual(self.call("uuid"), bytes(range(16)).hex(" "))

        # ipmi_sim always has a GUID, so this wrapper sends an unsupported command in place of the GUID request.
        lacking = self.site.root / "ipmitool"
        lacking.write_text('#!/bin/bash\nset -o pipefail\n'
                           '/usr/bin/ipmitool "${@/0x37/0x7f}" 2>&1 | /bin/sed "s/=0x7f/=0x37/; $EDIT" >&2\n')
        lacking.chmod(0o755)
        env = {"PATH": str(self.site.root)}
        self.assertEqual(self.call("uuid", env=env), "none")
        busy = {"EDIT": "s/rsp=0x.*/rsp=0xc0): Node busy/"}
        self.assertRegex(self.call("uuid", status=1, env=env | busy, timeout="3s"), "Node busy|no answer")

    def test_a_busy_bmc_is_asked_again(self):
        # ipmi_sim is never busy, so this wrapper fails once as ipmitool then does.
        wrapper = self.site.root / "ipmitool"
        wrapper.write_text('#!/bin/sh\n[ -e "$0.fault" ] || exec /usr/bin/ipmitool "$@"\n'
                           '/bin/cat "$0.fault" >&2; /bin/rm "$0.fault"; exit 1\n')
        wrapper.chmod(0o755)
        env = {"PATH": str(self.site.root)}
        for verb, complaint, status in [
                ("on", "Set Chassis Power Control to Up/On failed: Node busy", 0),
                ("read", "Error in open session response message : insufficient resources for session", 0),
                ("on", "Error: Unable to establish IPMI v2 / RMCP+ session", 1)]:
            wrapper.with_suffix(".fault").write_text(complaint)
            self.call(verb, status, env)
        self.assertEqual(self.device.requests(), ["power 1"])

    def test_a_refusal_is_an_error_unless_the_host_is_already_there(self):
        self.device.refuse()
        self.call("on")
        self.assertIn("Set Chassis Power Control to Soft failed", self.failure("off"))

    def test_a_wrong_password_and_a_dead_bmc_are_errors(self):
        address = self.device.config["address"]
        self.assertEqual(self.call("read"), "on")
        self.assertRegex(self.failure("off", password_file=password_file(self.site, "wrong")),
                         f"^BMC {address}: .*Unable to establish")
        self.device.simulator.freeze()
        self.assertEqual(self.failure("read", timeout="1s"), f"BMC {address}: no answer from ipmitool within 1s")
        self.assertEqual(self.device.requests(), [])


class RedfishTest(DriverTest):
    def setUp(self):
        self.site = self.lab()
        self.device = RedfishBmc(self.site, Chassis())

    def given(self, on=True, **quirks):
        self.device.chassis.on = on
        self.device.quirks = Quirks(**quirks)
        self.device.resets.clear()

    def test_a_cycle_works_whatever_the_bmcs_quirks(self):
        for quirks in ({}, {"allowed": None}, {"allowed_in_action_info": True}, {"if_match": True},
                       {"pages": {SYSTEMS: Reply(308, headers={"Location": SYSTEMS + "/"})}}):
            with self.subTest(quirks):
                self.given(**quirks)
                for state in ("off", "on"):
                    self.call(state)
                    self.assertEqual(self.call("read"), state)
                self.assertEqual(self.device.resets, ["GracefulShutdown", "On"])

    def test_only_a_final_state_is_a_reading(self):
        for state in ("PoweringOn", "PoweringOff", "Paused", ""):
            self.given(state=state)
            self.assertEqual(self.call("read"), "unknown")

    def test_nothing_is_sent_to_a_host_that_is_in_or_nearing_the_wanted_state(self):
        for verb, state in (("on", "On"), ("on", "PoweringOn"), ("off", "Off"), ("off", "PoweringOff")):
            self.given(state=state)
            self.call(verb)
            self.assertEqual(self.device.resets, [])

    def test_power_is_never_cut_or_toggled(self):
        for in_action_info in (False, True):
            self.given(allowed=("ForceOn", "ForceOff", "PushPowerButton"), allowed_in_action_info=in_action_info)
            self.assertIn("does not offer GracefulShutdown", self.failure("off"))
            self.device.chassis.on = False
            self.call("on")
            self.assertEqual(self.device.resets, ["ForceOn"])

    def test_a_refusal_may_mean_already_there(self):
        for status in (400, 409):
            self.given(refusals=[fault(status, "Server is already powered off")], acts_despite_error=True)
            self.call("off")
            self.assertEqual(self.device.resets, ["GracefulShutdown"])

    def test_on_is_tried_again_and_off_is_not(self):
        self.given(on=False, refusals=[fault(409, "Not yet")])
        self.call("on", timeout="18s")
        self.assertEqual(self.device.resets, ["On", "On"])
        self.given(refusals=[fault(409, f"Busy\x1b[2J, {PASSWORD}")])
        self.assertRegex(self.failure("off"), r"GracefulShutdown was answered with HTTP 409: Busy[^\x1b]+, \*\*\*$")
        self.assertEqual(self.device.resets, ["GracefulShutdown"])

    def test_a_power_on_outlasts_passing_errors(self):
        self.given(on=False, outages=[None, Reply(502)], refusals=[Reply(503)])
        self.call("on", timeout="18s")
        self.assertEqual((self.device.resets, self.device.chassis.on), (["On", "On"], True))

    def test_retry_after_is_obeyed_but_a_wrong_password_is_not_tried_again(self):
        self.given(outages=[Reply(503, headers={"Retry-After": "3"})])
        began = time.monotonic()
        self.assertEqual(self.call("read", timeout="18s"), "on")
        self.assertGreaterEqual(time.monotonic() - began, 3)

        self.device.request_count = 0
        self.assertIn("password is wrong", self.failure("on", password_file=password_file(self.site, "wrong")))
        self.assertEqual(self.device.request_count, 1)

    def test_a_bmc_that_stays_busy_fails_within_the_timeout(self):
        self.given(pages={SYSTEMS: Reply(503, headers={"Retry-After": "86400"})})
        self.assertRegex(self.failure("on", timeout="2s"), "HTTP 503|no answer from the BMC within 2s")

    def test_only_the_pinned_certificate_is_sent_anything(self):
        rsa = Certificate(self.site.root / "rsa")
        ec = Certificate(self.site.root / "ec", "ec -pkeyopt ec_paramgen_curve:P-256")
        pinned = {"ca": None, "fingerprint": rsa.fingerprint}
        # The second BMC changes its certificate after the connection on which that is checked.
        for certificates, message in (([ec], "not the one that `fingerprint` pins"), ([rsa, ec], "pinned public key"),
                                      ([], "not the one")):
            self.device.certificates = certificates
            self.assertIn(message, self.failure("on", **pinned))
        self.assertEqual(self.device.request_count, 0)

        for certificate, state in ((rsa, "off"), (ec, "on")):
            self.device.certificates = [certificate]
            self.call(state, ca=None, fingerprint=certificate.fingerprint)
        self.assertEqual(self.device.resets, ["GracefulShutdown", "On"])

    def test_one_of_several_systems_must_be_named(self):
        self.given(ids=("blade1", "blade2"))
        for changes in ({}, {"system": "blade3"}):
            self.assertIn("set `system` to one of its systems: blade1, blade2", self.failure("off", **changes))
        self.call("off", system="blade2")
        self.assertFalse(self.device.chassis.on)

    def test_an_unverified_bmc_is_sent_nothing(self):
        misnamed = RedfishBmc(self.site, Chassis(), certified_as="other.example")
        for changes in ({"ca": None}, {"ca": misnamed.config["ca"]}, misnamed.config):
            self.assertRegex(self.failure("read", **changes), "certificate")
        self.assertEqual((self.device.request_count, misnamed.request_count), (0, 0))

    def test_the_password_does_not_follow_a_link_elsewhere(self):
        other = RedfishBmc(self.site, Chassis())
        url = other.config["address"] + SYSTEMS
        for quirks in ({"target": url}, {"pages": {SYSTEMS: Reply(302, headers={"Location": url})}}):
            self.given(**quirks)
            self.assertIn("leads elsewhere", self.failure("off"))
        self.assertEqual(other.request_count, 0)

    def test_bad_answers_are_errors(self):
        self.assertIn("the user or the password is wrong",
                      self.failure("read", password_file=password_file(self.site, "wrong")))
        for reply, message in ((Reply(200, "<html>"), "not a JSON object"), (Reply(200, {"Members": [7]}), "no system"),
                               (Reply(500), "HTTP 500"), (Reply(200, {"a": "a" * 2**20}), "longer than 1 MiB"),
                               (Reply(302, headers={"Location": SYSTEMS}), "too many redirects")):
            self.given(pages={SYSTEMS: reply})
            self.assertIn(message, self.failure("read"))
        self.assertIn("Failed to connect", self.failure("read", address=f"{self.site.address}:{self.site.free_port()}"))


class SuspendTest(DriverTest):
    def setUp(self):
        self.site = self.lab(1)
        self.host = self.site["h1"]
        self.uri = self.host.uri
        self.device = SuspendMock(self.site, self.host, Chassis())

    def test_the_alarm_is_set_and_a_repeat_is_harmless(self):
        for _ in range(2):
            self.call("off", sleep_for="1m")
        self.assertEqual(self.host.suspend_calls(), ["rtcwake -m no -s 60"])
        self.call("on")
        self.assertEqual(wait_for(lambda: self.device.packets, "the magic packet"), [MAGIC_PACKET])

    def test_a_paused_guest_keeps_the_host_awake(self):
        self.host.start_guest("vm1")
        self.host.virsh("suspend", "vm1")
        self.assertEqual(self.failure("off"), "the host has active guests")
        self.assertEqual(self.host.suspend_calls(), [])

    def test_a_silent_host_is_unknown(self):
        self.assertEqual(self.call("read"), "on")
        self.host.freeze()
        self.assertEqual(self.call("read", timeout="1s"), "unknown")
        self.assertEqual(self.failure("off", timeout="1s"), "no answer from libvirt within 1s")
