"""For tests of recovery: hosts with hooks and fence devices, guests on NBD disks, and ways for a host to die."""
import contextlib
import json
import os
import signal
from datetime import datetime
from typing import Any

from harness import Cluster, LabTest
from harness.chassis import Chassis
from harness.hooks import install_hooks, starts
from harness.janitor import lab_pids
from harness.process import accepts
from monitoring import get

STAMP = "urn:placerd:boot:1"


def add_bmc(cluster: Cluster, kind: Any, name: str) -> Any:
    """Gives the host a BMC that is its fence device."""
    bmc = kind(cluster.lab, Chassis.of(cluster, name, may_be_cut=True))
    cluster.host_config(name).update(power=bmc.config, fence=[{"driver": "bmc"}])
    return bmc


def wait_until_protected(cluster: Cluster, count: int) -> None:
    cluster.wait(lambda: int(cluster.get("status")["recovery"]["protected_vms"]) == count,
                 f"{count} guests to be protected")


def seconds_to_restart(cluster: Cluster) -> float:
    """From the end of the last fence to the end of the last restart, according to the history."""
    ended = {each["type"]: datetime.fromisoformat(each["ended"])
             for each in sorted(operations(cluster, stage="done"), key=lambda each: str(each["ended"]))}
    return (ended["start"] - ended["fence"]).total_seconds()


def operations(cluster: Cluster, **wanted: str) -> list[dict[str, Any]]:
    return [each for each in cluster.get("history")["operations"] if wanted.items() <= each.items()]


class RecoveryTest(LabTest):
    def site(self, hosts: int = 2, unguarded: str = "", **recovery: Any) -> Cluster:
        """Nothing is moved for load. Every host but `unguarded` has placer-hook."""
        self.c = c = self.cluster(hosts, recovery={"mode": "manual"} | recovery, tolerance=1)
        for host in c.lab.hosts:
            install_hooks(c, host.name, guarded=host.name != unguarded)
        return c

    def start_guest(self, host: str, name: str, devices: str = "", **options: Any) -> None:
        """Its writable disk is served by NBD, which has no lock that would stop a second copy."""
        lab = self.c.lab
        path = lab.storage / f"{name}.nbd"
        server = lab.process(f"nbd-{name}", ["qemu-nbd", "--persistent", "--shared=4", "--format=raw",
                                             f"--socket={path}", lab.local_disk(name)])
        server.start()
        server.wait_until(lambda: accepts(path), "qemu-nbd")
        path.chmod(0o666)
        devices += (f"<disk type='network'><driver type='raw' cache='none'/><source protocol='nbd'>"
                    f"<host transport='unix' socket='{path}'/></source><target dev='vdb' bus='virtio'/></disk>")
        lab[host].start_guest(name, devices=devices, data_disk=None, **options)

    def freeze_host(self, name: str) -> None:
        """Its sockets stay open, and its guests could wake at any time."""
        self.c.agents[name].freeze()
        for pid in lab_pids(self.c.lab[name].home):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)

    def host(self, name: str) -> Any:
        return next(host for host in self.c.get("status")["hosts"] if host["name"] == name)

    def recovery_of(self, host: str) -> Any:
        return json.loads(get(self.c.http, f"/v1/recovery?host={host}")[1])

    def vms_of(self, host: str) -> dict[str, Any]:
        """The guests that run on the host or went down with it, by name."""
        return {vm["vm"]: vm for vm in self.recovery_of(host)["vms"]}

    def wait_until_protected_on(self, host: str, *names: str) -> None:
        self.c.wait(lambda: {name for name, vm in self.vms_of(host).items() if vm["protected"] and vm["host"] == host}
                    >= set(names), f"{', '.join(names)} to be protected on {host}")

    def wait_for_reason(self, guest: str, text: str, host: str = "h1") -> None:
        self.c.wait(lambda: text in str(self.vms_of(host).get(guest, {}).get("reason")), f'{guest} to show "{text}"')

    def alarms(self) -> str:
        return "\n".join(self.c.get("status")["alarms"])

    def refusal(self, *words: str) -> str:
        return self.c.ctl(*words, status=1).stderr

    def is_stamped(self, host: str, guest: str) -> bool:
        return STAMP in self.c.lab[host].virsh("dumpxml", "--inactive", guest)

    def assert_starts(self, **expected: list[str]) -> None:
        self.assertEqual({name: starts(self.c.lab, name) for name in expected}, expected)

    def assert_hook_refuses(self, host: str, guest: str) -> None:
        with self.assertRaisesRegex(AssertionError, "was stamped in another boot"):
            self.c.lab[host].virsh("start", guest)
