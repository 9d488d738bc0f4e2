"""One libvirt host: an unprivileged libvirtd with its own folders, UUID and loopback address."""
import json
import os
import shutil
import subprocess
import threading
import uuid
from pathlib import Path
from typing import Any

from . import guest
from .janitor import kill_all
from .preload import preload
from .process import WAIT_S, Process, accepts, environment, chown_tree, wait_for

# Probing QEMU is most of a first start. libvirtd itself checks whether the cached result is still valid.
SAVED_CAPABILITIES = Path(__file__).resolve().parents[3] / "build/lab/capabilities"

# What libvirtd might run to suspend a machine. Each is shadowed by a script that only records the call.
SUSPEND_PROGRAMS = ("rtcwake", "pm-suspend", "pm-hibernate", "pm-suspend-hybrid")

# A folder with libvirt's modular daemons, to be run in place of libvirtd.
MODULAR = os.environ.get("LAB_MODULAR")
MODULAR_DRIVERS = ("virtnetworkd", "virtnodedevd", "virtsecretd", "virtstoraged")


class Host:
    """With modular daemons, `libvirtd` is virtqemud, and `daemons` has the others by name."""

    def __init__(self, name: str, root: Path, address: str, image: Path) -> None:
        self.name = name
        self.address = address
        self.home = root / name
        self.socket = self.home / "run/libvirt" / ("virtqemud-sock" if MODULAR else "libvirt-sock")
        self.uri = f"qemu+unix:///session?socket={self.socket}"
        self.uuid = uuid.uuid4()
        self._root = root
        self._image = image
        self._capabilities = self.home / "cache/libvirt/qemu/cache/capabilities"
        self._config = self.home / "config/libvirt/libvirtd.conf"
        # A BMC starts and stops the host on its own thread, while the test may be looking at it.
        self._switching = threading.Lock()
        self._create_files()
        env = environment(self.home)
        env |= {"PATH": f"{self.home}/bin:{env['PATH']}", "XDG_CONFIG_HOME": f"{self.home}/config",
                "XDG_RUNTIME_DIR": f"{self.home}/run", "XDG_CACHE_HOME": f"{self.home}/cache"}
        program = f"{MODULAR}/virtqemud" if MODULAR else "/usr/sbin/libvirtd"
        self.libvirtd = Process([program, "--config", self._config], root / f"libvirtd-{name}.log", env,
                                unprivileged=True)
        self.daemons = {each: Process([f"{MODULAR}/{each}", "--config", self._config], root / f"{each}-{name}.log", env,
                                      unprivileged=True) for each in (*MODULAR_DRIVERS, "virtproxyd") if MODULAR}
        preload(self.libvirtd, "nfs", root, LAB_NFS=str(image.parent))

    def _create_files(self) -> None:
        config = self.home / "config/libvirt"
        for folder in (config, self.home / "run", self.home / "bin", self._capabilities):
            folder.mkdir(parents=True)
        self._config.write_text(f'host_uuid = "{self.uuid}"\nlog_outputs = "4:stderr"\n')
        # With that capability libvirt asks QEMU for each CPU flag in turn, which is most of the cost of a guest.
        (config / "qemu.conf").write_text(
            f'migration_address = "{self.address}"\nmigration_host = "{self.address}"\n'
            'capability_filters = ["cpu-unavailable-features"]\n'
            'security_driver = "none"\nstdio_handler = "file"\nmax_core = 0\n')
        for program in SUSPEND_PROGRAMS:
            script = self.home / "bin" / program
            script.write_text(f'#!/bin/sh\necho {program} "$@" >>"{self.home}/suspend-calls"\n')
            script.chmod(0o755)
        (self.home / "suspend-calls").touch()
        for saved in SAVED_CAPABILITIES.glob("*.xml"):
            shutil.copy(saved, self._capabilities)
        chown_tree(self.home)

    def start(self) -> None:
        """Starts libvirtd, which finds again any guests that outlived the last one."""
        with self._switching:
            self.start_drivers()
            self.libvirtd.start()
            self.wait_until_ready()

    def start_drivers(self) -> None:
        """Starts the modular daemons that virtqemud calls on, unless they are running."""
        for name in MODULAR_DRIVERS if MODULAR else ():
            if not self.daemons[name].running:
                self.daemons[name].start()
            self.daemons[name].wait_until(lambda: accepts(self.socket.with_name(f"{name}-sock")), name)

    def listen(self, settings: str) -> None:
        """Adds the settings of a TLS port to libvirt's configuration, and opens the port."""
        self._config.write_text(f"{self._config.read_text()}listen_tls = 1\n{settings}")
        if MODULAR:
            proxy = self.daemons["virtproxyd"]
            proxy.start()
            proxy.wait_until(lambda: accepts(self.socket.with_name("libvirt-sock")), "virtproxyd")
        else:
            self.libvirtd.kill()
            self.libvirtd.start("--listen")
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self.libvirtd.wait_until(lambda: accepts(self.socket), f"{self.name}'s libvirtd")
        self.virsh("capabilities")

    def save_capabilities(self) -> None:
        SAVED_CAPABILITIES.mkdir(parents=True, exist_ok=True)
        for probed in self._capabilities.glob("*.xml"):
            draft = SAVED_CAPABILITIES / f"{self._root.name}.draft"
            shutil.copyfile(probed, draft)
            draft.replace(SAVED_CAPABILITIES / probed.name)

    def stop(self) -> None:
        """Simulates a power cut: the guests die too, and definitions stay. `libvirtd.kill()` spares the guests."""
        with self._switching:
            for daemon in (self.libvirtd, *self.daemons.values()):
                daemon.kill()
            kill_all(self.home)

    def clear_runtime_folder(self) -> None:
        """As a boot does. Otherwise libvirtd remembers that it has autostarted its guests."""
        shutil.rmtree(self.home / "run/libvirt")

    def freeze(self) -> None:
        """libvirtd stops answering; the guests run on."""
        self.libvirtd.freeze()

    def thaw(self) -> None:
        self.libvirtd.thaw()

    def suspend_calls(self) -> list[str]:
        """The command lines with which libvirtd has tried to suspend the host."""
        return (self.home / "suspend-calls").read_text().splitlines()

    def virsh(self, *words: str | Path, stdin: str = "") -> str:
        done = subprocess.run(["virsh", "--quiet", "--connect", self.uri, *words], env=environment(self._root),
                              input=stdin, capture_output=True, text=True, timeout=2 * WAIT_S)
        assert done.returncode == 0, f"virsh {' '.join(map(str, words))} on {self.name}: {done.stderr.strip()}"
        return done.stdout

    def guests(self, *filters: str) -> list[str]:
        """Sorted names: of running guests, or of those that `virsh list` gives with these filters."""
        listed = self.virsh("list", "--name", *(filters or ["--state-running"]))
        return sorted(name for name in listed.split("\n") if name)

    def guests_if_started(self) -> list[str] | None:
        """The running guests, or None if libvirtd is not started. It waits for a start or stop that is under way."""
        with self._switching:
            return self.guests() if self.libvirtd.running else None

    def defined(self) -> list[str]:
        return self.guests("--all", "--persistent")

    def define_guest(self, name: str, **shape: Any) -> None:
        """`shape` is as for domain_xml. By default the guest boots from the lab's shared image, and has a writable
        disk of its own on the shared storage.
        """
        self.virsh("define", "/dev/stdin", stdin=self._xml(name, shape))

    def start_guest(self, name: str, load: float = 0, transient: bool = False, autostart: bool = False,
                    **shape: Any) -> None:
        if transient:
            self.virsh("create", "/dev/stdin", stdin=self._xml(name, shape))
        else:
            self.define_guest(name, **shape)
            self.virsh("start", "--domain", name)
        if autostart:
            self.virsh("autostart", "--domain", name)
        if load:
            self.set_load(name, load)

    def _xml(self, name: str, shape: dict[str, Any]) -> str:
        shape.setdefault("disk", self._image)
        if "data_disk" not in shape:
            shape["data_disk"] = self._image.with_name(f"{uuid.uuid4()}.data")
            shape["data_disk"].write_bytes(bytes(4096))
            chown_tree(shape["data_disk"])
        return guest.domain_xml(name, **shape)

    def qmp(self, name: str, command: str, **arguments: Any) -> Any:
        """Sends a command to the guest's QEMU, and returns its answer."""
        request = json.dumps({"execute": command, "arguments": arguments})
        return json.loads(self.virsh("qemu-monitor-command", name, request))["return"]

    def load(self, name: str) -> float | None:
        """The load that the guest is set to, read from its register; None while it boots."""
        return guest.load_in(self.virsh("qemu-monitor-command", "--domain", name, "--hmp", "info registers"))

    def set_load(self, name: str, load: float) -> None:
        """From 0 to 1 thread in tenths, or DIRTY."""
        wait_for(lambda: self.load(name) is not None, f"{name} to boot")
        self.virsh("send-key", "--domain", name, *guest.keys_for(load))
        wait_for(lambda: self.load(name) == load, f"{name} to take load {load}")

    def qemu_major_version(self) -> int:
        return int(self.virsh("version").partition("hypervisor: QEMU ")[2].partition(".")[0])

    def guest_pid(self, name: str) -> int:
        return int((self.home / f"run/libvirt/qemu/run/{name}.pid").read_text())

    def cpu_time_s(self, name: str) -> float:
        """The processor time that the guest's QEMU has used, according to /proc."""
        fields = Path(f"/proc/{self.guest_pid(name)}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def migrate(self, name: str, target: "Host") -> None:
        """Migrates a guest with virsh, without placerd."""
        self.virsh("migrate", "--live", "--p2p", "--persistent", "--undefinesource", "--domain", name, target.uri)
