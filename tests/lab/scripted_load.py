"""Guests whose load, as placerd sees it, does not depend on how much processor they get."""
import struct
import time
from typing import Callable

from harness import Cluster, Host, Lab
from relays import LibvirtRelay, procedure

# Of libvirt's remote protocol.
PROCEDURE_GET_ALL_DOMAIN_STATS = 344
HEADER_BYTES = 28
UUID_AND_ID_BYTES = 20
TYPE_STRING = 7
WIDE_TYPES = (3, 4, 5)

# A real load that only marks a guest: a restart would reset it.
MARK = 0.1


class ScriptedLoad:
    """Replaces the processor time that libvirt tells each agent. Guests are idle until `set`.

    Each host then counts as one thread, so two guests at load 0.5 overload it and one does not.
    """

    def __init__(self, cluster: Cluster, **threads: float) -> None:
        # For each guest: since when it has had its load, the time that it had used by then, and that load.
        self._loads: dict[str, tuple[float, float, float]] = {}
        self.set(**threads)
        for host in cluster.lab.hosts:
            cluster.host_config(host.name)["cpus"] = 1
            cluster.agent_configs[host.name]["uri"] = StatsRelay(cluster.lab, host, self._used_s).uri

    def set(self, **threads: float) -> None:
        for name, load in threads.items():
            self._loads[name] = (time.monotonic(), self._used_s(name), load)

    def _used_s(self, name: str) -> float:
        since, used_s, load = self._loads.get(name, (0, 0, 0))
        return used_s + load * (time.monotonic() - since)


class StatsRelay(LibvirtRelay):
    def __init__(self, lab: Lab, host: Host, used_s: Callable[[str], float]) -> None:
        super().__init__(lab, host, lab.root / f"stats-{host.name}.sock")
        self._used_s = used_s

    def on_reply(self, message: bytes) -> bytes:
        failed = any(message[HEADER_BYTES - 4:HEADER_BYTES])
        if procedure(message) != PROCEDURE_GET_ALL_DOMAIN_STATS or failed:
            return message
        reply = bytearray(message)
        reader = XdrReader(message[HEADER_BYTES:])
        for _ in range(reader.number()):
            guest = reader.text()
            reader.take(UUID_AND_ID_BYTES)
            for _ in range(reader.number()):
                field, kind = reader.text(), reader.number()
                if field == "cpu.time":
                    struct.pack_into(">Q", reply, HEADER_BYTES + reader.offset, round(self._used_s(guest) * 1e9))
                reader.take(reader.number() if kind == TYPE_STRING else 8 if kind in WIDE_TYPES else 4)
        return bytes(reply)


class XdrReader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.offset = 0

    def take(self, count: int) -> bytes:
        taken = self._data[self.offset:self.offset + count]
        self.offset += count + -count % 4
        return taken

    def number(self) -> int:
        return int.from_bytes(self.take(4), "big")

    def text(self) -> str:
        return self.take(self.number()).decode()
