"""For tests that power hosts off and on."""
from typing import Any

from harness import Cluster, LabTest
from harness.chassis import Chassis
from harness.suspend import SuspendMock

EAGER = {"enabled": True, "min_hosts_on": 1, "hold": "1s", "min_on_time": "1s", "min_off_time": "1s"}
WAIVED = {"waive_test": True}


class PowerTest(LabTest):
    def site(self, hosts: int = 2, mode: str = "active", **power: Any) -> Cluster:
        self.c = self.cluster(hosts, mode=mode, power=EAGER | power)
        return self.c

    def add_bmc(self, kind: Any, name: str, **changes: Any) -> Any:
        device = kind(self.c.lab, Chassis.of(self.c, name))
        self.c.host_config(name)["power"] = device.config | changes
        return device

    def add_suspend_driver(self, name: str) -> SuspendMock:
        """While suspended, the host neither answers nor closes its connections."""
        libvirtd, agent = self.c.lab[name].libvirtd, self.c.agents[name]

        def suspend() -> None:
            libvirtd.freeze()
            agent.freeze()

        def wake() -> None:
            libvirtd.thaw()
            agent.thaw()
        device = SuspendMock(self.c.lab, self.c.lab[name], Chassis(suspend, wake))
        self.c.host_config(name)["power"] = device.config | {"timeout": "18s"}
        self.c.host_config(name)["nested"] = True
        return device

    def host(self, name: str) -> Any:
        return next(host for host in self.c.get("status")["hosts"] if host["name"] == name)

    def wait_for_power(self, name: str, power: str) -> None:
        self.c.wait(lambda: str(self.host(name)["power"]) == power, f"{name}'s power to be {power}")

    def power(self, verb: str, name: str, *flags: str, **options: Any) -> str:
        done = self.c.ctl("power", verb, name, *flags, "--wait", **options)
        return done.stdout + done.stderr
