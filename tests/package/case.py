"""The base class of package tests: containers that are libvirt hosts, and an operator who follows the manual."""
import json
import re
import tempfile
import unittest
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable

from harness import domain_xml, wait_for
from harness.guest import build_image
from harness.process import T
from harness.product import PROJECT
from machine import TIMEOUT_S, Machine

OPERATOR = "ops"
SERVICES = ("placerd", "placer-agent")

# A container cannot give QEMU cgroups or namespaces of its own.
QEMU_CONF = 'cgroup_controllers = []\nnamespaces = []\nsecurity_driver = "none"\nmax_core = 0\n'


def manual_steps(after: str) -> str:
    """The first commands that docs/install.md gives after these words."""
    return (PROJECT / "docs/install.md").read_text().split(after)[1].split("```sh\n")[1].split("```")[0]


class PackageTest(unittest.TestCase):
    """`control` is the first host, h1, which is the control machine too."""
    maxDiff = None

    def setUp(self) -> None:
        self._cleanup = self.enterContext(ExitStack())
        self._shared = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._shared.chmod(0o755)
        build_image(self._shared / "guest.img")
        self.control = self.boot("h1")
        self.control.run(f"useradd --create-home --shell /bin/bash --groups libvirt {OPERATOR}")
        self.control.write(f"/etc/sudoers.d/{OPERATOR}", f"{OPERATOR} ALL=(ALL) NOPASSWD: ALL\n")

    def boot(self, name: str) -> Machine:
        machine = Machine(name, self._shared, self._cleanup)
        # Shown only if the test fails.
        self._cleanup.callback(lambda: print(machine.run("journalctl -u placerd -u placer-agent")))
        machine.write("/etc/hosts", f"127.0.0.1 localhost {name}\n")
        machine.append("/etc/libvirt/libvirtd.conf", f'host_uuid = "{uuid.uuid4()}"\n')
        machine.append("/etc/libvirt/qemu.conf", QEMU_CONF)
        machine.run("systemctl restart libvirtd")
        return machine

    def boot_second_host(self) -> Machine:
        """Boots h2. Root on either host, and the operator, can log in to both as root."""
        h1, h2 = self.control, self.boot("h2")
        h1.connect(h2)
        keys = [machine.run("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat ~/.ssh/id_ed25519.pub", user)
                for machine, user in ((h1, OPERATOR), (h1, "root"), (h2, "root"))]
        for machine in (h1, h2):
            machine.write("/root/.ssh/authorized_keys", "\n".join(keys) + "\n")
            machine.write("/etc/ssh/ssh_config.d/say-yes.conf", "StrictHostKeyChecking accept-new\n")
        return h2

    def install(self, machine: Machine, *packages: str) -> None:
        machine.run("apt-get install --yes " + " ".join(f"/build/{package}_*.deb" for package in packages))

    def start_guest(self, machine: Machine, name: str) -> None:
        machine.run(f"virsh define /dev/stdin; virsh start {name}",
                    stdin=domain_xml(name, Path("/srv/images/guest.img")))

    def operate(self, script: str, status: int | None = 0) -> str:
        return self.control.run(script, user=OPERATOR, status=status)

    def ask(self, command: str, status: int | None = 0) -> Any:
        return json.loads(self.control.run(f"placerctl --json {command} 2>/dev/null", status=status))

    def wait(self, condition: Callable[[], T | None], what: str) -> T:
        return wait_for(condition, what, TIMEOUT_S)

    def wait_until_up(self, *names: str) -> None:
        self.wait(lambda: [host["name"] for host in self.ask("status")["hosts"] if host["state"] == "up"]
                  == list(names), f"{names} to be up")

    def first_run(self, *uris: str, steps_per_host: int = 2) -> None:
        """Runs `placerctl init`, and then each command that it prints, as it prints it."""
        printed = self.operate("placerctl init " + " ".join(uris))
        steps = re.findall(r"(?m)^     (\S.*)", printed)
        self.assertEqual(len(steps), 1 + steps_per_host * len(uris), printed)
        self.operate("sed -i 's|^  #- /srv/images$|  - /srv/images|' placerd-site/placerd.yaml")
        for step in steps:
            self.operate(step)

    def start_alone(self) -> None:
        self.first_run("qemu:///system")
        self.wait_until_up("h1")

    def reconfigure(self, text: str) -> None:
        self.control.append("/etc/placerd.yaml", text + "\n")
        self.control.run("systemctl reload placerd")

    def show(self, service: str, name: str) -> str:
        return self.control.run(f"systemctl show --value --property={name} {service}")

    def journal(self, matches: str) -> list[dict[str, str]]:
        """Waits until the journal has matching entries, and returns them."""
        lines = self.wait(lambda: self.control.run(f"journalctl --quiet --output=json {matches}", status=None),
                          f"the journal to have {matches}")
        return [json.loads(line) for line in lines.splitlines()]
