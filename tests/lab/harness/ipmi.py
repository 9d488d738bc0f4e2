"""An IPMI BMC: OpenIPMI's simulator on a loopback port."""
from typing import Any

from .chassis import PASSWORD, USER, Chassis, password_file
from .lab import Lab

LAN_CONF = """name "bmc"
set_working_mc 0x20
startlan 1
  addr {address} {port}
  priv_limit admin
  allowed_auths_callback md5
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid {guid}
endlan
chassis_control "{script} 0x20"
user 2 true "{user}" "{password}" operator 10 md5
"""

COMMANDS = """mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
"""

# ipmi_sim calls it as `SCRIPT 0x20 get power`, `SCRIPT 0x20 set power 1` and `SCRIPT 0x20 set shutdown 1`.
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
if [ "$2" = get ]; then
    if [ -e on ]; then echo power:1; else echo power:0; fi
else
    echo "$3 $4" >>requests
    [ ! -e refusing ]
fi
"""


class IpmiBmc:
    """`config` is the `power:` mapping that reaches it. `guid` replaces the chassis's UUID in IPMI's byte order."""

    def __init__(self, lab: Lab, chassis: Chassis, guid: bytes = b"") -> None:
        guid = guid or (chassis.uuid.bytes[::-1] if chassis.uuid else bytes(16))
        port = lab.free_port()
        self.config: dict[str, Any] = {"driver": "ipmi", "address": f"{lab.address}:{port}", "user": USER,
                                       "password_file": password_file(lab), "cipher_suite": 3, "timeout": "12s"}
        self._folder = folder = lab.root / f"bmc-{port}"
        self._served = 0
        folder.mkdir()
        (folder / "lan.conf").write_text(
            LAN_CONF.format(address=lab.address, port=port, script=folder / "chassis", user=USER, password=PASSWORD,
                            guid=guid.hex()))
        (folder / "commands").write_text(COMMANDS)
        (folder / "chassis").write_text(SCRIPT)
        (folder / "chassis").chmod(0o755)
        (folder / "requests").touch()
        self._attach(chassis)
        # ipmitool resends until it is answered, so there is no need to wait for the port.
        self.simulator = lab.process(
            folder.name, ["ipmi_sim", "-c", folder / "lan.conf", "-f", folder / "commands", "-s", folder, "-n"])
        self.simulator.start()
        lab.repeat(self._serve)

    def fence_agent(self) -> dict[str, Any]:
        """The item of `fence:` that reaches it through fence_ipmilan."""
        address, port = self.config["address"].split(":")
        return {"driver": "agent", "command": ["/usr/sbin/fence_ipmilan"], "timeout": "2m",
                "password_file": self.config["password_file"],
                "options": {"ip": address, "ipport": port, "username": USER, "lanplus": 1, "cipher": 3,
                            "privlvl": "operator", "power_timeout": 100, "power_wait": 0}}

    def requests(self) -> list[str]:
        """Each is "shutdown 1", "power 1" or "power 0", which placerd sends only to fence."""
        return (self._folder / "requests").read_text().splitlines()

    def swap(self, chassis: Chassis) -> None:
        """From now on, its address leads to the BMC of another machine."""
        assert self.chassis.uuid and chassis.uuid
        self.simulator.kill()
        path = self._folder / "lan.conf"
        path.write_text(path.read_text().replace(self.chassis.uuid.bytes[::-1].hex(), chassis.uuid.bytes[::-1].hex()))
        self._attach(chassis)
        self.simulator.start()

    def refuse(self) -> None:
        """From now on, every power request is answered with an error."""
        (self._folder / "refusing").touch()

    def _serve(self) -> None:
        for request in self.requests()[self._served:]:
            self._served += 1
            assert request in ("shutdown 1", "power 1", "power 0"), f"the BMC was asked for {request}"
            if request == "power 0":
                self.chassis.cut_power()
            elif not (self._folder / "refusing").exists():
                self.chassis.set_power(request == "power 1")

    def _attach(self, chassis: Chassis) -> None:
        self.chassis = chassis
        chassis.watchers.append(self._show_power)
        self._show_power()

    def _show_power(self) -> None:
        if self.chassis.on:
            (self._folder / "on").touch()
        else:
            (self._folder / "on").unlink(missing_ok=True)
