"""Making and reading a guest's snapshots and backup checkpoints."""
from pathlib import Path

from harness import Host
from harness.process import wait_for
from local_storage import LocalStorage, bytes_written, define, disk_xml


def start_with_snapshots(storage: LocalStorage, host: Host, name: str) -> None:
    """Starts a writer on the shared storage. Its snapshots `left` and `right` follow `root`, and `left` is current."""
    image = storage.lab.storage / f"{name}.qcow2"
    storage.make_disk(image)
    define(host, name, disk_xml(image, "vda", "qcow2", "<boot order='1'/>"))
    host.virsh("start", name)
    wait_for(lambda: bytes_written(host, name), f"{name} to write")
    host.virsh(f"snapshot-create-as {name} root; snapshot-create-as {name} left; snapshot-revert {name} root; "
               f"snapshot-create-as {name} right; snapshot-revert {name} left")


def snapshot_tree(host: Host, name: str) -> tuple[list[str], str]:
    """Each snapshot with its parent, and the current one."""
    rows = [line.split() for line in host.virsh("snapshot-list", name, "--parent").splitlines() if line.strip()]
    lines = sorted(" ".join(row[:1] + row[5:]) for row in rows)
    return lines, host.virsh("snapshot-current", name, "--name").strip() if lines else ""


def checkpoints(host: Host, name: str) -> list[str]:
    return host.virsh("checkpoint-list", name, "--name", "--topological").split()


def back_up(host: Host, name: str, image: Path, checkpoint: str, since: str = "") -> None:
    """Writes vda to `image`, or only what has changed `since` a checkpoint, and makes a new checkpoint."""
    files = image.with_suffix(".backup.xml"), image.with_suffix(".checkpoint.xml")
    files[0].write_text(f"<domainbackup>{f'<incremental>{since}</incremental>' if since else ''}<disks>"
                        f"<disk name='vda' type='file'><driver type='qcow2'/><target file='{image}'/></disk>"
                        "</disks></domainbackup>")
    files[1].write_text(f"<domaincheckpoint><name>{checkpoint}</name><disks><disk name='vda'/></disks>"
                        "</domaincheckpoint>")
    host.virsh("backup-begin", name, *files)
    wait_for(lambda: "None" in host.virsh("domjobinfo", name), f"the backup of {name}")
