"""Hosts with storage of their own at one path, and guests that write to their disks throughout a move."""
import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import Cluster, Host, Lab, guest
from harness.process import ACCOUNT, chown_tree, wait_for
from moves import order_move

MIB = 1 << 20
SECTOR = 512

# A disk of harness/writer.S is the boot sector and the log, an area for bursts, DATA, and then a hole.
LOG_BYTES = 8 * MIB
DATA_OFFSET = 12 * MIB
DATA = random.Random(1).randbytes(MIB)
BURSTS_OFFSET = 509

AS_LAB_USER: dict[str, Any] = {"user": ACCOUNT.pw_uid, "group": ACCOUNT.pw_gid} if ACCOUNT else {}


def qemu_img(*words: str | Path) -> str:
    return str(subprocess.check_output(["qemu-img", *words], text=True, **AS_LAB_USER))


def image_info(image: Path) -> dict[str, Any]:
    return dict(json.loads(qemu_img("info", "-U", "--output=json", image)))


def count_records(image: Path, image_format: str) -> int:
    """How far the guest has counted on this disk. It fails if a record is missing or the other data has changed."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        chown_tree(Path(folder))
        qemu_img("dd", "-U", "-f", image_format, f"bs={MIB}", "count=13", f"if={image}", f"of={folder}/raw")
        contents = Path(folder, "raw").read_bytes()
    numbers = [int.from_bytes(contents[at:at + 2], "little") for at in range(SECTOR, LOG_BYTES, SECTOR)]
    count = max(numbers)
    assert numbers[:count] == list(range(1, count + 1)), f"{image} lacks some of its {count} records"
    assert contents[DATA_OFFSET:] == DATA, f"the data on {image} has changed"
    return count


def disk_xml(source: Path | str, target: str, image_format: str, extra: str = "") -> str:
    """A `source` that is not a path is a volume of the pool `local`."""
    kind, where = ("file", f"file='{source}'") if isinstance(source, Path) else (
        "volume", f"pool='local' volume='{source}'")
    return (f"<disk type='{kind}'><driver name='qemu' type='{image_format}'/><source {where}/>"
            f"<target dev='{target}' bus='virtio'/>{extra}</disk>")


def iso_xml(path: Path) -> str:
    return f"<disk type='file' device='cdrom'><source file='{path}'/><target dev='hdc' bus='ide'/><readonly/></disk>"


class LocalStorage:
    """Gives each libvirtd a mount namespace in which `path` is a folder of its own, with the pool `local` on it.

    A host in `pool_mib` has a tmpfs of that size there, which is lost if its libvirtd is restarted.
    """

    def __init__(self, lab: Lab, pool_mib: dict[str, int] = {}) -> None:
        self.lab = lab
        self.path = lab.root / "local"
        self._pool_mib = pool_mib
        self._boot_sector = lab.root / "writer.img"
        self._formats: dict[str, str] = {}
        guest.build_image(self._boot_sector, "writer.S")
        for folder in (self.path, *(host.home / "local" for host in lab.hosts)):
            folder.mkdir(exist_ok=True)
            chown_tree(folder)
        for host in lab.hosts:
            self._isolate(host)
        for host in lab.hosts:
            host.wait_until_ready()
            host.virsh(f"pool-define-as local dir --target {self.path}; pool-start local; pool-autostart local")

    def _isolate(self, host: Host) -> None:
        size = self._pool_mib.get(host.name)
        source = f"-t tmpfs -o size={size}m pool" if size else "--bind local"
        owner = host.daemons.get("virtstoraged", host.libvirtd)
        owner.kill()
        owner.argv[:0] = ["unshare", "--map-current-user", "--mount", "--keep-caps", "sh", "-c",
                          f'mount {source} "$0" && exec setpriv --inh-caps=-all "$@"', self.path]
        if host.daemons:
            host.libvirtd.kill()
            host.libvirtd.argv[:0] = ["sh", "-c", 'exec nsenter --target "$(cat "$0")" --user --mount --wd '
                                      '--preserve-credentials "$@"', "run/libvirt/virtstoraged.pid"]
        host.start_drivers()
        host.libvirtd.start()

    def folder(self, host: Host) -> Path:
        """What the host sees at `path`, from outside."""
        if host.name in self._pool_mib:
            return Path(f"/proc/{host.libvirtd.pid}/root{self.path}")
        return host.home / "local"

    def files(self, host: Host) -> list[str]:
        return sorted(each.name for each in self.folder(host).iterdir())

    def fill(self, host: Host) -> None:
        """Uses up a host's tmpfs."""
        filled = subprocess.run(["dd", "if=/dev/zero", f"of={self.folder(host)}/filler", "bs=4096"],
                                stderr=subprocess.PIPE, text=True, **AS_LAB_USER)
        assert "No space left" in filled.stderr, filled.stderr

    def make_disk(self, image: Path, image_format: str = "qcow2", mib: int = 16, bursts: int = 0) -> None:
        raw = self.lab.root / "draft.raw"
        sector = bytearray(self._boot_sector.read_bytes()[:SECTOR])
        sector[BURSTS_OFFSET] = bursts
        with raw.open("wb") as draft:
            draft.write(sector)
            draft.seek(DATA_OFFSET)
            draft.write(DATA)
            draft.truncate(mib * MIB)
        qemu_img("convert", "-f", "raw", "-O", image_format, raw, image)

    def make_iso(self, host: Host, name: str) -> str:
        """Returns the XML of its drive."""
        (self.folder(host) / name).write_bytes(DATA[:MIB // 4])
        chown_tree(self.folder(host))
        return iso_xml(self.path / name)

    def define_writer(self, host: Host, name: str, image_format: str = "qcow2", as_volume: bool = False,
                      base: str = "", shared: bool = False, devices: str = "", firmware: str = "",
                      **shape: int) -> None:
        """Its first disk is local, and is called NAME. With `shared`, it has a second on the shared storage."""
        self._formats[name] = image_format
        self.make_disk(self.folder(host) / (base or name), image_format, **shape)
        if base:
            qemu_img("create", "-q", "-f", "qcow2", "-F", image_format, "-b", base, self.folder(host) / name)
        disks = disk_xml(name if as_volume else self.path / name, "vda", image_format, "<boot order='1'/>")
        if shared:
            self.make_disk(self.lab.storage / name, "raw")
            disks += disk_xml(self.lab.storage / name, "vdb", "raw", "<boot order='2'/>")
        host.virsh("pool-refresh", "local")
        define(host, name, disks + devices, firmware)

    def start_writer(self, host: Host, name: str, **shape: Any) -> None:
        self.define_writer(host, name, **shape)
        host.virsh("start", name)
        wait_for(lambda: bytes_written(host, name), f"{name} to write")

    def check_writer(self, host: Host, name: str) -> int:
        """Checks that the guest still writes, and has lost no write. Returns how far it has counted."""
        before = bytes_written(host, name)
        wait_for(lambda: bytes_written(host, name) > before, f"{name} to write on {host.name}")
        host.virsh("suspend", name)
        count = count_records(self.folder(host) / name, self._formats[name])
        if (self.lab.storage / name).exists():
            assert count - count_records(self.lab.storage / name, "raw") in (0, 1), f"{name}'s two disks disagree"
        host.virsh("resume", name)
        assert count > 0
        return count


def define(host: Host, name: str, devices: str, firmware: str = "") -> None:
    host.virsh("define", "/dev/stdin", stdin=f"""<domain type='qemu'><name>{name}</name><memory unit='MiB'>32</memory>
        <os><type arch='x86_64' machine='pc'>hvm</type>{firmware}</os><features><acpi/></features>
        <devices><controller type='usb' model='none'/>{devices}</devices></domain>""")


def bytes_written(host: Host, name: str) -> int:
    return int(host.virsh("domblkstat", name, "vda").split("wr_bytes")[1].split()[0])


def _tell_block_jobs(host: Host, name: str, command: str, **arguments: Any) -> None:
    for job in host.qmp(name, "query-block-jobs"):
        host.qmp(name, command, device=job["device"], **arguments)


def lift_limit(host: Host, name: str) -> None:
    """Lets a copy that migration.bandwidth holds up finish."""
    _tell_block_jobs(host, name, "block-job-set-speed", speed=0)


def hold_copy(host: Host, name: str) -> None:
    """Pauses a copy that is under way, so that a test has all the time that it needs."""
    _tell_block_jobs(host, name, "block-job-pause")


def release_copy(host: Host, name: str) -> None:
    lift_limit(host, name)
    _tell_block_jobs(host, name, "block-job-resume")


def wait_for_disks(cluster: Cluster, *names: str) -> None:
    """Waits until placerd knows the local disks of these guests, and every host's pool."""
    def known() -> bool:
        snapshot = cluster.get("snapshot")
        return (all(host.get("local_pools") for host in snapshot["hosts"]) and
                {vm["name"] for vm in snapshot.get("vms", []) if vm.get("local_disks")} >= set(names))
    cluster.wait(known, "reports of the local disks")


def order_copy(cluster: Cluster, name: str, target: str) -> None:
    """The order is refused until placerd has had fresh reports of the guest and of both hosts."""
    order_move(cluster, name, target, retry_on=".", copy_storage=True)


def copies(cluster: Cluster) -> list[tuple[str, str, str]]:
    return sorted((each["host"], Path(each["path"]).name, each["state"]) for each in cluster.get("disks")["copies"])


def wait_for_copy(cluster: Cluster) -> dict[str, Any]:
    """Returns the operation once a disk is being copied."""
    def copying() -> list[dict[str, Any]]:
        return [each for each in cluster.get("status")["operations"] if "progress" in each and
                each["progress"]["disk_remaining_bytes"] < each["progress"]["disk_total_bytes"]]
    return cluster.wait(copying, "a disk to be copied")[0]
