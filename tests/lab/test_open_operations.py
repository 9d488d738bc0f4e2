"""Moves and power operations that hang, or whose host leaves the configuration before they end."""
import os

from harness.chassis import Chassis
from harness.ipmi import IpmiBmc
from moves import ended, wait_for_end
from power import WAIVED, PowerTest
from relays import PROCEDURE_FINISH, procedure
from test_faults import MARK, MidCopy, alarms


class Reloads(MidCopy):
    def reload_hosts(self, hosts):
        c = self.c
        c.reload(hosts=hosts)
        c.wait(lambda: set(c.host_states()) == {host["name"] for host in hosts}, "the reload")

    def assert_arrived_whole(self):
        self.proxy.release()
        operation = wait_for_end(self.c)
        self.assertEqual((operation["stage"], operation.get("detail")), ("done", None))
        self.assertEqual((self.h1.guests("--all"), self.h2.guests("--persistent", "--autostart")), ([], ["vm1"]))
        self.assertEqual((self.h2.load("vm1"), alarms(self.c)), (MARK, ""))

    def test_a_move_ends_though_its_source_is_removed_and_its_target_gets_another_address(self):
        c = self.begin()
        self.reload_hosts([{**c.host_config("h2"), "uri": f"qemu+unix:///session?socket={c.lab.root}/nothing"}])
        self.assert_arrived_whole()

    def test_a_move_ends_though_its_target_is_renamed_and_placerd_restarts(self):
        c = self.begin()
        self.reload_hosts([c.host_config("h1"), {**c.host_config("h2"), "name": "renamed"}])
        c.daemon.kill()
        c.start_daemon()
        self.assert_arrived_whole()


class Bounds(MidCopy):
    def test_a_target_that_freezes_at_the_switch_over_behind_a_proxy_raises_an_alarm(self):
        c = self.begin()
        # As virtproxyd does for a frozen virtqemud, the relay goes on answering keepalives.
        self.proxy.withhold(lambda message: procedure(message) == PROCEDURE_FINISH)
        self.proxy.release()
        c.wait(lambda: "the guest has been paused on h1" in alarms(c), "the alarm")
        self.assertIn("do not resume it", alarms(c))
        c.daemon.wait_for_log(r"#\d+ needs attention")

        self.proxy.deliver()
        self.assert_ends("done", "^$", self.h2)


class PowerReloads(PowerTest):
    def test_a_power_test_powers_its_host_on_though_it_is_removed_during_the_shutdown(self):
        c = self.site(enabled=False)
        bmc = self.add_bmc(IpmiBmc, "h2")
        bmc.chassis.responsive = False
        c.start()
        c.ctl("power", "test", "h2", "--force")
        c.wait(lambda: bmc.requests() == ["shutdown 1"], "the request to power off")
        c.reload(hosts=[c.host_config("h1")])
        c.wait(lambda: set(c.host_states()) == {"h1"}, "the reload")
        bmc.chassis.responsive = True
        bmc.chassis.set_power(False)

        wait_for_end(c, 2)
        self.assertEqual([(each["type"], each["stage"], each.get("detail")) for each in ended(c)],
                         [("power_off", "done", None),
                          ("power_on", "failed", "it is on again, but left the configuration during the test")])
        self.assertEqual(c.lab["h2"].guests(), [])

    def command_driver(self, off_command):
        return {"driver": "command", "off_command": off_command, "on_command": ["touch", self.c.lab.root / "on"]}

    def test_a_host_may_be_removed_while_its_off_command_runs(self):
        c = self.site(enabled=False)
        chassis = Chassis.of(c, "h2")
        gate = c.lab.root / "gate"
        os.mkfifo(gate)
        c.host_config("h2")["power"] = self.command_driver(["cat", gate]) | WAIVED
        c.start()
        c.ctl("power", "off", "h2")
        with gate.open("w"):
            c.reload(hosts=[c.host_config("h1")])
            c.wait(lambda: set(c.host_states()) == {"h1"}, "the reload")
        chassis.set_power(False)
        self.assertEqual(wait_for_end(c)["stage"], "done")

    def test_a_test_proves_nothing_of_a_driver_that_was_configured_meanwhile(self):
        c = self.site(enabled=False)
        chassis = Chassis.of(c, "h2")
        c.host_config("h2")["power"] = self.command_driver(["touch", c.lab.root / "off"])
        c.start()
        c.ctl("power", "test", "h2")
        c.wait((c.lab.root / "off").exists, "the request to power off")
        c.host_config("h2")["power"] = self.command_driver(["false"])
        c.reload()
        c.daemon.wait_for_log("reloaded")
        chassis.set_power(False)
        c.wait((c.lab.root / "on").exists, "the request to power on")
        chassis.set_power(True)
        self.assertEqual(wait_for_end(c, 2)["stage"], "done")
        self.assertFalse(self.host("h2")["wake_proved"])
