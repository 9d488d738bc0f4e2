"""A Redfish BMC with a factory certificate, missing features or passing errors, as the operator meets it."""
from harness.redfish import Certificate, RedfishBmc, Reply
from power import WAIVED, PowerTest


class BmcTest(PowerTest):
    def findings(self, status):
        found = self.c.json("doctor", status=status)["findings"]
        return [(each["level"], each["message"])
                for each in found if (each["check"], each["subject"]) == ("power", "h1")]

    def test_doctor_prints_the_fingerprint_to_pin_and_finds_a_missing_shutdown(self):
        c = self.site(hosts=1, mode="dry-run", enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h1", **WAIVED)
        power = c.host_config("h1")["power"]
        factory, other = Certificate(c.lab.root / "factory"), Certificate(c.lab.root / "other")
        bmc.certificates = [factory]
        c.start()
        (level, message), = self.findings(status=1)
        self.assertEqual((level, bmc.request_count), ("problem", 0))
        self.assertRegex(message, f"fingerprint is {factory.fingerprint}$")

        del power["ca"]
        power["fingerprint"] = message.split()[-1]
        c.reload()
        c.daemon.wait_for_log("reloaded")
        passed = ("ok", f"its BMC's certificate has the SHA-256 fingerprint {factory.fingerprint}")
        self.assertEqual(self.findings(status=0), [passed])

        bmc.quirks.allowed = ("On", "ForceOff")
        self.assertEqual(self.findings(status=1), [
            passed, ("problem", "its BMC does not offer GracefulShutdown, so it cannot be powered off")])

        bmc.certificates, bmc.request_count = [other], 0
        (level, message), = self.findings(status=1)
        self.assertEqual((level, bmc.request_count), ("problem", 0))
        self.assertRegex(message, f"not the one that `fingerprint` pins.* {other.fingerprint}$")

    def test_a_cycle_outlasts_a_busy_bmc(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h2", timeout="18s", **WAIVED)
        c.start()
        for verb in ("off", "on"):
            bmc.quirks.refusals = [Reply(503, headers={"Retry-After": "1"})]
            self.power(verb, "h2")
        self.assertEqual(bmc.resets, ["GracefulShutdown"] * 2 + ["On"] * 2)

    def test_a_shutdown_is_not_tried_again_once_the_host_has_a_guest(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h2", timeout="18s", **WAIVED)
        bmc.quirks.refusals = [Reply(503)]
        bmc.on_reset = lambda: c.lab["h2"].start_guest("late")
        c.start()
        c.ctl("power", "off", "h2")
        detail = c.wait(lambda: [each["detail"] for each in c.get("status")["operations"] if each["detail"]],
                        "the request to fail")
        self.assertRegex(detail[0], "libvirt still has late there|no answer from|HTTP 503")
        self.assertEqual((bmc.resets, c.lab["h2"].guests()), (["GracefulShutdown"], ["late"]))
