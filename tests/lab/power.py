"""For tests that power hosts off and on."""
from harness import LabTest
from harness.chassis import Chassis
from harness.suspend import Sleeper

EAGER = {"enabled": True, "min_hosts_on": 1, "hold": "1s", "min_on_time": "1s", "min_off_time": "1s"}
WAIVED = {"waive_test": True}


class PowerTest(LabTest):
    def site(self, hosts=2, mode="active", **power):
        self.c = self.cluster(hosts, mode=mode, power=EAGER | power)
        return self.c

    def fit(self, kind, name, **changes):
        device = kind(self.c.lab, Chassis.of(self.c, name))
        self.c.host_config(name)["power"] = device.config | changes
        return device

    def fit_suspend(self, name):
        """Asleep, the host neither answers nor hangs up."""
        processes = (self.c.lab[name].libvirtd, self.c.agents[name])
        chassis = Chassis(lambda: [each.freeze() for each in processes], lambda: [each.thaw() for each in processes])
        device = Sleeper(self.c.lab, self.c.lab[name], chassis)
        self.c.host_config(name)["power"] = device.config | {"timeout": "2s"}
        self.c.host_config(name)["nested"] = True
        return device

    def host(self, name):
        return next(host for host in self.c.json("status")["hosts"] if host["name"] == name)

    def wait_for_power(self, name, power, timeout_s=60):
        self.c.wait(lambda: self.host(name)["power"] == power, f"{name}'s power to be {power}", timeout_s)

    def order(self, verb, name, *flags, **options):
        done = self.c.ctl("power", verb, name, *flags, "--wait", timeout_s=120, **options)
        return done.stdout + done.stderr
