"""placerd powering real hosts off and on."""
from harness import holds_for
from harness.chassis import SECRET, Chassis
from harness.ipmi import IpmiBmc
from harness.redfish import RedfishBmc, fault
from harness.suspend import MAGIC_PACKET
from power import WAIVED, PowerTest
from scripted_load import MARK, ScriptedLoad

# Long enough for the window to fill, the hold time to pass and several plans to be made.
SEVERAL_PLANS_S = 7


class CycleTest(PowerTest):
    def test_a_quiet_host_is_emptied_powered_off_and_powered_on_by_load(self):
        c = self.site()
        c.config["cooldown"] = "1s"
        h1, h2 = c.lab.hosts
        bmc = self.add_bmc(IpmiBmc, "h2", **WAIVED)
        load = ScriptedLoad(c)
        h1.start_guest("a", load=MARK)
        h2.start_guest("b", load=MARK)
        c.start()

        self.wait_for_power("h2", "off")
        self.assertEqual(h1.guests(), ["a", "b"])
        self.assertEqual(bmc.requests(), ["shutdown 1"])
        self.assertFalse(h2.libvirtd.running)
        self.assertGreater(c.get("status")["estimates"]["saved_watts"], 0)

        load.set(a=0.55, b=0.55)
        self.wait_for_power("h2", "on")
        moved, = c.wait(h2.guests, "h2 to take a guest")
        self.assertEqual(h2.load(moved), MARK)
        self.assertEqual(set(bmc.requests()[1:]), {"power 1"})

    def test_a_restart_forgets_neither_a_powered_off_host_nor_a_passed_test(self):
        c = self.site(enabled=False)
        self.add_bmc(IpmiBmc, "h2")
        c.start()
        self.power("test", "h2")
        self.power("off", "h2")

        c.daemon.kill()
        c.start_daemon()
        # If the kill came before the end of the power-off was stored, placerd asks the BMC again.
        self.wait_for_power("h2", "off")
        self.assertTrue(self.host("h2")["wake_proved"])
        self.power("on", "h2")
        self.assertEqual(self.host("h2")["state"], "up")

    def test_a_host_is_powered_off_automatically_only_after_a_power_test(self):
        c = self.site()
        bmc = self.add_bmc(RedfishBmc, "h2")
        bmc.quirks.if_match = True
        c.start()
        holds_for(lambda: not bmc.resets, "the untested host stays on", SEVERAL_PLANS_S)

        self.power("test", "h2")
        c.wait(lambda: bmc.resets.count("GracefulShutdown") == 2, "the tested host to be powered off")
        self.wait_for_power("h2", "off")
        self.assertEqual(set(bmc.resets), {"GracefulShutdown", "On"})

        shown = [c.daemon.log(), *(c.ctl(command, "--json").stdout for command in ("status", "snapshot", "history"))]
        self.assertNotIn(SECRET, "".join(shown))

    def test_a_passed_test_counts_only_for_the_driver_that_was_tested(self):
        c = self.site(enabled=False)
        self.add_bmc(RedfishBmc, "h2")
        c.start()
        self.power("test", "h2")
        self.assertTrue(self.host("h2")["wake_proved"])
        self.add_bmc(RedfishBmc, "h2")
        c.reload()
        c.wait(lambda: not self.host("h2")["wake_proved"], "the test result to be discarded")

    def test_a_host_suspends_through_libvirt_and_wakes_on_its_magic_packet(self):
        c = self.site(enabled=False)
        mock = self.add_suspend_driver("h2")
        c.start()
        self.power("test", "h2")
        self.assertEqual(c.lab["h2"].suspend_calls(), ["rtcwake -m no -s 43200", "pm-suspend"])
        self.assertEqual(set(mock.packets), {MAGIC_PACKET})
        self.assertEqual((self.host("h2")["state"], self.host("h2")["wake_proved"]), ("up", True))

    def test_a_host_that_powers_on_by_itself_returns_to_service(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(RedfishBmc, "h2", **WAIVED)
        c.start()
        self.power("off", "h2")
        bmc.chassis.set_power(True)
        c.wait_for_state("h2", "up")
        self.assertEqual(bmc.resets, ["GracefulShutdown"])


class RestraintTest(PowerTest):
    def test_a_host_that_someone_else_powered_off_is_not_powered_on(self):
        c = self.site(min_hosts_on=2)
        bmc = self.add_bmc(RedfishBmc, "h2", **WAIVED)
        c.lab["h1"].start_guest("a")
        c.start()
        bmc.chassis.set_power(False)
        c.wait_for_state("h2", "unknown")
        c.ctl("drain", "h1")
        c.wait(lambda: any(item["kind"] == "drain" for item in c.get("status")["unresolved"]), "the drain to stall")
        holds_for(lambda: not bmc.resets, "the BMC is left alone", 3)

    def test_dry_run_only_proposes_and_approve_waits(self):
        c = self.site(mode="dry-run")
        bmc = self.add_bmc(IpmiBmc, "h2", **WAIVED)
        c.start()

        def proposal():
            found, = c.wait(lambda: c.get("status")["proposals"], "a proposal")
            self.assertEqual((found["type"], found["host"]), ("power_off", "h2"))
            holds_for(lambda: not bmc.requests(), "the BMC is left alone", 3)
            return found
        proposal()
        self.assertIn("dry-run", self.power("off", "h2", status=1))

        c.reload(mode="approve")
        c.wait(lambda: c.get("status")["mode"] == "approve", "the reload")
        c.ctl("approve", str(proposal()["id"]))
        self.wait_for_power("h2", "off")

    def test_a_guest_that_has_not_been_reported_keeps_its_host_on(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(IpmiBmc, "h2", **WAIVED)
        c.agent_configs["h2"]["interval"] = "10m"
        c.start()
        c.agents["h2"].freeze()
        c.lab["h2"].start_guest("late")
        self.assertIn("late", self.power("off", "h2", status=1))
        self.assertEqual(bmc.requests(), [])

    def test_a_stopped_guest_is_not_stranded(self):
        c = self.site()
        bmc = self.add_bmc(IpmiBmc, "h2", **WAIVED)
        c.lab["h2"].define_guest("stopped")
        c.start()
        holds_for(lambda: not bmc.requests(), "the host with the definition stays on", SEVERAL_PLANS_S)
        c.lab["h2"].virsh("undefine", "stopped")
        self.wait_for_power("h2", "off")

    def test_the_machine_that_placerd_runs_on_stays_on(self):
        c = self.site(enabled=False)
        bmc = IpmiBmc(c.lab, Chassis())
        c.host_config("h2")["power"] = bmc.config | WAIVED
        c.start()
        self.assertIn("placerd runs on", self.power("off", "h2", status=1))
        self.assertEqual(bmc.requests(), [])


class FaultTest(PowerTest):
    def test_a_host_with_a_dead_bmc_stays_in_service(self):
        c = self.site(enabled=False, sleep_timeout="5s")
        self.add_bmc(IpmiBmc, "h2", timeout="1s").simulator.kill()
        c.start()
        self.assertIn("no answer from ipmitool", self.power("test", "h2", status=1))
        c.wait_for_state("h2", "up")
        self.assertFalse(self.host("h2")["wake_proved"])

    def test_a_suspend_that_does_nothing_returns_the_host_to_service(self):
        c = self.site(enabled=False, sleep_timeout="15s")
        self.add_suspend_driver("h2").chassis.responsive = False
        c.start()
        self.power("test", "h2", status=1)
        self.assertIn("pm-suspend", c.lab["h2"].suspend_calls())
        c.wait_for_state("h2", "up")
        self.assertFalse(self.host("h2")["wake_proved"])

    def test_when_one_host_fails_to_power_on_another_is_tried(self):
        c = self.site(hosts=3)
        load = ScriptedLoad(c)
        bmcs = {name: self.add_bmc(RedfishBmc, name, timeout="18s", **WAIVED) for name in ("h2", "h3")}
        for name in ("a", "b"):
            c.lab["h1"].start_guest(name)
        c.start()
        for name, bmc in bmcs.items():
            self.wait_for_power(name, "off")
            bmc.quirks.refusals = [fault(500, "Power supply fault")] * 1000

        load.set(a=0.55, b=0.55)
        broken, = c.wait(lambda: [name for name in bmcs if "On" in bmcs[name].resets], "a request to power on")
        spare, = set(bmcs) - {broken}
        bmcs[spare].quirks.refusals.clear()
        self.wait_for_power(spare, "on")
        c.wait(c.lab[spare].guests, "the other host to take a guest")
        c.daemon.wait_for_log(f"{broken}.*Power supply fault")

    def test_shutdown_does_not_wait_for_a_bmc(self):
        c = self.site(enabled=False)
        started = c.lab.root / "started"
        c.host_config("h2")["power"] = {"driver": "command", "timeout": "10m", "on_command": ["true"], **WAIVED,
                                        "off_command": ["sh", "-c", 'touch "$0"; sleep 600', started]}
        c.host_config("h2")["nested"] = True
        c.start()
        c.ctl("power", "off", "h2")
        c.wait(started.exists, "the command to start")
        c.daemon.stop()
